"""A lerobot policy with all its weights, full or LoRA."""

from pathlib import Path
from typing import Any

import torch
from lerobot.policies import get_policy_class

from vt_bridge_ros.backbones.checkpoints import base_of
from vt_bridge_ros.core.errors import UserError

# Their loaders print an error, and return a policy with random weights.
_FORGIVING = ("pi0", "pi05", "pi0_fast")


def load_policy(folder: Path, config: Any) -> Any:
    base, kind = base_of(folder), get_policy_class(config.type)
    config.pretrained_path = base or folder
    if config.device == "cpu" and config.dtype:
        config.dtype = torch.float32
    if config.type in _FORGIVING:
        policy = _load_watched(kind, base or folder, config)
    else:
        # Without `strict`, weights that the file lacks would stay random.
        policy = kind.from_pretrained(base or folder, config=config, strict=True)
    if base:
        _add_adapter(policy, folder)
    # SmolVLA is in bfloat16, which many CPUs compute some fifty times slower.
    return (policy.float() if config.device == "cpu" else policy.to(config.device)).eval()


def _load_watched(kind: Any, folder: Path, config: Any) -> Any:
    missing = ["all"]

    class Watched(kind):  # type: ignore[misc]
        def load_state_dict(self, weights: Any, strict: bool = True) -> Any:
            result = super().load_state_dict(weights, strict=False)
            own = self.state_dict()
            # A file holds tied weights once.
            filled = {own[key].data_ptr() for key in weights if key in own}
            missing[:] = [key for key in result.missing_keys if own[key].data_ptr() not in filled]
            return result

    policy = Watched.from_pretrained(folder, config=config)
    _refuse_missing(folder, missing)
    return policy


def _add_adapter(policy: Any, folder: Path) -> None:
    """In place, and not merged: bfloat16 weights would round a small adaptation away."""
    from peft import PeftConfig, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict
    from safetensors.torch import load_file

    settings = PeftConfig.from_pretrained(str(folder))
    policy.name_or_path = settings.base_model_name_or_path
    adapted = get_peft_model(policy, settings)
    weights = load_file(folder / "adapter_model.safetensors")
    own = get_peft_model_state_dict(adapted, save_embedding_layers=False)
    _refuse_missing(folder, [key for key in own if key not in weights])
    set_peft_model_state_dict(adapted, weights)


def _refuse_missing(folder: Path, keys: list[str]) -> None:
    if keys:
        listed = ", ".join(keys[:3]) + (f" and {len(keys) - 3} more" if len(keys) > 3 else "")
        raise UserError(f"weights in {folder} are missing or do not fit its config.json ({listed}); restore both")

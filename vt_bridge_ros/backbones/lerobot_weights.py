"""Loading a lerobot policy's weights, full or LoRA, and refusing a checkpoint that lacks any."""

from pathlib import Path
from typing import Any

import torch
from lerobot.policies import get_policy_class

from vt_bridge_ros.backbones.checkpoints import LORA_WEIGHTS, find_lora_base
from vt_bridge_ros.core.errors import UserError

# The loaders of these policy types only print an error, and return a policy with random weights.
_LENIENT_LOADERS = ("pi0", "pi05", "pi0_fast")
_MAX_LISTED_KEYS = 3


def load_policy(folder: Path, config: Any) -> Any:
    """Return the policy in evaluation mode on `config.device`. On the CPU it is in float32."""
    lora_base = find_lora_base(folder)
    full_weights = lora_base or folder
    policy_class = get_policy_class(config.type)
    config.pretrained_path = full_weights
    if config.device == "cpu" and config.dtype:
        config.dtype = torch.float32
    if config.type in _LENIENT_LOADERS:
        policy = _load_and_verify(policy_class, full_weights, config)
    else:
        # Without `strict`, weights that the file lacks would stay random.
        policy = policy_class.from_pretrained(full_weights, config=config, strict=True)
    if lora_base:
        _apply_lora(policy, folder)
    if config.device == "cpu":
        # SmolVLA is in bfloat16, which many CPUs compute some fifty times slower.
        return policy.float().eval()
    return policy.to(config.device).eval()


def _load_and_verify(policy_class: Any, folder: Path, config: Any) -> Any:
    """Load a policy whose loader swallows errors, and find its missing weights by intercepting `load_state_dict`."""
    # This stays if the loader gives up before it calls `load_state_dict`.
    missing = ["all"]

    class Verified(policy_class):  # type: ignore[misc]
        def load_state_dict(self, weights: Any, strict: bool = True) -> Any:
            nonlocal missing
            result = super().load_state_dict(weights, strict=False)
            tensors = self.state_dict()
            # A file holds tied weights once, so a key is not missing if it shares its memory with a loaded one.
            loaded = {tensors[key].data_ptr() for key in weights if key in tensors}
            missing = [key for key in result.missing_keys if tensors[key].data_ptr() not in loaded]
            return result

    policy = Verified.from_pretrained(folder, config=config)
    _refuse_missing(folder, missing)
    return policy


def _apply_lora(policy: Any, folder: Path) -> None:
    """Add the LoRA layers to `policy`, in place.

    They are not merged into the base weights, because bfloat16 would round a small adaptation away.
    """
    from peft import PeftConfig, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict
    from safetensors.torch import load_file

    lora_config = PeftConfig.from_pretrained(str(folder))
    policy.name_or_path = lora_config.base_model_name_or_path
    adapted = get_peft_model(policy, lora_config)
    weights = load_file(folder / LORA_WEIGHTS)
    expected = get_peft_model_state_dict(adapted, save_embedding_layers=False)
    _refuse_missing(folder, [key for key in expected if key not in weights])
    set_peft_model_state_dict(adapted, weights)


def _refuse_missing(folder: Path, keys: list[str]) -> None:
    if not keys:
        return
    listed = ", ".join(keys[:_MAX_LISTED_KEYS])
    if len(keys) > _MAX_LISTED_KEYS:
        listed += f" and {len(keys) - _MAX_LISTED_KEYS} more"
    raise UserError(f"weights in {folder} are missing or do not fit its config.json ({listed}); restore both")

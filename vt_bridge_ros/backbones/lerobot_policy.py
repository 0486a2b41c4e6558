"""A lerobot checkpoint, through lerobot's own loader and processors."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from lerobot.configs import PreTrainedConfig
from lerobot.policies import RTCConfig, make_pre_post_processors, reanchor_relative_rtc_prefix
from lerobot.processor import (
    NormalizerProcessorStep,
    RelativeActionsProcessorStep,
    policy_output_to_transition,
    transition_to_policy_action,
)
from lerobot.utils.import_utils import register_third_party_plugins

import vt_bridge_ros.backbones.stand_in  # noqa: F401  (registers the policy type)
from vt_bridge_ros.backbones.lerobot_signature import signature_of, step_of
from vt_bridge_ros.backbones.lerobot_weights import load_policy
from vt_bridge_ros.backbones.policy import Inputs, Policy, continues
from vt_bridge_ros.core.arrays import Floats
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.policy.chunk import Progress

# The live node keeps images for no more.
LONGEST_HISTORY = 15


class LerobotPolicy(Policy):
    def __init__(self, folder: Path, profile: Profile) -> None:
        register_third_party_plugins()
        device = "cuda" if torch.cuda.is_available() else "cpu"
        self._config = config = PreTrainedConfig.from_pretrained(folder, cli_overrides=[f"--device={device}"])
        self._horizon, self.history = profile.policy.horizon, _history(config)
        self._before, self._after = make_pre_post_processors(
            config, folder, preprocessor_overrides={"device_processor": {"device": device}}
        )
        self.signature = signature_of(config, self._before, self._after)
        # Diffusion returns only `n_action_steps` of the actions that it predicts.
        config.n_action_steps = min(self._horizon, sum(index >= 0 for index in config.action_delta_indices))
        if hasattr(config, "rtc_config"):
            config.rtc_config = (config.rtc_config or RTCConfig()) if continues(profile) else None
        self._folder = folder
        self._last = (torch.empty(0), torch.empty(0))

    def load(self) -> None:
        self._policy = load_policy(self._folder, self._config)

    def reset(self, seed: int) -> None:
        torch.manual_seed(seed)
        for stateful in (self._policy, self._before, self._after):
            stateful.reset()

    # Not inference mode: real-time chunking takes gradients.
    @torch.no_grad()
    def infer(self, inputs: Inputs, instructions: Sequence[str], progress: Progress) -> Floats:
        config = self._config
        batch: dict[str, Any] = {"task": list(instructions)}
        for key, array in inputs.items():
            tensor = torch.from_numpy(array if config.observation_delta_indices else array[:, -1])
            batch[key] = tensor.movedim(-1, -3) / 255 if tensor.dtype == torch.uint8 else tensor
        batch = self._before(batch)
        with torch.autocast(config.device, enabled=config.use_amp):
            output = self._policy.predict_action_chunk(batch, **self._continuation(progress))
        scaled = transition_to_policy_action(policy_output_to_transition(output))
        actions = self._after(scaled.clone()).float().cpu()
        self._last = (scaled[-1, : self._horizon], actions[-1, : self._horizon])
        return actions.numpy()  # type: ignore[no-any-return]

    def _continuation(self, progress: Progress) -> dict[str, Any]:
        """For real-time chunking: the rest of the last chunk, which the new one is steered to agree with."""
        if not (progress.left and getattr(self._config, "rtc_config", None) and self._policy.supports_rtc()):
            return {}
        scaled, actions = (each[-progress.left :] for each in self._last)
        relative = step_of(self._before, RelativeActionsProcessorStep)
        if relative and relative.enabled:
            state, normaliser = relative.get_cached_state(), step_of(self._before, NormalizerProcessorStep)
            scaled = reanchor_relative_rtc_prefix(actions, state, relative, normaliser, self._config.device)
        return {"prev_chunk_left_over": scaled, "inference_delay": progress.delay, "execution_horizon": progress.left}


def _history(config: Any) -> int:
    indices = list(config.observation_delta_indices or [0])
    memory = any(getattr(config, f"{kind}_observation_delta_indices", None) for kind in ("image", "state"))
    if memory or indices != list(range(1 - len(indices), 1)) or len(indices) > LONGEST_HISTORY + 1:
        raise UserError(f"it takes a history other than the last {LONGEST_HISTORY} steps or fewer; train it without")
    return len(indices) - 1

"""Running a lerobot checkpoint in this process, through lerobot's own loader and processors."""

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
from vt_bridge_ros.backbones.lerobot_signature import find_step, read_signature
from vt_bridge_ros.backbones.lerobot_weights import load_policy
from vt_bridge_ros.backbones.policy import Inputs, Policy, allows_real_time_chunking
from vt_bridge_ros.core.arrays import Floats
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.policy.chunk import Progress

# The backbone node does not buffer images for a longer history.
MAX_HISTORY_STEPS = 15


class LerobotPolicy(Policy):
    """A lerobot checkpoint, on CUDA if that is available. The constructor reads all but the weights."""

    def __init__(self, folder: Path, profile: Profile) -> None:
        register_third_party_plugins()
        device = "cuda" if torch.cuda.is_available() else "cpu"
        config = PreTrainedConfig.from_pretrained(folder, cli_overrides=[f"--device={device}"])
        self._folder = folder
        self._config = config
        self._horizon = profile.policy.horizon
        self.history = _history_steps(config)
        self._preprocessor, self._postprocessor = make_pre_post_processors(
            config, folder, preprocessor_overrides={"device_processor": {"device": device}}
        )
        self.signature = read_signature(config, self._preprocessor, self._postprocessor)

        # Diffusion returns only `n_action_steps` of the actions that it predicts.
        future_steps = sum(index >= 0 for index in config.action_delta_indices)
        config.n_action_steps = min(self._horizon, future_steps)
        if hasattr(config, "rtc_config"):
            if not allows_real_time_chunking(profile):
                config.rtc_config = None
            elif not config.rtc_config:
                config.rtc_config = RTCConfig()

        # The previous chunk, before and after the postprocessor.
        self._previous_normalised = torch.empty(0)
        self._previous_actions = torch.empty(0)

    def load(self) -> None:
        self._policy = load_policy(self._folder, self._config)

    def reset(self, seed: int) -> None:
        torch.manual_seed(seed)
        self._policy.reset()
        self._preprocessor.reset()
        self._postprocessor.reset()

    # Not `inference_mode`, because real-time chunking computes gradients.
    @torch.no_grad()
    def infer(self, inputs: Inputs, instructions: Sequence[str], progress: Progress) -> Floats:
        batch = self._preprocessor(self._to_batch(inputs, instructions))
        with torch.autocast(self._config.device, enabled=self._config.use_amp):
            output = self._policy.predict_action_chunk(batch, **self._real_time_chunking_arguments(progress))
        normalised = transition_to_policy_action(policy_output_to_transition(output))
        actions = self._postprocessor(normalised.clone()).float().cpu()
        self._previous_normalised = normalised[-1, : self._horizon]
        self._previous_actions = actions[-1, : self._horizon]
        return actions.numpy()  # type: ignore[no-any-return]

    def _to_batch(self, inputs: Inputs, instructions: Sequence[str]) -> dict[str, Any]:
        """Convert to lerobot's batch: images channel-first from 0 to 1, and a time axis only if the policy has one."""
        batch: dict[str, Any] = {"task": list(instructions)}
        for key, array in inputs.items():
            tensor = torch.from_numpy(array if self._config.observation_delta_indices else array[:, -1])
            if tensor.dtype == torch.uint8:
                tensor = tensor.movedim(-1, -3) / 255
            batch[key] = tensor
        return batch

    def _real_time_chunking_arguments(self, progress: Progress) -> dict[str, Any]:
        """Return the arguments that steer the new chunk to agree with the rest of the previous one, if any do."""
        if not (progress.left and getattr(self._config, "rtc_config", None) and self._policy.supports_rtc()):
            return {}
        leftover = self._previous_normalised[-progress.left :]
        relative = find_step(self._preprocessor, RelativeActionsProcessorStep)
        if relative and relative.enabled:
            # The leftover holds offsets from the previous state. Express it from the new one.
            leftover = reanchor_relative_rtc_prefix(
                self._previous_actions[-progress.left :],
                relative.get_cached_state(),
                relative,
                find_step(self._preprocessor, NormalizerProcessorStep),
                self._config.device,
            )
        return {"prev_chunk_left_over": leftover, "inference_delay": progress.delay, "execution_horizon": progress.left}


def _history_steps(config: Any) -> int:
    """Return how many earlier observations the policy takes. Only the consecutive last steps can be supplied."""
    indices = list(config.observation_delta_indices or [0])
    steps = len(indices) - 1
    consecutive = indices == list(range(-steps, 1))
    # pi0.5's memory options give images and state histories of their own.
    has_memory = any(getattr(config, f"{kind}_observation_delta_indices", None) for kind in ("image", "state"))
    if has_memory or not consecutive or steps > MAX_HISTORY_STEPS:
        raise UserError(f"it takes a history other than the last {MAX_HISTORY_STEPS} steps or fewer; train it without")
    return steps

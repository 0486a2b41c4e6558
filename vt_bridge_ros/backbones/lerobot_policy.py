"""A lerobot checkpoint, through lerobot's own loader and processors."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lerobot.configs import NormalizationMode, PreTrainedConfig
from lerobot.policies import get_policy_class, make_pre_post_processors
from lerobot.processor import NormalizerProcessorStep
from lerobot.utils.import_utils import register_third_party_plugins

import vt_bridge_ros.backbones.stand_in  # noqa: F401  (registers the policy type)
from vt_bridge_ros.core import features
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.core.sensors import Observation
from vt_bridge_ros.core.spaces import space_of
from vt_bridge_ros.core.units import Array
from vt_bridge_ros.data.provenance import RECORD, DatasetRecord
from vt_bridge_ros.system.records import read_record


class LerobotBackbone:
    def __init__(self, folder: Path, profile: Profile) -> None:
        if (folder / RECORD).exists():
            read_record(DatasetRecord, folder / RECORD, "").setting.require(profile, folder)
        self._horizon, self._space = profile.policy.horizon, space_of(profile)
        register_third_party_plugins()
        try:
            self._load(folder, profile)
            # The first inference is slow. It also shows now, not in mid-episode, whether the policy can run.
            self.predict([_blank_observation(profile)])
        except UserError:
            raise
        except Exception as error:  # lerobot and its policies raise all kinds.
            reason = str(error).strip().partition("\n")[0]
            raise UserError(f"lerobot cannot run {folder}: {reason}; check the checkpoint") from error

    def reset(self, seed: int) -> None:
        torch.manual_seed(seed)
        for stateful in (self._policy, self._before, self._after):
            stateful.reset()

    @torch.inference_mode()
    def predict(self, observations: Sequence[Observation]) -> Array:
        batch: dict[str, Any] = {
            features.STATE: torch.from_numpy(
                np.stack([features.state_vector(self._space, each) for each in observations])
            ),
            "task": [each.instruction for each in observations],
        }
        for camera in observations[0].images:
            pixels = torch.from_numpy(np.stack([each.images[camera] for each in observations]))
            batch[features.image_key(camera)] = pixels.permute(0, 3, 1, 2) / 255
        actions = self._after(self._policy.predict_action_chunk(self._before(batch))).float().cpu().numpy()
        if actions.shape[1] < self._horizon:
            raise UserError(f"the backbone's chunks have {actions.shape[1]} actions; set policy.horizon to that")
        return np.stack([features.chunk_rows(self._space, chunk[: self._horizon]) for chunk in actions])

    def _load(self, folder: Path, profile: Profile) -> None:
        device = "cuda" if torch.cuda.is_available() else "cpu"
        config = PreTrainedConfig.from_pretrained(folder, cli_overrides=[f"--device={device}"])
        _check_features(config, profile, folder)
        # Without `strict`, weights that the file lacks would stay random.
        self._policy = get_policy_class(config.type).from_pretrained(folder, config=config, strict=True).eval()
        self._before, self._after = make_pre_post_processors(
            config, folder, preprocessor_overrides={"device_processor": {"device": device}}
        )
        _check_statistics(config, self._before, folder)


def _check_features(config: Any, profile: Profile, folder: Path) -> None:
    """lerobot ignores a camera whose name it does not know."""
    width, height = profile.policy.image_size
    offered: dict[str, tuple[int, ...]] = {features.image_key(name): (3, height, width) for name in profile.cameras}
    offered |= {key: (len(names),) for key, names in features.names(space_of(profile)).items()}
    expected = {key: tuple(each.shape) for key, each in (config.input_features | config.output_features).items()}
    if expected != offered:
        raise UserError(f"{folder} expects {expected}, but the profile gives {offered}; use the profile of its dataset")


def _check_statistics(config: Any, processors: Any, folder: Path) -> None:
    """lerobot passes values through unscaled when it finds no statistics for them."""
    known = {key for step in processors.steps if isinstance(step, NormalizerProcessorStep) for key in step.stats or {}}
    for key, kind in ((features.STATE, "STATE"), (features.ACTION, "ACTION")):
        scaled = config.normalization_mapping.get(kind, NormalizationMode.IDENTITY) != NormalizationMode.IDENTITY
        if scaled and key not in known:
            raise UserError(
                f"{folder} has no statistics for {key}, only for {sorted(known)}; fine-tune it on your data"
            )


def _blank_observation(profile: Profile) -> Observation:
    width, height = profile.policy.image_size
    images = {camera: np.zeros((height, width, 3), np.uint8) for camera in profile.cameras}
    space = space_of(profile)
    return Observation(space.reach(profile.home.pose), np.zeros(len(space.rates)), 0.0, images, "warm up")

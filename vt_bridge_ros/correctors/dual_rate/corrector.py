"""The dual-rate controller: at each sample, target = plan + alpha * MLP(wrench, position error), clipped."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Array, Floats
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.policy.chunk import AT_REST, Progress
from vt_bridge_ros.core.policy.corrector import Corrector, SensorSample
from vt_bridge_ros.core.robot.sensors import Observation
from vt_bridge_ros.correctors import methods
from vt_bridge_ros.correctors.checkpoint import CorrectorRecord, describe, read_weights
from vt_bridge_ros.correctors.mlp import Mlp

# The source clips only positions. This many radians go with each metre of that.
TURN_PER_METRE = 10


class Preset(NamedTuple):
    """It corrects between `threshold` times the contact force, and `ceiling` times the demonstrations' peak."""

    alpha: float
    clip: float
    threshold: float = 1.0
    ceiling: float = 1.25


PRESETS = {
    methods.DUAL_RATE: Preset(0.3, 0.005),
    methods.AGGRESSIVE: Preset(0.6, 0.01, threshold=0.5),
    methods.CONSERVATIVE: Preset(0.15, 0.002, ceiling=0.75),
    methods.CORRECTOR_ONLY: Preset(0.3, 0.005),
}


def features(wrench: Array, planned: Array, measured: Array) -> Array:
    return np.concatenate([wrench, poses.difference(planned, measured)], axis=-1)


class DualRate(Corrector):
    def __init__(self, record: CorrectorRecord, weights: Mapping[str, Floats]) -> None:
        self.method, self._mlp = record.method, Mlp(weights)
        self._preset = preset = PRESETS[record.method]
        self._forces = preset.threshold * record.data.contact_force, preset.ceiling * record.demonstrated_peak_n

    def refine(self, touch: SensorSample) -> Array | None:
        if not self._forces[0] < poses.length(touch.load[:3]) < self._forces[1]:
            return None
        offset = self._preset.alpha * self._mlp(features(touch.load, touch.planned, touch.measured))
        clip = self._preset.clip
        return np.concatenate([poses.shorten(offset[:3], clip), poses.shorten(offset[3:], TURN_PER_METRE * clip)])


class FixedTarget:
    """What `corrector-only` has for a backbone: the same poses in every episode, and then the last of them."""

    history, stochastic = 0, False

    def __init__(self, record: CorrectorRecord, weights: Mapping[str, Floats]) -> None:
        self._poses, self._steps = weights["plan"].astype(float), np.arange(record.data.horizon)

    def reset(self, seed: int) -> None:
        pass

    def predict(self, observations: Sequence[Observation], progress: Progress = AT_REST) -> Array:
        rows = self._poses.take(progress.done + self._steps, axis=0, mode="clip")
        return np.stack([np.column_stack([rows, np.full(len(rows), each.gripper)]) for each in observations])

    def close(self) -> None:
        pass


def load_fixed_target(folder: Path, profile: Profile) -> FixedTarget:
    return FixedTarget(describe(folder, profile), read_weights(folder))

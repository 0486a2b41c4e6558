"""What `corrector-only` has in place of a backbone."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.policy.chunk import NO_PROGRESS, Progress
from vt_bridge_ros.core.robot.sensors import Observation
from vt_bridge_ros.correctors.checkpoint import DESCRIPTION, read_description, read_weights
from vt_bridge_ros.correctors.dual_rate.corrector import CorrectorOnly


def has_fixed_target(folder: Path, profile: Profile) -> bool:
    """Whether this is a checkpoint of `corrector-only`, and so can be given as a backbone."""
    return (folder / DESCRIPTION).is_file() and read_description(folder, profile).method == CorrectorOnly.method


class FixedTarget:
    """A backbone that plays the plan in a checkpoint of `corrector-only`, and then holds its last pose."""

    history = 0
    stochastic = False

    def __init__(self, folder: Path, profile: Profile) -> None:
        self._steps = np.arange(read_description(folder, profile).data.horizon)
        self._poses = read_weights(folder)["plan"].astype(float)

    def reset(self, seed: int) -> None:
        pass

    def predict(self, observations: Sequence[Observation], progress: Progress = NO_PROGRESS) -> Array:
        """Return the plan's next poses, with the gripper left as it is."""
        rows = self._poses.take(progress.done + self._steps, axis=0, mode="clip")
        return np.stack([np.column_stack([rows, np.full(len(rows), seen.gripper)]) for seen in observations])

    def close(self) -> None:
        pass

"""A backbone that replays one demonstration's commands. It is the first step of commissioning a robot."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.policy.chunk import NO_PROGRESS, Progress
from vt_bridge_ros.core.robot.sensors import Observation
from vt_bridge_ros.data.episodes import read_episode


class Replay:
    """Plays back a bag's desired poses and gripper commands, whatever is observed.

    Each chunk starts after the rows that have been executed. Past the end of the bag, its last command is held.
    """

    history = 0
    stochastic = False

    def __init__(self, bag: Path, profile: Profile) -> None:
        try:
            episode = read_episode(bag, profile, images=False)
        except UserError as error:
            raise UserError(f"cannot replay {bag}: {error}") from None
        step = profile.policy.step
        # An action is the command one step after its observation.
        times = np.arange(episode.start, episode.end, step) + step
        if not len(times):
            raise UserError(f"cannot replay {bag}: the arm never moves in it; give another demonstration")
        widths = [episode.gripper_command(time) for time in times.tolist()]
        targets = episode.desired.at(np.minimum(times, episode.end - 1))
        # One row for each step: a configuration, and a gripper width in m.
        self.rows = np.column_stack([targets, widths])
        self._steps = np.arange(profile.policy.horizon)

    def reset(self, seed: int) -> None:
        pass

    def predict(self, observations: Sequence[Observation], progress: Progress = NO_PROGRESS) -> Array:
        plan = self.rows.take(progress.done + self._steps, axis=0, mode="clip")
        return np.stack([plan] * len(observations))

    def close(self) -> None:
        pass

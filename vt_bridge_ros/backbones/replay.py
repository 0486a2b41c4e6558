"""One demonstration's commands in place of a policy: the first step of commissioning."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.policy.chunk import AT_REST, Progress
from vt_bridge_ros.core.robot.sensors import Observation
from vt_bridge_ros.data.episodes import read_episode


class Replay:
    """Each chunk goes on from the rows that have run, whatever is observed. The last command is then held."""

    history, stochastic = 0, False

    def __init__(self, bag: Path, profile: Profile) -> None:
        try:
            episode = read_episode(bag, profile, images=False)
        except UserError as error:
            raise UserError(f"cannot replay {bag}: {error}") from None
        times = np.arange(episode.start, episode.end, profile.policy.step) + profile.policy.step
        if not len(times):
            raise UserError(f"cannot replay {bag}: the arm never moves in it; give another demonstration")
        widths = [episode.gripper_command(time) for time in times.tolist()]
        self.rows = np.column_stack([episode.desired.at(np.minimum(times, episode.end - 1)), widths])
        self._steps = np.arange(profile.policy.horizon)

    def reset(self, seed: int) -> None:
        pass

    def predict(self, observations: Sequence[Observation], progress: Progress = AT_REST) -> Array:
        return np.stack([self.rows.take(progress.done + self._steps, axis=0, mode="clip")] * len(observations))

    def close(self) -> None:
        pass

"""One demonstration's commands in place of a policy: the first step of commissioning."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.core.sensors import Observation
from vt_bridge_ros.core.units import Array
from vt_bridge_ros.data.episodes import read_episode


class Replay:
    """Each chunk goes on where the last one ended, whatever is observed. The last command is then held."""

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
        self._next = 0

    def reset(self, seed: int) -> None:
        self._next = 0

    def predict(self, observations: Sequence[Observation]) -> Array:
        rows = self.rows.take(self._next + self._steps, axis=0, mode="clip")
        self._next += len(rows)
        return np.stack([rows] * len(observations))

"""A backbone's plan as it arrives, and the checks that it passes before anything moves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.robot.sensors import Observation
from vt_bridge_ros.core.robot.spaces import space_of


class Progress(NamedTuple):
    """At a request: the episode's rows done, the last chunk's rows left, and how many will run before the answer."""

    done: int = 0
    left: int = 0
    delay: int = 0


AT_REST = Progress()


class Backbone(Protocol):
    # How many earlier observations it takes, and whether the same one gives different plans.
    history: int
    stochastic: bool

    def reset(self, seed: int) -> None:
        """Begin an episode."""

    def predict(self, observations: Sequence[Observation], progress: Progress = AT_REST) -> Array:
        """One plan for each observation: `horizon` rows of configuration and gripper width."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class ChunkRequest:
    """The fields of msg/ChunkRequest.msg."""

    stamp: int
    episode: str
    instruction: str
    first: bool = True
    progress: Progress = AT_REST


@dataclass(frozen=True)
class Chunk:
    """The fields of msg/ActionChunk.msg, unchecked."""

    stamp: int
    episode: str
    frame: str
    step: float
    values: Array
    action_space: str
    names: tuple[str, ...]
    fault: str = ""

    @classmethod
    def answering(cls, request: ChunkRequest, profile: Profile, rows: Array, fault: str = "") -> "Chunk":
        layout = (profile.action_space, (*space_of(profile).columns, "gripper"))
        step = 1 / profile.policy.rate
        return cls(request.stamp, request.episode, profile.base_frame, step, rows.ravel(), *layout, fault)

    def rows(self, profile: Profile) -> Array:
        """The plan as rows of configuration and gripper width, if it is one that this robot can execute."""
        policy, space = profile.policy, space_of(profile)
        columns = (*space.columns, "gripper")
        if self.fault:
            raise UserError(f"the backbone failed: {self.fault}")
        for what, found, expected in (
            ("action space", self.action_space, profile.action_space),
            ("frame", self.frame, profile.base_frame),
            ("columns", sorted(self.names), sorted(columns)),
            ("step", round(self.step, 4), round(1 / policy.rate, 4)),
            ("length", len(self.values), policy.horizon * len(columns)),
        ):
            if found != expected:
                raise UserError(f"malformed chunk: its {what} is {found!r}, not {expected!r}; check the backbone")
        rows = self.values.reshape(policy.horizon, -1)[:, [self.names.index(name) for name in columns]]
        if not np.isfinite(rows).all():
            raise UserError("malformed chunk: it holds NaN or infinity; check the backbone's checkpoint")
        if not space.are_valid(rows[:, :-1]):
            raise UserError("malformed chunk: its quaternions are not of unit length; check the backbone")
        return np.column_stack([space.normalised(rows[:, :-1]), rows[:, -1]])

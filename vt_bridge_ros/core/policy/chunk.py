"""Action chunks, the requests for them, and the interface of the backbones that produce them.

A chunk is a backbone's plan for the next policy.horizon steps. Each row is a configuration and a gripper width in m.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.robot.sensors import Observation
from vt_bridge_ros.core.robot.spaces import space_of

# A chunk's step, in seconds, must equal the profile's to this many decimal places.
_STEP_DECIMALS = 4


class Progress(NamedTuple):
    """How far the execution has come when a chunk is requested, in rows."""

    # The rows that have run in this episode.
    done: int = 0
    # The rows of the current chunk that have not run yet.
    left: int = 0
    # How many of those are expected to run before the new chunk takes over.
    delay: int = 0


# The progress at the start of an episode.
NO_PROGRESS = Progress()


class Backbone(Protocol):
    """A policy that plans from images and the robot's state, without a sense of touch."""

    # The number of earlier observations that it takes beside the current one.
    history: int
    # Whether the same observation can give different plans.
    stochastic: bool

    def reset(self, seed: int) -> None:
        """Begin an episode, and seed any random sampling."""

    def predict(self, observations: Sequence[Observation], progress: Progress = NO_PROGRESS) -> Array:
        """Return a plan for each observation, with shape (observations, policy.horizon, configuration + 1).

        Each row of a plan is an absolute configuration, followed by the gripper's width in m.
        """

    def close(self) -> None:
        """Release its resources, such as the connection to a server."""


@dataclass(frozen=True)
class ChunkRequest:
    """The adapter's request for a plan from the observation at `stamp` (msg/ChunkRequest.msg)."""

    stamp: int
    episode: str
    instruction: str
    first: bool = True
    progress: Progress = NO_PROGRESS


@dataclass(frozen=True)
class Chunk:
    """A backbone's answer as it arrives, not yet validated (msg/ActionChunk.msg)."""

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
        """Return the chunk that answers `request` with a plan, or with the reason why there is none."""
        return cls(
            stamp=request.stamp,
            episode=request.episode,
            frame=profile.base_frame,
            step=1 / profile.policy.rate,
            values=rows.ravel(),
            action_space=profile.action_space,
            names=(*space_of(profile).columns, "gripper"),
            fault=fault,
        )

    def rows(self, profile: Profile) -> Array:
        """Return the plan as rows of configuration and gripper width, in the action space's order of columns.

        Raise a `UserError` if the backbone failed, or if the chunk is malformed or does not fit the profile.
        """
        if self.fault:
            raise UserError(f"the backbone failed: {self.fault}")
        policy = profile.policy
        space = space_of(profile)
        columns = (*space.columns, "gripper")
        _require_equal("action space", self.action_space, profile.action_space)
        _require_equal("frame", self.frame, profile.base_frame)
        _require_equal("columns", sorted(self.names), sorted(columns))
        _require_equal("step", round(self.step, _STEP_DECIMALS), round(1 / policy.rate, _STEP_DECIMALS))
        _require_equal("length", len(self.values), policy.horizon * len(columns))

        rows = self.values.reshape(policy.horizon, -1)[:, [self.names.index(name) for name in columns]]
        if not np.isfinite(rows).all():
            raise UserError("malformed chunk: it holds NaN or infinity; check the backbone's checkpoint")
        if not space.are_valid(rows[:, :-1]):
            raise UserError("malformed chunk: its quaternions are not of unit length; check the backbone")
        return np.column_stack([space.normalised(rows[:, :-1]), rows[:, -1]])


def _require_equal(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise UserError(f"malformed chunk: its {what} is {found!r}, not {expected!r}; check the backbone")

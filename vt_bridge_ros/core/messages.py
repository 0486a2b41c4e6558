"""What goes into the guard, and what the guard and the simulator say of themselves."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.units import nanoseconds

TELEOP = "teleop"
BACKBONE = "backbone"
REPLAY = "replay"
USER_STOP = "stopped by the user"
SHUT_DOWN = "the guard is shutting down"
# After a new scene is drawn, cameras and the tare need this long to see nothing of the old one.
SCENE_SETTLING = nanoseconds(0.3)


class State(StrEnum):
    IDLE = "idle"
    FOLLOWING = "following"
    RELEASING = "releasing"
    HOMING = "homing"
    GUIDING = "guiding"
    STOPPED = "stopped"


class Command(NamedTuple):
    """The fields of msg/Command.msg. Teleoperation gives no episode, and may leave the gripper alone."""

    stamp: int
    episode: str
    target: Array
    gripper: float | None
    fault: str = ""


class FollowRequest(NamedTuple):
    """The fields of srv/Follow.srv."""

    episode: str
    method: str
    instruction: str = ""
    shadow: bool = False
    reduced: bool = False


@dataclass(frozen=True)
class GuardStatus:
    """The fields of msg/GuardStatus.msg."""

    state: State = State.IDLE
    reason: str = ""
    episode: str = ""
    method: str = ""
    instruction: str = ""
    start: int = 0
    bias: Array = field(default_factory=lambda: np.zeros(6))
    shadow: bool = False
    reduced: bool = False
    halted: bool = False

    def pace(self, profile: Profile) -> float:
        """The share of its own speed at which the episode's plan runs."""
        return profile.limits.reduced if self.reduced else 1.0

    @property
    def at_rest(self) -> bool:
        return self.state in (State.IDLE, State.STOPPED)

    def require_idle(self) -> None:
        if self.state == State.STOPPED:
            raise UserError(f"the arm is stopped ({self.reason}); run `vt-bridge arm reset`")
        if self.state != State.IDLE:
            raise UserError(f"the arm is {self.state}; wait for it, or run `vt-bridge episode stop`")


@dataclass(frozen=True)
class TrialState:
    """The fields of msg/TrialState.msg."""

    stamp: int
    task: str
    instruction: str
    seed: int
    start: int
    loose: int = 0
    strict: int = 0
    aim_error: float = float("nan")
    operator_done: bool = False
    scripted: bool = False


class Truth(NamedTuple):
    """The fields of msg/Truth.msg."""

    time: int
    position: Array
    speed: float
    force: float
    accepted: bool
    tripped: bool

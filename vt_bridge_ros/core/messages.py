"""The guard's inputs and status, and the simulator's reports, as plain Python values.

Each class mirrors a file in msg/ or srv/, whose comments describe the fields. `wire.messages` serialises them.
Times are in nanoseconds.
"""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from vt_bridge_ros.core.arrays import Configuration, Vector3, Wrench, zeros
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.units import nanoseconds

# The values of `method` for episodes without a corrector. Any other value is the name of a corrector's method.
TELEOP = "teleop"
BACKBONE = "backbone"
REPLAY = "replay"

# The values of `GuardStatus.reason` for stops that are not faults.
USER_STOP = "stopped by the user"
SHUT_DOWN = "the guard is shutting down"

# After the simulated scene is reset, the images and the tare take this long to hold nothing of the old scene.
SCENE_SETTLING_NS = nanoseconds(0.3)


class State(StrEnum):
    """The states of the guard. docs/safety.md describes them and their transitions."""

    IDLE = "idle"
    FOLLOWING = "following"
    RELEASING = "releasing"
    HOMING = "homing"
    GUIDING = "guiding"
    STOPPED = "stopped"


class Command(NamedTuple):
    """A target that the adapter or teleoperation asks the guard to follow (msg/Command.msg).

    In teleoperation `episode` is empty, and `gripper` may be None to leave the gripper as it is.
    """

    stamp: int
    episode: str
    target: Configuration
    gripper: float | None
    fault: str = ""


class FollowRequest(NamedTuple):
    """A request to start an episode (srv/Follow.srv)."""

    episode: str
    method: str
    instruction: str = ""
    shadow: bool = False
    reduced: bool = False


@dataclass(frozen=True)
class GuardStatus:
    """The guard's state, and the current or last episode (msg/GuardStatus.msg)."""

    state: State = State.IDLE
    reason: str = ""
    episode: str = ""
    method: str = ""
    instruction: str = ""
    start: int = 0
    bias: Wrench = field(default_factory=lambda: zeros(6))
    shadow: bool = False
    reduced: bool = False
    halted: bool = False

    def speed_fraction(self, profile: Profile) -> float:
        """Return the fraction of its normal speed at which the episode's plan runs."""
        return profile.limits.reduced if self.reduced else 1.0

    @property
    def at_rest(self) -> bool:
        return self.state in (State.IDLE, State.STOPPED)

    def require_idle(self) -> None:
        """Raise a `UserError` that says what to do, unless the guard is ready to start a motion."""
        if self.state == State.STOPPED:
            raise UserError(f"the arm is stopped ({self.reason}); run `vt-bridge arm reset`")
        if self.state != State.IDLE:
            raise UserError(f"the arm is {self.state}; wait for it, or run `vt-bridge episode stop`")


@dataclass(frozen=True)
class TrialState:
    """The simulator's verdict on the current trial (msg/TrialState.msg).

    `loose` and `strict` are the times at which each success criterion was first met, or zero if it has not been.
    """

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
    """The simulator's ground truth at one tick, by which the guard is judged (msg/Truth.msg)."""

    time: int
    position: Vector3
    speed: float
    force: float
    accepted: bool
    tripped: bool

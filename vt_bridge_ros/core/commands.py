"""What goes into the guard, and what the guard and the simulator say of themselves."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.units import Array, nanoseconds

TELEOP = "teleop"
BACKBONE = "backbone"
USER_STOP = "stopped by the user"
# After a new scene is drawn, cameras and the tare need this long to see nothing of the old one.
SCENE_SETTLING = nanoseconds(0.3)


class State(StrEnum):
    IDLE = "idle"
    FOLLOWING = "following"
    RELEASING = "releasing"
    HOMING = "homing"
    STOPPED = "stopped"


@dataclass(frozen=True)
class Command:
    """The fields of msg/Command.msg. Teleoperation gives no episode, and may leave the gripper alone."""

    stamp: int
    episode: str
    target: Array
    gripper: float | None
    fault: str = ""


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

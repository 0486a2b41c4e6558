"""Widths at the control rate, into goals for a gripper that takes a second for each and cannot be interrupted."""

from typing import NamedTuple

from vt_bridge_ros.core.arrays import Array

DEADBAND = 0.004
# A command below this width means "close on whatever is there".
GRASP_BELOW = 0.01
ROBOTIQ_JOINT, ROBOTIQ_CLOSED, ROBOTIQ_WIDTH = "robotiq_85_left_knuckle_joint", 0.7929, 0.085


class Goal(NamedTuple):
    width: float
    grasp: bool


class Goals:
    """The gripper is `busy` from `next` to `finish`. Meanwhile only the newest width waits."""

    def __init__(self) -> None:
        self.busy = False
        self._wanted: float | None = None
        self._sent: Goal | None = None

    @property
    def pending(self) -> bool:
        return self.busy or self._wanted is not None

    def want(self, width: float, *, insist: bool = False) -> None:
        """With `insist`, it is sent even if it is the same as the last goal."""
        self._wanted = width
        if insist:
            self._sent = None

    def drop(self) -> None:
        """Forget the width that waits. After a trip it might open the fingers on what they carry."""
        self._wanted = None

    def next(self, measured: float) -> Goal | None:
        """The goal to send now, if any. Asking for the width that the gripper has must not loosen a grasp."""
        if self.busy:
            return None
        width, self._wanted = self._wanted, None
        if width is None or abs(width - measured) < DEADBAND:
            return None
        goal = Goal(0.0, True) if width < min(GRASP_BELOW, measured) else Goal(width, False)
        if self._sent and self._sent.grasp == goal.grasp and abs(self._sent.width - goal.width) < DEADBAND:
            return None
        self._sent, self.busy = goal, True
        return goal

    def finish(self, *, failed: bool = False) -> None:
        """A goal that failed may be asked for again."""
        self.busy = False
        if failed:
            self._sent = None


def robotiq_angle(width: float) -> float:
    """Zero is open, the reverse of a width. The linkage is taken as linear."""
    return ROBOTIQ_CLOSED * (1 - width / ROBOTIQ_WIDTH)


def robotiq_width[T: (float, Array)](angle: T) -> T:
    return ROBOTIQ_WIDTH * (1 - angle / ROBOTIQ_CLOSED)

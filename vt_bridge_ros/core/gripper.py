"""Widths at the control rate, into goals for a gripper that takes a second for each and cannot be interrupted."""

from typing import NamedTuple

from vt_bridge_ros.core.units import Array

DEADBAND = 0.004
# A command below this width means "close on whatever is there".
GRASP_BELOW = 0.01
ROBOTIQ_JOINT, ROBOTIQ_CLOSED, ROBOTIQ_WIDTH = "robotiq_85_left_knuckle_joint", 0.7929, 0.085


class Goal(NamedTuple):
    width: float
    grasp: bool


class Goals:
    def __init__(self) -> None:
        self._wanted: float | None = None
        self._sent: Goal | None = None

    def want(self, width: float) -> None:
        self._wanted = width

    def next(self, measured: float) -> Goal | None:
        """Call it while the gripper is not busy. Asking for the width that it has must not loosen a grasp."""
        width, self._wanted = self._wanted, None
        if width is None or abs(width - measured) < DEADBAND:
            return None
        goal = Goal(0.0, True) if width < min(GRASP_BELOW, measured) else Goal(width, False)
        if self._sent and self._sent.grasp == goal.grasp and abs(self._sent.width - goal.width) < DEADBAND:
            return None
        self._sent = goal
        return goal


def robotiq_angle(width: float) -> float:
    """Zero is open, the reverse of a width. The linkage is taken as linear."""
    return ROBOTIQ_CLOSED * (1 - width / ROBOTIQ_WIDTH)


def robotiq_width[T: (float, Array)](angle: T) -> T:
    return ROBOTIQ_WIDTH * (1 - angle / ROBOTIQ_CLOSED)

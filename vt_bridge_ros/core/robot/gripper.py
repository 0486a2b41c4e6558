"""Turning a stream of commanded widths into occasional gripper goals. Widths are in m.

Widths arrive at the control rate, but a gripper takes about a second for each goal and cannot be interrupted.
"""

from typing import NamedTuple

from vt_bridge_ros.core.arrays import Array

# A width this close to the measured one or to the last goal is not sent.
DEADBAND_M = 0.004
# A command below this width means "close on whatever is there".
GRASP_THRESHOLD_M = 0.01

# The Robotiq 2F-85's driven joint, its angle when closed, and the fingers' width in m when open.
ROBOTIQ_JOINT = "robotiq_85_left_knuckle_joint"
ROBOTIQ_CLOSED_RAD = 0.7929
ROBOTIQ_WIDTH_M = 0.085


class Goal(NamedTuple):
    """A move to `width`, or with `grasp` a closing of the fingers until they hold something."""

    width: float
    grasp: bool


class GoalFilter:
    """Decides which of the commanded widths are sent to the gripper.

    The gripper is `busy` from the call that returns a goal until `finish`. Meanwhile only the newest width waits.
    """

    def __init__(self) -> None:
        self.busy = False
        self._waiting_width: float | None = None
        self._last_goal: Goal | None = None

    @property
    def pending(self) -> bool:
        """Whether a goal is running or a width is waiting."""
        return self.busy or self._waiting_width is not None

    def command_width(self, width: float, *, insist: bool = False) -> None:
        """Take a commanded width. With `insist`, it is sent even if it is the same as the last goal."""
        self._waiting_width = width
        if insist:
            self._last_goal = None

    def drop(self) -> None:
        """Forget the waiting width. After the guard has tripped, it might open the fingers on what they carry."""
        self._waiting_width = None

    def next_goal(self, measured_width: float) -> Goal | None:
        """Return the goal to send now, if there is one."""
        if self.busy:
            return None
        width = self._waiting_width
        self._waiting_width = None
        # A move to the width that the gripper already has would loosen a grasp.
        if width is None or abs(width - measured_width) < DEADBAND_M:
            return None

        grasp = width < min(GRASP_THRESHOLD_M, measured_width)
        goal = Goal(0.0, grasp=True) if grasp else Goal(width, grasp=False)
        last = self._last_goal
        if last and last.grasp == goal.grasp and abs(last.width - goal.width) < DEADBAND_M:
            return None
        self._last_goal = goal
        self.busy = True
        return goal

    def finish(self, *, failed: bool = False) -> None:
        """Note that the gripper has ended its goal. A goal that failed may be sent again."""
        self.busy = False
        if failed:
            self._last_goal = None


def robotiq_angle(width: float) -> float:
    """Return the Robotiq's joint angle in rad for a width. It is zero when open. The linkage is taken as linear."""
    return ROBOTIQ_CLOSED_RAD * (1 - width / ROBOTIQ_WIDTH_M)


def robotiq_width[T: (float, Array)](angle: T) -> T:
    """Return the Robotiq's width for a joint angle in rad, or for an array of them."""
    return ROBOTIQ_WIDTH_M * (1 - angle / ROBOTIQ_CLOSED_RAD)

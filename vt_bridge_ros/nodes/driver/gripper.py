"""Turning the widths that the guard publishes into action goals for a Franka Hand or a Robotiq 2F-85."""

import time
from collections.abc import Callable
from typing import NamedTuple

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.robot.gripper import Goal, GoalFilter, robotiq_angle
from vt_bridge_ros.core.units import nanoseconds
from vt_bridge_ros.nodes.driver.manager import ControllerManager
from vt_bridge_ros.nodes.driver.vendor import ActionGoal, Vendor
from vt_bridge_ros.system import controllers

FINGER_SPEED_M_S = 0.1
GOAL_TIMEOUT_S = 5.0
# An older width has been delayed, or comes from a bag that is being played.
MAX_WIDTH_AGE_NS = nanoseconds(2.0)
# A Franka Hand's grasp succeeds at any width with this. With the default of 5 mm, closing on a real object fails.
GRASP_TOLERANCE_M = 1.0


class Action(NamedTuple):
    """A ROS action's name and type."""

    name: str
    kind: str


FRANKA_MOVE = Action("/franka_gripper/move", "franka_msgs/Move")
FRANKA_GRASP = Action("/franka_gripper/grasp", "franka_msgs/Grasp")


class Gripper:
    """Sends a gripper one goal at a time, and passes each new failure to `log_error`. Widths are in m."""

    def __init__(self, vendor: Vendor, profile: Profile, log_error: Callable[[str], object]) -> None:
        # How many of the requested widths have been reached, have failed or were dropped.
        self.finished_requests = 0
        # Why the last request failed. Empty if it did not.
        self.failure = ""
        self._vendor = vendor
        self._force_n = profile.gripper.force
        self._log_error = log_error
        self._goals = GoalFilter()
        self._requests = 0
        self._request_stamp = 0
        self._running_goal: ActionGoal | None = None
        self._goal_deadline_s = 0.0

        self._is_robotiq = profile.gripper.kind == "robotiq_2f85"
        # The Robotiq's own controller manager, if our launch files start it.
        self._manager: ControllerManager | None = None
        self._activated = False
        action_name = profile.gripper.action
        if controllers.launches_robotiq(profile):
            self._manager = ControllerManager(vendor, controllers.ROBOTIQ_NAMESPACE)
            action_name = controllers.ROBOTIQ_ACTION
        self._robotiq_command = Action(action_name, "control_msgs/ParallelGripperCommand")

        # The clients are created now, so that discovery is over before the first goal.
        actions = [self._robotiq_command] if self._is_robotiq else [FRANKA_MOVE, FRANKA_GRASP]
        for action in actions:
            vendor.action(action.name, action.kind)

    def require_active(self) -> None:
        """Raise a UserError while a Robotiq that our launch files started has not been activated."""
        if self._manager and not self._activated:
            raise UserError("the Robotiq is not active yet; clear its fingers, then run `vt-bridge arm reset`")

    def activate(self) -> None:
        """Activate a Robotiq that our launch files started. Its fingers close and open, so the user must ask."""
        if self._manager and not self._activated:
            self._manager.activate_hardware(controllers.ROBOTIQ_HARDWARE)
            self._manager.switch(*controllers.ROBOTIQ_CONTROLLERS, active=True)
            self._activated = True

    def request_width(self, width: float, stamp: int, *, by_user: bool) -> None:
        """Queue a width in place of any that waits. A user's width is sent even if it repeats the last goal."""
        self._goals.command_width(width, insist=by_user)
        self._requests += 1
        self._request_stamp = stamp
        if by_user:
            self.failure = ""

    def step(self, measured_width: float | None, now_ns: int, *, tripped: bool) -> None:
        """Read the result of the running goal and send the next, without waiting. A trip drops the queued width."""
        try:
            was_busy = self._goals.busy
            self._poll_running_goal()
            if tripped:
                self._goals.drop()
            if self._goals.pending and not self._goals.busy:
                self._send_queued_width(measured_width, now_ns, waited_for_goal=was_busy)
        except UserError as error:
            self._running_goal = None
            self._goals.finish(failed=True)
            if self.failure != str(error):
                self._log_error(str(error))
            self.failure = str(error)
        if not self._goals.pending:
            self.finished_requests = self._requests

    def _poll_running_goal(self) -> None:
        """Finish the running goal if it has succeeded. Raise a UserError if it has failed or timed out."""
        if not self._running_goal:
            return
        outcome = self._running_goal.outcome()
        if outcome is None:
            if time.monotonic() < self._goal_deadline_s:
                return
            outcome = f"no result came in {GOAL_TIMEOUT_S:g} s"
        if outcome:
            raise UserError(f"the gripper did not reach its goal ({outcome}); free its fingers, and try again")
        self._running_goal = None
        self.failure = ""
        self._goals.finish()

    def _send_queued_width(self, measured_width: float | None, now_ns: int, *, waited_for_goal: bool) -> None:
        if measured_width is None:
            self._goals.drop()
            raise UserError("the gripper has never reported its width; check its driver, and topics.gripper")
        max_age_ns = MAX_WIDTH_AGE_NS
        if waited_for_goal:
            max_age_ns += nanoseconds(GOAL_TIMEOUT_S)
        if abs(now_ns - self._request_stamp) > max_age_ns:
            self._goals.drop()
            raise UserError("a width for the gripper came late, and was dropped; ask for it again")
        if goal := self._goals.next_goal(measured_width):
            self._running_goal = self._send_goal(goal)
            self._goal_deadline_s = time.monotonic() + GOAL_TIMEOUT_S

    def _send_goal(self, goal: Goal) -> ActionGoal:
        vendor = self._vendor
        if self._is_robotiq:
            angle = robotiq_angle(goal.width)
            command = vendor.message("sensor_msgs/JointState", position=[angle], effort=[self._force_n])
            return vendor.send_goal(*self._robotiq_command, command=command)
        if not goal.grasp:
            return vendor.send_goal(*FRANKA_MOVE, width=goal.width, speed=FINGER_SPEED_M_S)
        epsilon = vendor.message("franka_msgs/GraspEpsilon", inner=GRASP_TOLERANCE_M, outer=GRASP_TOLERANCE_M)
        return vendor.send_goal(*FRANKA_GRASP, width=0.0, speed=FINGER_SPEED_M_S, force=self._force_n, epsilon=epsilon)

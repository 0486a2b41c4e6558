"""The guard's widths, as goals for a Franka Hand or a Robotiq."""

import time
from collections.abc import Callable

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.robot.gripper import Goal, Goals, robotiq_angle
from vt_bridge_ros.core.units import nanoseconds
from vt_bridge_ros.nodes.driver.manager import Manager
from vt_bridge_ros.nodes.driver.vendor import ActionGoal, Vendor
from vt_bridge_ros.system import controllers

FINGER_SPEED_M_S = 0.1
GOAL_TIMEOUT_S = 5.0
# An older width has been held up, or comes from a bag that is being played.
OLDEST_WIDTH = nanoseconds(2.0)
MOVE = ("/franka_gripper/move", "franka_msgs/Move")
GRASP = ("/franka_gripper/grasp", "franka_msgs/Grasp")


class Gripper:
    """`answered` counts the widths that have been dealt with, and `failure` says why the last one failed, if it did."""

    def __init__(self, vendor: Vendor, profile: Profile, report: Callable[[str], object]) -> None:
        self.answered, self.failure = 0, ""
        self._vendor, self._settings, self._report = vendor, profile.gripper, report
        self._goals, self._asked, self._stamp = Goals(), 0, 0
        self._goal: ActionGoal | None = None
        self._deadline = 0.0
        self._is_robotiq = profile.gripper.kind == "robotiq_2f85"
        self._manager: Manager | None = None
        self._command = (profile.gripper.action, "control_msgs/ParallelGripperCommand")
        if controllers.launches_robotiq(profile):
            self._manager = Manager(vendor, controllers.ROBOTIQ_NAMESPACE)
            self._command = (controllers.ROBOTIQ_ACTION, self._command[1])
        self._activated = False
        for action in [self._command] if self._is_robotiq else [MOVE, GRASP]:
            vendor.action(*action)

    def require_active(self) -> None:
        """A Robotiq closes and opens its fingers when it is activated, so the launch files leave that to the user."""
        if self._manager and not self._activated:
            raise UserError("the Robotiq is not active yet; clear its fingers, then run `vt-bridge arm reset`")

    def activate(self) -> None:
        if self._manager and not self._activated:
            self._manager.activate_hardware(controllers.ROBOTIQ_HARDWARE)
            self._manager.switch(*controllers.ROBOTIQ_CONTROLLERS, active=True)
            self._activated = True

    def want(self, width: float, stamp: int, *, by_user: bool) -> None:
        self._goals.want(width, insist=by_user)
        self._asked, self._stamp = self._asked + 1, stamp
        if by_user:
            self.failure = ""

    def work(self, measured: float | None, now: int, *, tripped: bool) -> None:
        """Read the result of the goal that is under way, and send the next. It never waits."""
        try:
            was_busy = self._goals.busy
            self._collect()
            if tripped:
                self._goals.drop()
            if self._goals.pending and not self._goals.busy:
                self._send_next(measured, now, waited=was_busy)
        except UserError as error:
            self._goal = None
            self._goals.finish(failed=True)
            if self.failure != str(error):
                self._report(str(error))
            self.failure = str(error)
        if not self._goals.pending:
            self.answered = self._asked

    def _collect(self) -> None:
        if not self._goal:
            return
        outcome = self._goal.outcome()
        if outcome is None and time.monotonic() < self._deadline:
            return
        if outcome != "":
            reason = outcome or f"no result came in {GOAL_TIMEOUT_S:g} s"
            raise UserError(f"the gripper did not reach its goal ({reason}); free its fingers, and try again")
        self._goal, self.failure = None, ""
        self._goals.finish()

    def _send_next(self, measured: float | None, now: int, *, waited: bool) -> None:
        if measured is None:
            self._goals.drop()
            raise UserError("the gripper has never reported its width; check its driver, and topics.gripper")
        oldest = OLDEST_WIDTH + nanoseconds(GOAL_TIMEOUT_S) if waited else OLDEST_WIDTH
        if abs(now - self._stamp) > oldest:
            self._goals.drop()
            raise UserError("a width for the gripper came late, and was dropped; ask for it again")
        if goal := self._goals.next(measured):
            self._goal, self._deadline = self._send(goal), time.monotonic() + GOAL_TIMEOUT_S

    def _send(self, goal: Goal) -> ActionGoal:
        force = self._settings.force
        if self._is_robotiq:
            state = self._vendor.message("sensor_msgs/JointState", position=[robotiq_angle(goal.width)], effort=[force])
            return self._vendor.send_goal(*self._command, command=state)
        if not goal.grasp:
            return self._vendor.send_goal(*MOVE, width=goal.width, speed=FINGER_SPEED_M_S)
        # With its default tolerance of 5 mm, closing on any real object counts as a failure.
        tolerance = self._vendor.message("franka_msgs/GraspEpsilon", inner=1.0, outer=1.0)
        return self._vendor.send_goal(*GRASP, width=0.0, speed=FINGER_SPEED_M_S, force=force, epsilon=tolerance)

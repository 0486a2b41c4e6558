"""What the sim node does for mocks and rehearsals alike: scenes, the scripted operator, verdicts and the true state."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.messages import TELEOP, GuardStatus, State
from vt_bridge_ros.core.units import Now
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.nodes.runtime.node import Node
from vt_bridge_ros.sim.cell import Cell
from vt_bridge_ros.wire import drivers, messages
from vt_bridge_ros.wire.topics import STATUS, TELEOP_GRIPPER, TRIAL, TRUTH, RobotTopics

MAX_PUSH_N = 200.0


class CellNode(Node):
    """Puts a cell on the ROS graph. A subclass runs the physics, and calls `_publish_period` after each period."""

    name = "sim"
    profile_keys = ("action_space", "controller", "home", "kinematics", "sim", "state_rate")

    def __init__(self, profile: Profile, ros_arguments: Sequence[str], cell: Cell[Any]) -> None:
        super().__init__(profile, ros_arguments)
        self._cell = cell
        self._guard_status = GuardStatus()
        self._truth_has_subscriber = False
        self._trial_publisher = self.loop.publisher(TRIAL)
        self._truth_publisher = self.loop.publisher(TRUTH)
        self._operator_target_publisher = self.loop.publisher(RobotTopics(profile).teleop)
        self._operator_width_publisher = self.loop.publisher(TELEOP_GRIPPER)
        self.loop.subscribe(STATUS, self._on_status)
        self.loop.serve(services.RESET_SCENE, self._on_reset)
        self.loop.serve(services.PUSH, self._on_push)

    def publish_heartbeat(self, now: Now) -> None:
        self._truth_has_subscriber = self._truth_publisher.get_subscription_count() > 0
        self._publish_trial()
        super().publish_heartbeat(now)

    def _publish_period(self) -> None:
        """Publish the operator's next command during teleoperation, and the true state if anyone listens."""
        if _is_teleoperated(self._guard_status):
            self._publish_operator()
        if self._truth_has_subscriber:
            truth = self._cell.truth(tripped=bool(self._guard_status.reason))
            self._truth_publisher.publish(messages.write_truth(truth))

    def _publish_operator(self) -> None:
        cell = self._cell
        target = cell.next_operator_target()
        if target is None:
            return
        if cell.operator_width is not None:
            self._operator_width_publisher.publish(drivers.write_width(cell.now, cell.operator_width))
        self._operator_target_publisher.publish(drivers.write_target(cell.now, target, self.profile))

    def _publish_trial(self) -> None:
        self._trial_publisher.publish(messages.write_trial(self._cell.trial))

    def _on_status(self, raw: bytes) -> None:
        was_teleoperated = _is_teleoperated(self._guard_status)
        self._guard_status = messages.read_status(raw)
        if was_teleoperated and not _is_teleoperated(self._guard_status):
            self._cell.stop_operator()

    def _on_reset(self, request: Any) -> None:
        if not self._guard_status.at_rest:
            raise UserError(f"the arm is {self._guard_status.state}; change the scene when it is at rest")
        self._cell.reset(request.seed, request.script)
        self._publish_trial()

    def _on_push(self, request: Any) -> None:
        # Written with `not`, so that NaN is refused too.
        if not np.linalg.norm(request.force) <= MAX_PUSH_N:
            raise UserError(f"a hand pushes with {MAX_PUSH_N:g} N at most; give a smaller force")
        self._cell.world.push(request.force)


def _is_teleoperated(status: GuardStatus) -> bool:
    return status.state == State.FOLLOWING and status.method == TELEOP

"""What the sim node does for mocks and rehearsals alike: scenes, the scripted operator, verdicts and the truth."""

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

STRONGEST_PUSH_N = 200.0


class CellNode(Node):
    name = "sim"
    settings = ("action_space", "controller", "home", "kinematics", "sim", "state_rate")

    def __init__(self, profile: Profile, ros_arguments: Sequence[str], cell: Cell[Any]) -> None:
        super().__init__(profile, ros_arguments)
        self._cell, self._status, self._watched = cell, GuardStatus(), False
        self._trial, self._truth, self._operator = map(self.loop.publisher, (TRIAL, TRUTH, RobotTopics(profile).teleop))
        self._fingers = self.loop.publisher(TELEOP_GRIPPER)
        self.loop.subscribe(STATUS, self._on_status)
        self.loop.serve(services.RESET_SCENE, self._reset)
        self.loop.serve(services.PUSH, self._push)

    def beat(self, now: Now) -> None:
        self._watched = self._truth.get_subscription_count() > 0
        self._trial.publish(messages.write_trial(self._cell.trial))
        super().beat(now)

    def _end_period(self) -> None:
        """Call it after each state period of physics."""
        cell = self._cell
        if _is_teleoperated(self._status) and (hand := cell.operate()) is not None:
            if cell.operator_width is not None:
                self._fingers.publish(drivers.write_width(cell.now, cell.operator_width))
            self._operator.publish(drivers.write_target(cell.now, hand, self.profile))
        if self._watched:
            self._truth.publish(messages.write_truth(cell.truth(bool(self._status.reason))))

    def _on_status(self, raw: bytes) -> None:
        previous, self._status = self._status, messages.read_status(raw)
        if _is_teleoperated(previous) and not _is_teleoperated(self._status):
            self._cell.dismiss_operator()

    def _reset(self, request: Any) -> None:
        if not self._status.at_rest:
            raise UserError(f"the arm is {self._status.state}; change the scene when it is at rest")
        self._cell.reset(request.seed, request.script)
        self._trial.publish(messages.write_trial(self._cell.trial))

    def _push(self, request: Any) -> None:
        if not np.linalg.norm(request.force) <= STRONGEST_PUSH_N:
            raise UserError(f"a hand pushes with {STRONGEST_PUSH_N:g} N at most; give a smaller force")
        self._cell.world.push(request.force)


def _is_teleoperated(status: GuardStatus) -> bool:
    return status.state == State.FOLLOWING and status.method == TELEOP

"""How each real driver is connected to the simulated robot."""

import time
from abc import ABC, abstractmethod
from array import array

import numpy as np
from rclpy.serialization import serialize_message
from std_srvs.srv import Trigger

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.robot.gripper import ROBOTIQ_JOINT, ROBOTIQ_WIDTH, robotiq_angle, robotiq_width
from vt_bridge_ros.core.units import seconds
from vt_bridge_ros.nodes.runtime.loop import Loop, message_class
from vt_bridge_ros.nodes.runtime.services import Service
from vt_bridge_ros.sim import ur
from vt_bridge_ros.sim.arms import UR5E, flange_to_tool
from vt_bridge_ros.sim.fci import ArmService, HandService
from vt_bridge_ros.sim.machines import Fr3, Ur5e
from vt_bridge_ros.sim.world import PHYSICS_STEP, PHYSICS_STEP_S, World
from vt_bridge_ros.system.isolation import rehearsal_address, simulation_domain
from vt_bridge_ros.wire import drivers, rehearsal, samples

# After a delay, the physics catches up by this much at most. The rest is lost, as a burst of states would mislead.
CATCH_UP_S = 0.002
FAREWELL_S = 3.0
# A UR's controller manager that is silent this long is no longer waited for.
UR_SILENCE_S = 0.1
# The hardware plug-in takes the names without a lock, so they are repeated this often before the first values only.
NAME_REPEATS = 25


class Link(ABC):
    @abstractmethod
    def cycle(self) -> None:
        """Wait for the driver's next command, run the physics for one control cycle, and send the new state."""

    @abstractmethod
    def beat(self) -> None:
        """What is due only some tens of times a second."""

    def close(self) -> None:  # noqa: B027  (optional)
        """Free its ports."""


class FrankaLink(Link):
    """libfranka's own protocol. The robot sets the pace, at 1 kHz."""

    def __init__(self, world: World, robot: Fr3) -> None:
        address = rehearsal_address(simulation_domain())
        self._arm = ArmService(address, world, robot, flange_to_tool(world.arm))
        self._hand = HandService(address, world)
        self._robot, self._due = robot, 0.0

    def cycle(self) -> None:
        if (early := self._due - time.monotonic()) > 0:
            time.sleep(early)
        self._robot.step(self._arm.torque() if self._robot.linked else None)
        wrench = self._robot.sense()
        if self._robot.linked:
            self._arm.send_state(self._robot.sensor_faults.garble(wrench))
        self._due = max(self._due + PHYSICS_STEP_S, time.monotonic() - CATCH_UP_S)

    def beat(self) -> None:
        if self._robot.linked:
            self._hand.update()

    def close(self) -> None:
        """The driver is ending too, and would log a lost link."""
        deadline = time.monotonic() + FAREWELL_S
        while self._robot.linked and self._arm.has_client and time.monotonic() < deadline:
            self.cycle()
        self._arm.close()
        self._hand.close()


class UrLink(Link):
    """ros2_control's topic-based hardware, and the dashboard's services. The controller manager sets the pace."""

    def __init__(self, loop: Loop, world: World, robot: Ur5e) -> None:
        self._loop, self._world, self._robot = loop, world, robot
        self._joints, self._names, self._values = map(
            loop.publisher, (rehearsal.ARM_STATES, rehearsal.STATE_NAMES, rehearsal.STATE_VALUES)
        )
        self._message = message_class(rehearsal.STATE_VALUES)(names_version=1)
        self._command: Array | None = None
        self._last_raw_positions = b""
        self._command_waits, self._heard, self._names_sent = False, 0.0, 0
        self._protective_stop = self._was_stopped = False
        loop.subscribe(rehearsal.ARM_COMMANDS, self._on_command)
        loop.favour([rehearsal.ARM_COMMANDS])
        for name, action in {
            "/dashboard_client/unlock_protective_stop": self._unlock,
            "/dashboard_client/stop": self._stop_program,
            "/dashboard_client/play": self._play,
            "/io_and_status_controller/resend_robot_program": self._play,
            "/io_and_status_controller/zero_ftsensor": lambda _: robot.zero_sensor(),
        }.items():
            loop.serve(Service("sim", name, Trigger), action)

    def cycle(self) -> None:
        if not self._command_waits:
            paced = time.monotonic() - self._heard < UR_SILENCE_S
            self._loop.spin_few(UR_SILENCE_S if paced else seconds(ur.CYCLE))
        self._command_waits = False
        for _ in range(ur.CYCLE // PHYSICS_STEP):
            self._robot.step(self._command)
        wrench = self._robot.reported_wrench(self._robot.sense())
        self._protective_stop |= self._robot.stopped and not self._was_stopped
        self._was_stopped = self._robot.stopped
        if self._robot.linked:
            self._send_state(self._robot.sensor_faults.garble(wrench))

    def beat(self) -> None:
        if self._names_sent < NAME_REPEATS and self._names.get_subscription_count():
            names = [f"state_interface.{name}" for name in rehearsal.UR_STATE_INTERFACES]
            self._names.publish(serialize_message(message_class(rehearsal.STATE_NAMES)(names=names, names_version=1)))
            self._names_sent += 1

    def _send_state(self, wrench: Array) -> None:
        world = self._world
        self._joints.publish(drivers.write_joints(time.time_ns(), UR5E.joints, world.angles, world.speeds))
        if self._names_sent < NAME_REPEATS:
            return
        pose = poses.compose(ur.BASE_LINK_IN_BASE, world.pose)
        safety_mode = ur.PROTECTIVE_STOP if self._protective_stop else ur.NORMAL
        status = drivers.UR_RUNNING, safety_mode, not self._robot.stopped, 1, 1
        self._message.values = array("d", [*pose.tolist(), *wrench.tolist(), *status])
        self._values.publish(serialize_message(self._message))

    def _on_command(self, raw: bytes) -> None:
        """While no controller is active, the plug-in sends NaN or repeats the last positions. The arm then holds."""
        positions = samples.read_joints(raw).position
        fresh = positions.tobytes() != self._last_raw_positions and np.isfinite(positions).all()
        self._command, self._last_raw_positions = positions if fresh else None, positions.tobytes()
        self._command_waits, self._heard = True, time.monotonic()

    def _unlock(self, _: object) -> None:
        self._protective_stop = False

    def _stop_program(self, _: object) -> None:
        self._robot.stop()
        self._was_stopped = True

    def _play(self, _: object) -> None:
        if self._protective_stop or not self._robot.linked:
            raise UserError("the robot is in a protective stop, or cannot be reached")
        self._robot.stopped = False


class RobotiqLink:
    """The same topic-based hardware, for the gripper's own controller manager."""

    def __init__(self, loop: Loop, world: World) -> None:
        self._world, self._states = world, loop.publisher(rehearsal.GRIPPER_STATES)
        self._last = time.monotonic(), robotiq_angle(world.width)
        loop.subscribe(rehearsal.GRIPPER_COMMANDS, self._on_command)

    def publish(self) -> None:
        (before, last_angle), now, angle = self._last, time.monotonic(), robotiq_angle(self._world.width)
        self._last, speed = (now, angle), (angle - last_angle) / (now - before)
        self._states.publish(
            drivers.write_joints(time.time_ns(), [ROBOTIQ_JOINT], np.array([angle]), np.array([speed]))
        )

    def _on_command(self, raw: bytes) -> None:
        if np.isfinite(angle := samples.read_joints(raw).position[0]):
            self._world.width_target = min(max(robotiq_width(float(angle)), 0), ROBOTIQ_WIDTH)

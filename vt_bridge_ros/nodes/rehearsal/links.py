"""How each real driver is connected to the simulated robot."""

import time
from abc import ABC, abstractmethod
from array import array

import numpy as np
from rclpy.serialization import serialize_message
from std_srvs.srv import Trigger

from vt_bridge_ros.core.arrays import JointAngles, Wrench
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.robot.gripper import ROBOTIQ_JOINT, ROBOTIQ_WIDTH_M, robotiq_angle, robotiq_width
from vt_bridge_ros.core.units import seconds
from vt_bridge_ros.nodes.runtime.loop import Loop, message_class
from vt_bridge_ros.nodes.runtime.services import Service
from vt_bridge_ros.sim import ur
from vt_bridge_ros.sim.arms import UR5E, flange_to_tool
from vt_bridge_ros.sim.fci import ArmServer, HandServer
from vt_bridge_ros.sim.machines import Fr3, Ur5e
from vt_bridge_ros.sim.world import PHYSICS_STEP_NS, PHYSICS_STEP_S, World
from vt_bridge_ros.system.isolation import rehearsal_address, simulation_domain
from vt_bridge_ros.wire import drivers, rehearsal, samples

# After a delay, the physics catches up by this much at most. The rest is lost, as a burst of states would mislead.
MAX_CATCH_UP_S = 0.002
# At shutdown, the simulated FR3 waits this long for its driver to disconnect.
DISCONNECT_TIMEOUT_S = 3.0
# A UR's controller manager that is silent this long is no longer waited for.
UR_COMMAND_TIMEOUT_S = 0.1
# The hardware plug-in takes the names without a lock, so they are repeated this often before the first values only.
NAME_REPEATS = 25


class Link(ABC):
    """The connection between a real driver and the simulated arm. It sets the pace of the physics."""

    @abstractmethod
    def cycle(self) -> None:
        """Wait for the driver's next command, run the physics for one control cycle, and send the new state."""

    @abstractmethod
    def slow_cycle(self) -> None:
        """Do what is due only some tens of times a second."""

    def close(self) -> None:  # noqa: B027  (optional)
        """Free the link's ports."""


class FrankaLink(Link):
    """Serves libfranka's own protocol. The robot sets the pace, at 1 kHz."""

    def __init__(self, world: World, robot: Fr3) -> None:
        address = rehearsal_address(simulation_domain())
        self._arm = ArmServer(address, world, robot, flange_to_tool(world.arm))
        self._hand = HandServer(address, world)
        self._robot = robot
        self._next_cycle_due = 0.0

    def cycle(self) -> None:
        robot = self._robot
        remaining = self._next_cycle_due - time.monotonic()
        if remaining > 0:
            time.sleep(remaining)
        robot.step(self._arm.receive_torque() if robot.connected else None)
        wrench = robot.measure_wrench()
        if robot.connected:
            self._arm.send_state(robot.sensor_faults.apply_to_report(wrench))
        self._next_cycle_due = max(self._next_cycle_due + PHYSICS_STEP_S, time.monotonic() - MAX_CATCH_UP_S)

    def slow_cycle(self) -> None:
        if self._robot.connected:
            self._hand.update()

    def close(self) -> None:
        """Serve the driver until it has ended too, so that it logs no lost link. Then free the ports."""
        deadline = time.monotonic() + DISCONNECT_TIMEOUT_S
        while self._robot.connected and self._arm.has_client and time.monotonic() < deadline:
            self.cycle()
        self._arm.close()
        self._hand.close()


class UrLink(Link):
    """Serves ros2_control's topic-based hardware, and the UR dashboard's services.

    The controller manager sets the pace: each of its commands runs one cycle.
    """

    def __init__(self, loop: Loop, world: World, robot: Ur5e) -> None:
        self._loop = loop
        self._world = world
        self._robot = robot
        self._joints_publisher = loop.publisher(rehearsal.ARM_STATES)
        # All other state interfaces go out as a list of names, and then as lists of values.
        self._names_publisher = loop.publisher(rehearsal.STATE_NAMES)
        self._values_publisher = loop.publisher(rehearsal.STATE_VALUES)
        self._values_message = message_class(rehearsal.STATE_VALUES)(names_version=1)
        self._names_sent = 0
        self._command: JointAngles | None = None
        self._last_command_bytes = b""
        self._last_command_time = 0.0
        self._has_new_command = False
        # A protective stop must be unlocked before the program can play. A stop from the dashboard need not.
        self._in_protective_stop = False
        self._was_stopped = False
        loop.subscribe(rehearsal.ARM_COMMANDS, self._on_command)
        loop.set_priority_topics([rehearsal.ARM_COMMANDS])
        callbacks = {
            "/dashboard_client/unlock_protective_stop": self._on_unlock,
            "/dashboard_client/stop": self._on_stop,
            "/dashboard_client/play": self._on_play,
            "/io_and_status_controller/resend_robot_program": self._on_play,
            "/io_and_status_controller/zero_ftsensor": lambda _: robot.zero_sensor(),
        }
        for name, callback in callbacks.items():
            loop.serve(Service("sim", name, Trigger), callback)

    def cycle(self) -> None:
        robot = self._robot
        if not self._has_new_command:
            manager_is_running = time.monotonic() - self._last_command_time < UR_COMMAND_TIMEOUT_S
            self._loop.spin_priority_topics(
                UR_COMMAND_TIMEOUT_S if manager_is_running else seconds(ur.CONTROL_PERIOD_NS)
            )
        self._has_new_command = False
        for _ in range(ur.CONTROL_PERIOD_NS // PHYSICS_STEP_NS):
            robot.step(self._command)
        wrench = robot.reported_wrench(robot.measure_wrench())
        if robot.stopped and not self._was_stopped:
            self._in_protective_stop = True
        self._was_stopped = robot.stopped
        if robot.connected:
            self._send_state(robot.sensor_faults.apply_to_report(wrench))

    def slow_cycle(self) -> None:
        if self._names_sent < NAME_REPEATS and self._names_publisher.get_subscription_count():
            names = [f"state_interface.{name}" for name in rehearsal.UR_STATE_INTERFACES]
            message = message_class(rehearsal.STATE_NAMES)(names=names, names_version=1)
            self._names_publisher.publish(serialize_message(message))
            self._names_sent += 1

    def _send_state(self, wrench: Wrench) -> None:
        world = self._world
        self._joints_publisher.publish(drivers.write_joints(time.time_ns(), UR5E.joints, world.angles, world.speeds))
        if self._names_sent < NAME_REPEATS:
            return
        pose = poses.compose(ur.BASE_LINK_IN_BASE, world.pose)
        safety_mode = ur.PROTECTIVE_STOP if self._in_protective_stop else ur.NORMAL
        program_running = not self._robot.stopped
        initialized = True
        speed_scaling = 1.0
        # In the order of UR_STATE_INTERFACES.
        status = (drivers.UR_ROBOT_MODE_RUNNING, safety_mode, program_running, initialized, speed_scaling)
        self._values_message.values = array("d", [*pose.tolist(), *wrench.tolist(), *status])
        self._values_publisher.publish(serialize_message(self._values_message))

    def _on_command(self, raw: bytes) -> None:
        angles = samples.read_joints(raw).position
        command_bytes = angles.tobytes()
        # While no controller is active, the plug-in sends NaN or repeats the last angles. The arm then holds.
        if command_bytes != self._last_command_bytes and np.isfinite(angles).all():
            self._command = angles
        else:
            self._command = None
        self._last_command_bytes = command_bytes
        self._last_command_time = time.monotonic()
        self._has_new_command = True

    def _on_unlock(self, _: object) -> None:
        self._in_protective_stop = False

    def _on_stop(self, _: object) -> None:
        self._robot.stop()
        # So that `cycle` does not take this for a protective stop.
        self._was_stopped = True

    def _on_play(self, _: object) -> None:
        if self._in_protective_stop or not self._robot.connected:
            raise UserError("the robot is in a protective stop, or cannot be reached")
        self._robot.stopped = False


class RobotiqLink:
    """Serves ros2_control's topic-based hardware for a Robotiq gripper, which has a controller manager of its own."""

    def __init__(self, loop: Loop, world: World) -> None:
        self._world = world
        self._publisher = loop.publisher(rehearsal.GRIPPER_STATES)
        self._last_time = time.monotonic()
        self._last_angle = robotiq_angle(world.width)
        loop.subscribe(rehearsal.GRIPPER_COMMANDS, self._on_command)

    def publish(self) -> None:
        """Publish the angle of the gripper's joint, and its mean speed since the last call."""
        now = time.monotonic()
        angle = robotiq_angle(self._world.width)
        speed = (angle - self._last_angle) / (now - self._last_time)
        self._last_time = now
        self._last_angle = angle
        raw = drivers.write_joints(time.time_ns(), [ROBOTIQ_JOINT], np.array([angle]), np.array([speed]))
        self._publisher.publish(raw)

    def _on_command(self, raw: bytes) -> None:
        angle = float(samples.read_joints(raw).position[0])
        if np.isfinite(angle):
            self._world.width_target = min(max(robotiq_width(angle), 0), ROBOTIQ_WIDTH_M)

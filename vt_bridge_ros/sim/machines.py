"""What a simulated robot has built in: motors, a force sensor and its own safety stop.

The mocks put a model of a driver and a controller in front of these. A rehearsal puts the real ones there.
"""

import math
from abc import ABC, abstractmethod
from collections import deque
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core import arrays
from vt_bridge_ros.core.arrays import Array, JointAngles, JointTorques, Vector3, Wrench
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.messages import SCENE_SETTLING_NS
from vt_bridge_ros.core.units import nanoseconds
from vt_bridge_ros.sim.numerics import clip
from vt_bridge_ros.sim.sensor_faults import SENSOR_FAULTS, SensorFaults
from vt_bridge_ros.sim.world import PHYSICS_STEP_NS, PHYSICS_STEP_S, World
from vt_bridge_ros.system.controllers import FR3_MAX_TORQUES_NM, collision_thresholds

# In N and Nm. The force's is what a UR shows at rest. The torque's, and the FR3's, are assumed.
WRENCH_NOISE_STD = np.repeat([0.15, 0.015], 3)
# `sim.drift` grows to its full size over this time.
DRIFT_DURATION_NS = nanoseconds(5.0)
# The period of a sensor's slow sinusoidal error. Assumed.
SLOW_ERROR_PERIOD_NS = nanoseconds(60.0)

# The gains of each robot's own position control. Assumed.
FR3_SERVO_STIFFNESS_NM_RAD = np.array([3000.0, 3000, 3000, 2500, 2500, 2000, 2000])
FR3_SERVO_DAMPING_NM_S_RAD = np.array([120.0, 120, 100, 80, 25, 25, 20])
UR_SERVO_STIFFNESS_NM_RAD = np.repeat([15000.0, 2000.0], 3)
UR_SERVO_DAMPING_NM_S_RAD = np.repeat([200.0, 15.0], 3)

# A wrench of a smaller norm, in N and Nm, is not checked: no collision threshold that lets a task be done is so low.
FR3_NEGLIGIBLE_WRENCH = 1.0
# A UR's servoj closes the gap to its command in about its lookahead time.
UR_LOOKAHEAD_S = 0.03
# What a UR's sensor reads before it is zeroed, in N and Nm. Assumed.
UR_SENSOR_OFFSET = np.array([7.0, -11.0, 19.0, 0.4, -0.3, 0.1])
# After a protective stop in contact, a UR stops again only above this multiple of the force that is left.
UR_REPEAT_STOP_FACTOR = 1.1


class SensorModel(NamedTuple):
    """The errors of a wrench sensor. Each pair holds the figure for force, in N, and for torque, in Nm."""

    # In physics steps.
    delay_steps: int
    # The fraction of each physics step's change that its low-pass filter lets through.
    filter_gain: float
    # Each axis saturates here.
    range: tuple[float, float]
    # The largest constant error on each axis. It is drawn for each scene.
    max_bias: tuple[float, float]
    # Two readings of one load differ by up to this much, apart from noise.
    precision: tuple[float, float]


class Servo:
    """A robot's own stiff position loop, which also holds it during a stop.

        tau = stiffness (reference - q) + damping (speed - dq) + Coriolis

    The reference starts where the spring exerts `initial_torque`, so that the force in a contact does not jump.
    """

    def __init__(
        self, world: World, stiffness: Array, damping: Array, initial_torque: JointTorques | float = 0.0
    ) -> None:
        self.reference = world.angles + initial_torque / stiffness
        self._world = world
        self._stiffness = stiffness
        self._damping = damping

    def step(self, speed: Array | float = 0.0) -> JointTorques:
        """Move the reference for one physics step at these joint speeds, in rad/s, and return the torque."""
        world = self._world
        self.reference += speed * PHYSICS_STEP_S
        spring = self._stiffness * (self.reference - world.angles)
        return spring + self._damping * (speed - world.speeds) + world.coriolis


class Machine(ABC):
    """A robot without its computer: it takes a command at each physics step, and measures a wrench."""

    sensor: SensorModel
    known_faults: tuple[str, ...] = ("none", *SENSOR_FAULTS, "operator_silent", "robot_stop", "link_lost")

    def __init__(self, world: World, profile: Profile) -> None:
        assert profile.sim
        self.settings = profile.sim
        # True from the robot's own safety stop until its recovery. Meanwhile it ignores commands.
        self.stopped = False
        # Neither driver reconnects once it has lost the robot.
        self.connected = True
        # A spike is in exactly one of the samples that the driver publishes.
        self.sensor_faults = SensorFaults(spike_duration=nanoseconds(1 / profile.state_rate))
        # The faults that last, beside the sensor's.
        self.faults: set[str] = set()
        self._world = world
        self._sensor_range = np.repeat(self.sensor.range, 3)
        # Two delay lines with one entry for each physics step, the oldest first.
        wrench_delay_steps = self.sensor.delay_steps + nanoseconds(profile.sim.wrench_delay) // PHYSICS_STEP_NS
        self._filtered_wrenches = deque([arrays.zeros(6)], maxlen=1 + wrench_delay_steps)
        command_delay_steps = nanoseconds(profile.sim.command_delay) // PHYSICS_STEP_NS
        self._commands: deque[Array | None] = deque([None] * command_delay_steps)
        self.reseed(np.random.default_rng(0))

    def reseed(self, rng: np.random.Generator) -> None:
        """Draw the sensor's errors for a new scene."""
        self._rng = rng
        max_bias = np.repeat(self.sensor.max_bias, 3)
        self.bias = rng.uniform(-max_bias, max_bias)
        # These have generators of their own, so that they change no other draw.
        drift_rng, slow_error_rng = rng.spawn(2)
        self._drift = np.append(self.settings.drift * _random_direction(drift_rng), np.zeros(3))
        self._slow_error_amplitude = np.concatenate(
            [precision / 2 * _random_direction(slow_error_rng) for precision in self.sensor.precision]
        )
        self._slow_error_phase = slow_error_rng.uniform(0, math.tau)
        self._scene_start = self._world.time + SCENE_SETTLING_NS

    def inject(self, fault: str) -> None:
        """Cause one of the `known_faults`. With "none", the lasting ones end."""
        if fault not in self.known_faults:
            raise UserError(f"no fault {fault!r}; choose from {', '.join(self.known_faults)}")
        if fault == "none":
            self.faults.clear()
            self.sensor_faults.clear()
        elif fault in SENSOR_FAULTS:
            self.sensor_faults.inject(fault, self.bias, self._rng, self._world.time)
        elif fault == "robot_stop":
            self.stop()
        elif fault == "link_lost":
            self.connected = False
            self.stop()
        else:
            self.faults.add(fault)

    def step(self, command: Array | None) -> None:
        """Run the physics for one step. Without a command, the robot holds still."""
        self._commands.append(command)
        delayed_command = self._commands.popleft()
        self._world.step(self._motor_torque(None if self.stopped else delayed_command))
        previous = self._filtered_wrenches[-1]
        self._filtered_wrenches.append(previous + self.sensor.filter_gain * (self._world.wrench - previous))

    def measure_wrench(self) -> Wrench:
        """Return the sensor's reading of the wrench that the robot exerts, in tool axes. An overload stops the robot.

        The reading is the true wrench, filtered, delayed and saturated, plus bias, noise, drift and a slow error.
        """
        if not self.stopped and self._is_overloaded():
            self.stop()
        elapsed = self._world.time - self._scene_start
        noise = WRENCH_NOISE_STD * self._rng.standard_normal(6)
        wrench: Array = clip(self._filtered_wrenches[0], self._sensor_range) + self.bias + noise
        if self.settings.drift:
            wrench += self._drift * min(max(elapsed / DRIFT_DURATION_NS, 0), 1)
        if any(self.sensor.precision):
            phase = self._slow_error_phase + math.tau * elapsed / SLOW_ERROR_PERIOD_NS
            wrench += self._slow_error_amplitude * math.sin(phase)
        return self.sensor_faults.apply_to_reading(wrench, self.bias, self._world.time)

    def stop(self) -> None:
        """Stop as in a Franka's reflex or a UR's protective stop: the robot holds still, with whatever force it has."""
        self.stopped = True

    @abstractmethod
    def _motor_torque(self, command: Array | None) -> JointTorques:
        """Return the torque for the next physics step. Without a command, it holds the arm still."""

    @abstractmethod
    def _is_overloaded(self) -> bool:
        """Return whether the robot's own safety system would stop it now."""


class Fr3(Machine):
    """A Franka FR3. Its command is the joint torques, in Nm."""

    # Franka publishes no range or error for its estimate of the wrench.
    sensor = SensorModel(delay_steps=4, filter_gain=0.2, range=(np.inf, np.inf), max_bias=(1.5, 0.15), precision=(0, 0))

    def __init__(self, world: World, profile: Profile) -> None:
        super().__init__(world, profile)
        wrench_thresholds, torque_thresholds = collision_thresholds(profile.limits)
        self.wrench_thresholds = np.array(wrench_thresholds)
        self.torque_thresholds = np.array(torque_thresholds)
        self.torque: JointTorques = arrays.zeros(len(world.angles))
        self._hold()

    def stop(self) -> None:
        super().stop()
        self._hold()

    def joint_loads(self, wrench: Wrench) -> JointTorques:
        """Return the joint torques that exert a wrench, which is given in tool axes."""
        return np.asarray(self._world.jacobian.T @ poses.rotate_wrench(self._world.pose[3:], wrench))

    def _hold(self) -> None:
        """Hand the arm to the robot's own servo, which starts with the present torque."""
        self._torque_controlled = False
        self.servo = Servo(self._world, FR3_SERVO_STIFFNESS_NM_RAD, FR3_SERVO_DAMPING_NM_S_RAD, self.torque)

    def _motor_torque(self, command: JointTorques | None) -> JointTorques:
        if command is None:
            if self._torque_controlled:
                self._hold()
            self.torque = self.servo.step()
        else:
            self._torque_controlled = True
            self.torque = clip(command, FR3_MAX_TORQUES_NM)
        return self.torque

    def _is_overloaded(self) -> bool:
        """Return whether any axis or joint is past its collision threshold. They hold only under torque control."""
        wrench = self._filtered_wrenches[0]
        if not self._torque_controlled or poses.length(wrench) < FR3_NEGLIGIBLE_WRENCH:
            return False
        if (np.abs(wrench) > self.wrench_thresholds).any():
            return True
        return bool((np.abs(self.joint_loads(wrench)) > self.torque_thresholds).any())


class Ur5e(Machine):
    """A UR5e. Its command is the joint angles, in rad."""

    # The range, the bias and the precision are those of the data sheet, whose accuracy is that of all three axes.
    sensor = SensorModel(
        delay_steps=2,
        filter_gain=0.5,
        range=(50.0, 10.0),
        max_bias=(4.0 / math.sqrt(3), 0.3 / math.sqrt(3)),
        precision=(3.5, 0.2),
    )

    def __init__(self, world: World, profile: Profile) -> None:
        super().__init__(world, profile)
        self.servo = Servo(world, UR_SERVO_STIFFNESS_NM_RAD, UR_SERVO_DAMPING_NM_S_RAD)
        self._stop_force = profile.limits.stop_force()
        self._sensor_offset: Wrench = UR_SENSOR_OFFSET
        self._last_reported_reading = arrays.zeros(6)
        # What is left of the force of the last protective stop, in N. It does not stop the robot again.
        self._force_left_from_stop = 0.0

    def zero_sensor(self) -> None:
        self._sensor_offset = self._last_reported_reading

    def reported_wrench(self, reading: Wrench) -> Wrench:
        """Return a reading as a UR reports it: as the wrench on the robot, and with an offset until it is zeroed."""
        self._last_reported_reading = reading
        return self._sensor_offset - reading

    def measure_wrench(self) -> Wrench:
        force = poses.length(self._world.wrench[:3])
        if self.stopped:
            self._force_left_from_stop = max(force, self._force_left_from_stop)
        else:
            self._force_left_from_stop = min(force, self._force_left_from_stop)
        return super().measure_wrench()

    def _motor_torque(self, command: JointAngles | None) -> JointTorques:
        if command is None:
            return self.servo.step()
        return self.servo.step((command - self._world.angles) / UR_LOOKAHEAD_S)

    def _is_overloaded(self) -> bool:
        """Return whether the true force is too high: the safety system uses the motors' currents, not the sensor."""
        threshold = max(self._stop_force, UR_REPEAT_STOP_FACTOR * self._force_left_from_stop)
        return poses.length(self._world.wrench[:3]) > threshold


def _random_direction(rng: np.random.Generator) -> Vector3:
    vector: Array = rng.standard_normal(3)
    return vector / poses.length(vector)

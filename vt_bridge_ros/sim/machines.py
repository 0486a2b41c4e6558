"""The simulated robots as they are without a computer: motors, force sensor, gripper and their own safety stop.

The mocks put a model of a driver and a controller in front of these. A rehearsal puts the real ones there.
"""

import math
from abc import ABC, abstractmethod
from collections import deque
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.messages import SCENE_SETTLING
from vt_bridge_ros.core.units import nanoseconds
from vt_bridge_ros.sim.sensor_faults import SENSOR_FAULTS, SensorFaults
from vt_bridge_ros.sim.world import PHYSICS_STEP, PHYSICS_STEP_S, World
from vt_bridge_ros.system.controllers import FR3_MAX_TORQUES_NM, collision_thresholds

# As a UR at rest shows it on the force, in N. The torque's, in Nm, and the FR3's are assumed.
WRENCH_NOISE = np.repeat([0.15, 0.015], 3)
# No threshold that lets a task be done lies below this size of a wrench, in N and Nm.
LIGHT_LOAD = 1.0
DRIFT_SPAN = nanoseconds(5.0)
# The period of a sensor's slow error. Assumed.
WANDER_PERIOD = nanoseconds(60.0)
# Joint stiffness in Nm/rad and damping in Nm s/rad under each robot's own position control. Assumed.
FR3_SERVO = np.array([3000.0, 3000, 3000, 2500, 2500, 2000, 2000]), np.array([120.0, 120, 100, 80, 25, 25, 20])
UR_SERVO = np.repeat([15000.0, 2000.0], 3), np.repeat([200.0, 15.0], 3)
# A UR's servoj closes the gap to its command in about its lookahead time.
UR_LOOKAHEAD_S = 0.03
# What a UR's sensor reads before it is zeroed, in N and Nm. Assumed.
UR_OFFSET = np.array([7.0, -11.0, 19.0, 0.4, -0.3, 0.1])


class SensorModel(NamedTuple):
    """How a wrench sensor falls short. Each pair holds the figure for force, in N, and for torque, in Nm."""

    delay_steps: int
    # The share of each physics step's change that its low-pass filter lets through.
    filter_share: float
    # Each axis saturates here.
    range: tuple[float, float]
    # The largest constant error on each axis. It is drawn for each scene.
    bias: tuple[float, float]
    # Two readings of one load differ by up to this much, apart from noise.
    precision: tuple[float, float]


class Servo:
    """A robot's own stiff position loop, which also holds it during a stop."""

    def __init__(self, world: World, stiffness: Array, damping: Array, held_torque: Array | float = 0.0) -> None:
        self.reference = world.angles + held_torque / stiffness
        self._world, self._stiffness, self._damping = world, stiffness, damping

    def torque(self, speed: Array | float = 0.0) -> Array:
        world = self._world
        self.reference += speed * PHYSICS_STEP_S
        spring = self._stiffness * (self.reference - world.angles)
        return spring + self._damping * (speed - world.speeds) + world.coriolis


class Machine(ABC):
    """`stopped` is true from the robot's own safety stop until its recovery. Meanwhile it ignores commands."""

    sensor: SensorModel
    known_faults: tuple[str, ...] = ("none", *SENSOR_FAULTS, "operator_silent", "robot_stop", "link_lost")

    def __init__(self, world: World, profile: Profile) -> None:
        assert profile.sim
        self.settings = profile.sim
        self.stopped = False
        # A spike is in exactly one of the samples that the driver publishes.
        self.sensor_faults = SensorFaults(nanoseconds(1 / profile.state_rate))
        # The faults that last, beside the sensor's.
        self.faults: set[str] = set()
        # Neither driver reconnects once it has lost the robot.
        self.linked = True
        self._world = world
        sensor_delay = self.sensor.delay_steps + nanoseconds(profile.sim.wrench_delay) // PHYSICS_STEP
        self._estimates = deque([np.zeros(6)], maxlen=1 + sensor_delay)
        self._commands: deque[Array | None] = deque([None] * (nanoseconds(profile.sim.command_delay) // PHYSICS_STEP))
        self._range = np.repeat(self.sensor.range, 3)
        self.reseed(np.random.default_rng(0))

    def reseed(self, rng: np.random.Generator) -> None:
        """Draw the sensor's errors for a new scene."""
        self._rng = rng
        largest_bias = np.repeat(self.sensor.bias, 3)
        self.bias = rng.uniform(-largest_bias, largest_bias)
        # From generators of their own, so that they change nothing else.
        drift_rng, wander_rng = rng.spawn(2)
        self._drift = np.append(self.settings.drift * _direction(drift_rng), np.zeros(3))
        self._wander = np.concatenate([size / 2 * _direction(wander_rng) for size in self.sensor.precision])
        self._wander_phase = wander_rng.uniform(0, math.tau)
        self._scene_start = self._world.time + SCENE_SETTLING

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
            self.linked = False
            self.stop()
        else:
            self.faults.add(fault)

    def step(self, command: Array | None) -> None:
        """Run the physics for one step. Without a command, the robot holds still."""
        self._commands.append(command)
        command = self._commands.popleft()
        world, last = self._world, self._estimates[-1]
        world.step(self._motor_torque(None if self.stopped else command))
        self._estimates.append(last + self.sensor.filter_share * (world.wrench - last))

    def sense(self) -> Array:
        """The wrench that the sensor reports now: by the robot, in tool axes. An overload stops the robot."""
        if not self.stopped and self._is_overloaded():
            self.stop()
        elapsed = self._world.time - self._scene_start
        wrench: Array = clip(self._estimates[0], self._range) + self.bias + WRENCH_NOISE * self._rng.standard_normal(6)
        if self.settings.drift:
            wrench += self._drift * min(max(elapsed / DRIFT_SPAN, 0), 1)
        if any(self.sensor.precision):
            wrench += self._wander * math.sin(self._wander_phase + math.tau * elapsed / WANDER_PERIOD)
        return self.sensor_faults.spoil(wrench, self.bias, self._world.time)

    def stop(self) -> None:
        """A reflex or a protective stop: the robot holds still, with whatever force it has."""
        self.stopped = True

    @abstractmethod
    def _motor_torque(self, command: Array | None) -> Array: ...

    @abstractmethod
    def _is_overloaded(self) -> bool: ...


class Fr3(Machine):
    """It takes joint torques in Nm. Franka publishes no range or error for its estimate of the wrench."""

    sensor = SensorModel(delay_steps=4, filter_share=0.2, range=(np.inf, np.inf), bias=(1.5, 0.15), precision=(0, 0))

    def __init__(self, world: World, profile: Profile) -> None:
        super().__init__(world, profile)
        self.wrench_thresholds, self.torque_thresholds = map(np.array, collision_thresholds(profile.limits))
        self.torque = np.zeros(len(world.angles))
        self._hold()

    def stop(self) -> None:
        super().stop()
        self._hold()

    def joint_loads(self, wrench: Array) -> Array:
        """The joint torques that go with a wrench in tool axes."""
        return np.asarray(self._world.jacobian.T @ poses.turn_wrench(self._world.pose[3:], wrench))

    def _hold(self) -> None:
        self._controlled, self.servo = False, Servo(self._world, *FR3_SERVO, self.torque)

    def _motor_torque(self, command: Array | None) -> Array:
        if command is None:
            if self._controlled:
                self._hold()
            self.torque = self.servo.torque()
        else:
            self._controlled, self.torque = True, clip(command, FR3_MAX_TORQUES_NM)
        return self.torque

    def _is_overloaded(self) -> bool:
        """The thresholds hold on each axis and each joint, and only under an outside controller."""
        estimate = self._estimates[0]
        if not self._controlled or poses.length(estimate) < LIGHT_LOAD:
            return False
        over_wrench = (np.abs(estimate) > self.wrench_thresholds).any()
        return bool(over_wrench or (np.abs(self.joint_loads(estimate)) > self.torque_thresholds).any())


class Ur5e(Machine):
    """It takes joint positions in rad. The sensor's range, accuracy and precision are those of its data sheet."""

    sensor = SensorModel(
        delay_steps=2,
        filter_share=0.5,
        range=(50.0, 10.0),
        bias=(4.0 / math.sqrt(3), 0.3 / math.sqrt(3)),
        precision=(3.5, 0.2),
    )

    def __init__(self, world: World, profile: Profile) -> None:
        super().__init__(world, profile)
        self.servo = Servo(world, *UR_SERVO)
        self._stop_force = profile.limits.stop_force()
        self._offset, self._sensed = UR_OFFSET, np.zeros(6)
        # After a protective stop in contact, the force that is left does not stop it again.
        self._force_at_stop = 0.0

    def zero_sensor(self) -> None:
        self._offset = self._sensed

    def reported_wrench(self, sensed: Array) -> Array:
        """A sensed wrench as the robot reports it: on the robot, and with an offset until it is zeroed."""
        self._sensed = sensed
        reported: Array = self._offset - sensed
        return reported

    def _motor_torque(self, command: Array | None) -> Array:
        return self.servo.torque(0.0 if command is None else (command - self._world.angles) / UR_LOOKAHEAD_S)

    def sense(self) -> Array:
        force = poses.length(self._world.wrench[:3])
        self._force_at_stop = max(force, self._force_at_stop) if self.stopped else min(force, self._force_at_stop)
        return super().sense()

    def _is_overloaded(self) -> bool:
        """The safety system works from the motors' currents, so the sensor's range does not bind it."""
        return poses.length(self._world.wrench[:3]) > max(self._stop_force, 1.1 * self._force_at_stop)


def clip(values: Array, bound: Array | float) -> Array:
    """Between -bound and bound, in a third of `numpy.clip`'s time."""
    return np.asarray(np.minimum(np.maximum(values, -bound), bound))


def _direction(rng: np.random.Generator) -> Array:
    heading: Array = rng.standard_normal(3)
    return heading / poses.length(heading)

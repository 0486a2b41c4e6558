"""What franka_ros2 and realsense2_camera would publish about the simulated world."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from vt_bridge_ros.core import rotations
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.core.units import Array, nanoseconds
from vt_bridge_ros.sim import fr3
from vt_bridge_ros.sim.world import ARM, CAMERAS, PHYSICS_STEP, World
from vt_bridge_ros.wire import drivers
from vt_bridge_ros.wire.topics import IMAGE, JOINTS, POSE, WRENCH, Delivery, Topic

# These do not come from the profile: a profile that disagrees with the drivers must fail here, as on the robot.
_STATE = "/franka_robot_state_broadcaster"
POSE_TOPIC = Topic(f"{_STATE}/current_pose", POSE, Delivery.BEST_EFFORT)
WRENCH_TOPIC = Topic(f"{_STATE}/external_wrench_in_stiffness_frame", WRENCH, Delivery.BEST_EFFORT)
JOINTS_TOPIC = Topic(f"{_STATE}/measured_joint_states", JOINTS, Delivery.BEST_EFFORT)
TORQUES_TOPIC = Topic(f"{_STATE}/external_joint_torques", JOINTS, Delivery.BEST_EFFORT)
FINGERS_TOPIC = Topic("/franka_gripper/joint_states", JOINTS, Delivery.RELIABLE)
IMAGE_TOPICS = {name: Topic(f"/camera/{name}/color/image_raw", IMAGE, Delivery.LATCHED) for name in CAMERAS}
TARGET_TOPIC = Topic("/target_pose", POSE, Delivery.RELIABLE)
PUBLISHED = (POSE_TOPIC, WRENCH_TOPIC, JOINTS_TOPIC, TORQUES_TOPIC, FINGERS_TOPIC, *IMAGE_TOPICS.values())
BASE_FRAME, TOOL_FRAME = "base", "fr3_hand_tcp"

FAULTS = ("none", "wrench_silent", "wrench_nan", "wrench_zero", "pose_silent")

# The estimator's lag, noise and bias are not published. These are our assumptions.
WRENCH_DELAY = nanoseconds(0.004)
WRENCH_SMOOTHING = 0.2
WRENCH_NOISE = np.repeat([0.15, 0.015], 3)
WRENCH_BIAS = np.repeat([1.5, 0.15], 3)
IMAGE_LAG = nanoseconds(0.03)
FINGERS_PERIOD = nanoseconds(1 / 15)

type Message = tuple[Topic, bytes]


class FrankaDrivers:
    def __init__(self, world: World, profile: Profile, image_rate: float) -> None:
        self.fault = "none"
        self._world = world
        self._substeps = nanoseconds(1 / profile.state_rate) // PHYSICS_STEP
        self._image_period = nanoseconds(1 / image_rate)
        self._estimates = deque([np.zeros(6)], maxlen=1 + WRENCH_DELAY // PHYSICS_STEP)
        self._images: deque[tuple[int, Message]] = deque()
        self.reseed(np.random.default_rng(0))

    def reseed(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._bias = rng.uniform(-WRENCH_BIAS, WRENCH_BIAS)

    def inject(self, fault: str) -> None:
        if fault not in FAULTS:
            raise UserError(f"no fault {fault!r}; choose from {', '.join(FAULTS)}")
        self.fault = fault

    def advance(self) -> list[Message]:
        """Run the physics for one state period, and return what is published at its end."""
        for _ in range(self._substeps):
            self._world.step()
            last = self._estimates[-1]
            self._estimates.append(last + WRENCH_SMOOTHING * (self._world.wrench - last))
        return [*self._state(), *self._fingers(), *self._cameras()]

    def _state(self) -> Iterator[Message]:
        world, now = self._world, self._world.time
        wrench = self._estimates[0] + self._bias + WRENCH_NOISE * self._rng.standard_normal(6)
        if self.fault != "pose_silent":
            yield POSE_TOPIC, drivers.write_pose(now, BASE_FRAME, world.pose)
        if self.fault != "wrench_silent":
            yield WRENCH_TOPIC, drivers.write_wrench(now, TOOL_FRAME, self._spoil(wrench))
        measured = (world.data.qpos[ARM], world.data.qvel[ARM], world.data.qfrc_applied[ARM])
        yield JOINTS_TOPIC, drivers.write_joints(now, fr3.JOINT_NAMES, *measured)
        in_base = np.concatenate([rotations.rotate(world.pose[3:], part) for part in (wrench[:3], wrench[3:])])
        torques = world.jacobian[:, ARM].T @ in_base
        yield TORQUES_TOPIC, drivers.write_joints(now, fr3.JOINT_NAMES, np.zeros(7), np.zeros(7), torques)

    def _spoil(self, wrench: Array) -> Array:
        if self.fault == "wrench_nan":
            return np.full(6, np.nan)
        return np.zeros(6) if self.fault == "wrench_zero" else wrench

    def _fingers(self) -> Iterator[Message]:
        if self._is_due(FINGERS_PERIOD):
            halves, zeros = np.full(2, self._world.width / 2), np.zeros(2)
            yield FINGERS_TOPIC, drivers.write_joints(self._world.time, fr3.FINGER_NAMES, halves, zeros, zeros)

    def _cameras(self) -> Iterator[Message]:
        now = self._world.time
        if self._is_due(self._image_period):
            for name, topic in IMAGE_TOPICS.items():
                raw = drivers.write_image(now, f"{name}_color_optical_frame", self._world.render(name))
                self._images.append((now + IMAGE_LAG, (topic, raw)))
        while self._images and self._images[0][0] <= now:
            yield self._images.popleft()[1]

    def _is_due(self, period: int) -> bool:
        return self._world.time % period < self._substeps * PHYSICS_STEP

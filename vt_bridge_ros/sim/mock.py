"""What the mock robots share: a lagging, noisy wrench, a slow gripper, RealSense cameras, and faults.

Topics, frames and signs never come from the profile: one that disagrees with the drivers must fail
here, as it would on the robot.
"""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from vt_bridge_ros.core.commands import SCENE_SETTLING
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.gripper import Goals
from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.core.units import Array, nanoseconds
from vt_bridge_ros.sim.arms import Arm
from vt_bridge_ros.sim.world import CAMERAS, PHYSICS_STEP, World
from vt_bridge_ros.wire import drivers, images
from vt_bridge_ros.wire.topics import IMAGE, Delivery, Topic

IMAGE_TOPICS = {name: Topic(f"/camera/{name}/color/image_raw", IMAGE, Delivery.LATCHED) for name in CAMERAS}
STREAM_FAULTS = ("wrench_silent", "wrench_nan", "wrench_zero", "pose_silent", "operator_silent")
FAULTS = ("none", *STREAM_FAULTS, "clock_step", "robot_stop", "robot_restart")
CLOCK_STEP = nanoseconds(-10.0)

# No manufacturer publishes these. They are our assumptions.
WRENCH_NOISE = np.repeat([0.15, 0.015], 3)
WRENCH_BIAS = np.repeat([1.5, 0.15], 3)
DRIFT_SPAN = nanoseconds(5.0)
IMAGE_LAG = nanoseconds(0.03)
FINGERS_PERIOD = nanoseconds(1 / 15)

type Message = tuple[Topic, bytes]


class MockRobot(ABC):
    arm: Arm
    published: tuple[Topic, ...]
    # The topics that the controller listens to, the target's first.
    heard: dict[Topic, Callable[[bytes], None]]
    # The wrench's delay in physics steps, and the share of each step's change that its filter lets through.
    wrench_lag: tuple[int, float]

    def __init__(self, world: World, profile: Profile) -> None:
        assert profile.sim
        self.settings = profile.sim
        # Without filming, no image is rendered, and only the listener learns of each camera's exposures.
        self.filming = True
        self.on_exposure: Callable[[str, int], object] = lambda camera, stamp: None
        self.fault = "none"
        self.stopped = False
        # Whether a target was taken since this was last cleared, and how many publish targets.
        self.accepted, self.publishers = False, 1
        self.clock_offset = 0
        self.goals = Goals()
        self._world = world
        self._substeps = nanoseconds(1 / profile.state_rate) // PHYSICS_STEP
        self._image_period = nanoseconds(1 / profile.sim.image_rate)
        delay = self.wrench_lag[0] + nanoseconds(profile.sim.wrench_delay) // PHYSICS_STEP
        self._estimates = deque([np.zeros(6)], maxlen=1 + delay)
        self._images: deque[tuple[int, Message]] = deque()
        self.reseed(np.random.default_rng(0))

    @property
    def now(self) -> int:
        return self._world.time + self.clock_offset

    def reseed(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self.bias = rng.uniform(-WRENCH_BIAS, WRENCH_BIAS)
        # From a generator of its own, so that a drift changes nothing else.
        heading = rng.spawn(1)[0].standard_normal(3)
        self._drift = np.append(self.settings.drift * heading / np.linalg.norm(heading), np.zeros(3))
        self._drifts_from = self._world.time + SCENE_SETTLING

    def inject(self, fault: str) -> None:
        if fault not in FAULTS:
            raise UserError(f"no fault {fault!r}; choose from {', '.join(FAULTS)}")
        if fault == "clock_step":
            if self.now < -2 * CLOCK_STEP:
                raise UserError("the clock is too near its start to go back again; wait, or restart the simulation")
            self.clock_offset += CLOCK_STEP
        elif fault == "robot_stop":
            self.stop()
        elif fault == "robot_restart":
            self.restart()
        else:
            self.fault = fault

    def advance(self) -> list[Message]:
        """Run the physics for one state period, and return what is published at its end."""
        world = self._world
        for _ in range(self._substeps):
            world.step(self._torque())
            last = self._estimates[-1]
            self._estimates.append(last + self.wrench_lag[1] * (world.wrench - last))
        if world.width == world.width_target and (goal := self.goals.next(world.width)):
            world.width_target = goal.width
        wrench = self._estimates[0] + self.bias + WRENCH_NOISE * self._rng.standard_normal(6)
        if self.settings.drift:
            wrench += self._drift * min(max((world.time - self._drifts_from) / DRIFT_SPAN, 0), 1)
        fingers = [self._fingers()] if self._is_due(FINGERS_PERIOD) else []
        return [*self._state(wrench), *fingers, *self._cameras()]

    @abstractmethod
    def stop(self) -> None:
        """A reflex or a protective stop: the robot holds still, and its controller is deactivated."""

    @abstractmethod
    def restart(self) -> None:
        """The controller is activated again, without a word to anybody."""

    def recover(self) -> None:
        """What the driver node does for `arm reset`."""
        self.restart()

    @abstractmethod
    def _torque(self) -> Array: ...

    @abstractmethod
    def _state(self, wrench: Array) -> Iterator[Message]:
        """`wrench` is the sensed one, by the robot and in tool axes."""

    @abstractmethod
    def _fingers(self) -> Message: ...

    def _pose_and_wrench(self, pose: tuple[Topic, str, Array], wrench: tuple[Topic, str, Array]) -> Iterator[Message]:
        if self.fault != "pose_silent":
            yield pose[0], drivers.write_pose(self.now, *pose[1:])
        if self.fault != "wrench_silent":
            spoilt = {"wrench_nan": np.nan, "wrench_zero": 0.0}.get(self.fault)
            yield (
                wrench[0],
                drivers.write_wrench(self.now, wrench[1], wrench[2] if spoilt is None else np.full(6, spoilt)),
            )

    def _cameras(self) -> Iterator[Message]:
        if self._is_due(self._image_period):
            for name, topic in IMAGE_TOPICS.items():
                self.on_exposure(name, self.now)
                if self.filming:
                    raw = images.write_image(self.now, f"{name}_color_optical_frame", self._world.render(name))
                    self._images.append((self._world.time + IMAGE_LAG, (topic, raw)))
        while self._images and self._images[0][0] <= self._world.time:
            yield self._images.popleft()[1]

    def _is_due(self, period: int) -> bool:
        return self._world.time % period < self._substeps * PHYSICS_STEP

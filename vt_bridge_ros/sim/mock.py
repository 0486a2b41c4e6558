"""What the mock drivers share: a slow gripper, RealSense cameras, and faults.

Topics, frames and signs never come from the profile: one that disagrees with the drivers must fail
here, as it would on the robot.
"""

from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.guard.inputs import LINK_LOST
from vt_bridge_ros.core.robot.gripper import Goals
from vt_bridge_ros.core.units import nanoseconds
from vt_bridge_ros.sim.machines import Machine
from vt_bridge_ros.sim.world import CAMERAS, PHYSICS_STEP, World
from vt_bridge_ros.wire import drivers, images
from vt_bridge_ros.wire.topics import IMAGE, Delivery, Topic

IMAGE_TOPICS = {name: Topic(f"/camera/{name}/color/image_raw", IMAGE, Delivery.LATCHED) for name in CAMERAS}
# The faults of a driver and a controller, which a rehearsal cannot have. The first three last until "none".
DRIVER_FAULTS = ("wrench_silent", "pose_silent", "controller_deaf", "controller_hears", "clock_step", "robot_restart")
CLOCK_STEP = nanoseconds(-10.0)
IMAGE_LAG = nanoseconds(0.03)
FINGERS_PERIOD = nanoseconds(1 / 15)

type Message = tuple[Topic, bytes]


class MockRobot(Machine):
    """A machine behind a model of its driver and controller."""

    known_faults = (*Machine.known_faults, *DRIVER_FAULTS)
    published: tuple[Topic, ...]
    # The topics that the controller listens to, the target's first.
    heard: dict[Topic, Callable[[bytes], None]]

    def __init__(self, world: World, profile: Profile) -> None:
        super().__init__(world, profile)
        # Without filming, no image is rendered, and only the listener learns of each camera's exposures.
        self.filming = True
        self.on_exposure: Callable[[str, int], object] = lambda camera, stamp: None
        self._last_sensed = np.zeros(6)
        # Whether a target was taken since this was last cleared, and how many publish targets.
        self.accepted, self.publishers = False, 1
        self.clock_offset = 0
        self.goals = Goals()
        self._substeps = nanoseconds(1 / profile.state_rate) // PHYSICS_STEP
        self._image_period = nanoseconds(1 / self.settings.image_rate)
        self._images: deque[tuple[int, Message]] = deque()

    @property
    def now(self) -> int:
        return self._world.time + self.clock_offset

    def inject(self, fault: str) -> None:
        if fault == "clock_step":
            if self.now < -2 * CLOCK_STEP:
                raise UserError("the clock is too near its start to go back again; wait, or restart the simulation")
            self.clock_offset += CLOCK_STEP
        elif fault == "robot_restart":
            self.restart()
        elif fault == "controller_hears":
            self.faults.discard("controller_deaf")
        else:
            super().inject(fault)

    def advance(self) -> list[Message]:
        """Run the physics for one state period, and return what is published at its end."""
        world = self._world
        for _ in range(self._substeps):
            self.step(self._command())
        if self.goals.busy and world.width == world.width_target:
            self.goals.finish()
        if goal := self.goals.next(world.width):
            world.width_target = goal.width
        sensed, rate = self.sense(), self.settings.wrench_rate
        if not rate or self._is_due(nanoseconds(1 / rate)):
            self._last_sensed = sensed
        fingers = self._fingers() if self._is_due(FINGERS_PERIOD) else []
        return [*self._state(self._last_sensed), *fingers, *self._cameras()]

    def restart(self) -> None:
        """The robot is recovered and its controller activated again, without a word to the guard."""
        if self.stopped and self.linked:
            self.stopped = False
            self._reactivate()

    def recover(self) -> None:
        """What the driver node does for `arm reset`."""
        if not self.linked:
            raise UserError(LINK_LOST)
        self.restart()

    @abstractmethod
    def _reactivate(self) -> None: ...

    @abstractmethod
    def _command(self) -> Array | None:
        """The controller's, for the next physics step."""

    @abstractmethod
    def _state(self, wrench: Array) -> Iterator[Message]:
        """`wrench` is the sensed one, by the robot and in tool axes."""

    @abstractmethod
    def _fingers(self) -> list[Message]: ...

    def _pose_and_wrench(self, pose: tuple[Topic, str, Array], wrench: tuple[Topic, str, Array]) -> Iterator[Message]:
        if "pose_silent" not in self.faults:
            yield pose[0], drivers.write_pose(self.now, *pose[1:])
        topic, frame, values = wrench
        if "wrench_silent" not in self.faults:
            yield topic, drivers.write_wrench(self.now, frame, self.sensor_faults.garble(values))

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

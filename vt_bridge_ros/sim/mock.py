"""What the mock drivers share: a slow gripper, RealSense cameras, and faults.

Topics, frames and signs never come from the profile: one that disagrees with the drivers must fail
here, as it would on the robot.
"""

from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.gripper import Goals
from vt_bridge_ros.core.guard.inputs import LINK_LOST
from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.core.units import Array, nanoseconds
from vt_bridge_ros.sim.machines import Machine, clip
from vt_bridge_ros.sim.world import CAMERAS, PHYSICS_STEP, World
from vt_bridge_ros.wire import drivers, images
from vt_bridge_ros.wire.topics import IMAGE, Delivery, Topic

IMAGE_TOPICS = {name: Topic(f"/camera/{name}/color/image_raw", IMAGE, Delivery.LATCHED) for name in CAMERAS}
WRENCH_FAULTS = ("wrench_silent", "wrench_nan", "wrench_zero", "wrench_frozen", "wrench_saturated", "wrench_flipped")
# These last until "none", and add up.
LASTING_FAULTS = (*WRENCH_FAULTS, "pose_silent", "operator_silent", "controller_deaf")
FAULTS = (
    "none",
    *LASTING_FAULTS,
    "controller_hears",
    "wrench_spike",
    "clock_step",
    "robot_stop",
    "robot_restart",
    "link_lost",
)
# The sizes of a spike, of which one is drawn.
SPIKES_N = (80.0, 200.0, 2000.0)
# A sensor saturates at the force of that moment, or else at this.
LOWEST_SATURATION_N = 8.0
CLOCK_STEP = nanoseconds(-10.0)
IMAGE_LAG = nanoseconds(0.03)
FINGERS_PERIOD = nanoseconds(1 / 15)

type Message = tuple[Topic, bytes]


class MockRobot(Machine):
    """A machine behind a model of its driver and controller."""

    published: tuple[Topic, ...]
    # The topics that the controller listens to, the target's first.
    heard: dict[Topic, Callable[[bytes], None]]

    def __init__(self, world: World, profile: Profile) -> None:
        super().__init__(world, profile)
        # Without filming, no image is rendered, and only the listener learns of each camera's exposures.
        self.filming = True
        self.on_exposure: Callable[[str, int], object] = lambda camera, stamp: None
        self.faults: set[str] = set()
        self._last_sensed, self._spike, self._saturation = np.zeros(6), np.zeros(6), 0.0
        # Neither driver reconnects once it has lost the robot.
        self.linked = True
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
        elif fault == "link_lost":
            self.linked = False
            self.stop()
        elif fault == "wrench_spike":
            heading = self._rng.standard_normal(3)
            self._spike[:3] = self._rng.choice(SPIKES_N) * heading / np.linalg.norm(heading)
        elif fault == "controller_hears":
            self.faults.discard("controller_deaf")
        elif fault == "none":
            self.faults.clear()
        else:
            if fault == "wrench_saturated":
                self._saturation = max(np.abs(self._last_sensed - self.bias)[:3].max(), LOWEST_SATURATION_N)
            self.faults.add(fault)

    def advance(self) -> list[Message]:
        """Run the physics for one state period, and return what is published at its end."""
        world = self._world
        for _ in range(self._substeps):
            self.step(self._command())
        if self.goals.busy and world.width == world.width_target:
            self.goals.finish()
        if goal := self.goals.next(world.width):
            world.width_target = goal.width
        wrench = self._spoil(self.sense())
        fingers = self._fingers() if self._is_due(FINGERS_PERIOD) else []
        return [*self._state(wrench), *fingers, *self._cameras()]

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

    def _spoil(self, sensed: Array) -> Array:
        """What a slow or faulty sensor makes of a reading."""
        rate = self.settings.wrench_rate
        if "wrench_frozen" in self.faults or (rate and not self._is_due(nanoseconds(1 / rate))):
            return self._last_sensed
        if "wrench_saturated" in self.faults:
            sensed[:3] = self.bias[:3] + clip((sensed - self.bias)[:3], self._saturation)
        if "wrench_flipped" in self.faults:
            sensed = 2 * self.bias - sensed
        self._last_sensed, self._spike = sensed + self._spike, np.zeros(6)
        return self._last_sensed

    def _pose_and_wrench(self, pose: tuple[Topic, str, Array], wrench: tuple[Topic, str, Array]) -> Iterator[Message]:
        if "pose_silent" not in self.faults:
            yield pose[0], drivers.write_pose(self.now, *pose[1:])
        topic, frame, values = wrench
        if "wrench_zero" in self.faults:
            values = np.zeros(6)
        if "wrench_nan" in self.faults:
            values = np.full(6, np.nan)
        if "wrench_silent" not in self.faults:
            yield topic, drivers.write_wrench(self.now, frame, values)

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

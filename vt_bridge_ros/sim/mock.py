"""What the mocks of both drivers share: a slow gripper, RealSense cameras, and faults.

Topics, frames and signs never come from the profile: one that disagrees with the drivers must fail
here, as it would on the robot.
"""

from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Iterator

from vt_bridge_ros.core import arrays
from vt_bridge_ros.core.arrays import Array, Pose, Wrench
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.guard.inputs import LINK_LOST
from vt_bridge_ros.core.robot.gripper import GoalFilter
from vt_bridge_ros.core.units import nanoseconds
from vt_bridge_ros.sim.machines import Machine
from vt_bridge_ros.sim.world import CAMERAS, PHYSICS_STEP_NS, World
from vt_bridge_ros.wire import drivers, images
from vt_bridge_ros.wire.topics import IMAGE, Delivery, Topic

IMAGE_TOPICS = {name: Topic(f"/camera/{name}/color/image_raw", IMAGE, Delivery.LATCHED) for name in CAMERAS}
# The faults of a driver and a controller, which a rehearsal cannot have. The first three last until "none".
DRIVER_FAULTS = ("wrench_silent", "pose_silent", "controller_deaf", "controller_hears", "clock_step", "robot_restart")
# What the fault "clock_step" adds to the clock.
CLOCK_STEP_NS = nanoseconds(-10.0)
# From an image's exposure to its publication.
IMAGE_DELAY_NS = nanoseconds(0.03)
GRIPPER_STATE_PERIOD_NS = nanoseconds(1 / 15)

# A topic, and a serialised message on it.
type Message = tuple[Topic, bytes]


class MockRobot(Machine):
    """A machine behind a model of its driver and controller. It takes and gives the real ones' serialised messages."""

    known_faults = (*Machine.known_faults, *DRIVER_FAULTS)
    published: tuple[Topic, ...]
    # The controller's subscriptions and their callbacks. The target's topic comes first.
    subscriptions: dict[Topic, Callable[[bytes], None]]

    def __init__(self, world: World, profile: Profile) -> None:
        super().__init__(world, profile)
        # Whether images are rendered and published. `on_exposure` is called either way.
        self.renders_images = True
        # It is given a camera's name and the stamp of each of its exposures.
        self.on_exposure: Callable[[str, int], object] = lambda camera, stamp: None
        # Whether the controller has accepted a target since this was last cleared.
        self.target_accepted = False
        # How many publishers the target's topic has.
        self.target_publisher_count = 1
        # The stamps' time minus the world's, in ns.
        self.clock_offset = 0
        self.gripper_goals = GoalFilter()
        self._latest_wrench = arrays.zeros(6)
        self._steps_per_period = nanoseconds(1 / profile.state_rate) // PHYSICS_STEP_NS
        self._image_period = nanoseconds(1 / self.settings.image_rate)
        # Images that are exposed but not yet published, each after the world's time at which it is due.
        self._pending_images: deque[tuple[int, Message]] = deque()

    @property
    def now(self) -> int:
        """The time that messages are stamped with, in ns."""
        return self._world.time + self.clock_offset

    def inject(self, fault: str) -> None:
        if fault == "clock_step":
            if self.now < -2 * CLOCK_STEP_NS:
                raise UserError("the clock is too near its start to go back again; wait, or restart the simulation")
            self.clock_offset += CLOCK_STEP_NS
        elif fault == "robot_restart":
            self.restart()
        elif fault == "controller_hears":
            self.faults.discard("controller_deaf")
        else:
            super().inject(fault)

    def advance(self) -> list[Message]:
        """Run the physics for one state period, and return what is published at its end."""
        for _ in range(self._steps_per_period):
            self.step(self._controller_command())
        self._update_gripper()
        wrench = self.measure_wrench()
        # The driver of a slower sensor repeats the latest wrench.
        sensor_rate = self.settings.wrench_rate
        if not sensor_rate or self._is_due(nanoseconds(1 / sensor_rate)):
            self._latest_wrench = wrench
        messages = list(self._state_messages(self._latest_wrench))
        if self._is_due(GRIPPER_STATE_PERIOD_NS):
            messages += self._gripper_messages()
        messages += self._image_messages()
        return messages

    def restart(self) -> None:
        """Recover a stopped robot and activate its controller again, without telling the guard."""
        if self.stopped and self.connected:
            self.stopped = False
            self._reactivate_controller()

    def recover(self) -> None:
        """Do what the driver node does for `arm reset`."""
        if not self.connected:
            raise UserError(LINK_LOST)
        self.restart()

    @abstractmethod
    def _reactivate_controller(self) -> None: ...

    @abstractmethod
    def _controller_command(self) -> Array | None:
        """Return the controller's command for the next physics step, or None while it is inactive."""

    @abstractmethod
    def _state_messages(self, wrench: Wrench) -> Iterator[Message]:
        """Yield the arm's state. `wrench` is the reading of what the robot exerts, in tool axes."""

    @abstractmethod
    def _gripper_messages(self) -> list[Message]: ...

    def _pose_message(self, topic: Topic, frame: str, pose: Pose) -> Iterator[Message]:
        """Yield the message for a pose, unless a fault silences it."""
        if "pose_silent" not in self.faults:
            yield topic, drivers.write_pose(self.now, frame, pose)

    def _wrench_message(self, topic: Topic, frame: str, wrench: Wrench) -> Iterator[Message]:
        """Yield the message for a wrench, unless a fault silences it."""
        if "wrench_silent" not in self.faults:
            yield topic, drivers.write_wrench(self.now, frame, self.sensor_faults.apply_to_report(wrench))

    def _image_messages(self) -> Iterator[Message]:
        """Expose the cameras if that is due, and yield the images whose delay has passed."""
        if self._is_due(self._image_period):
            for name, topic in IMAGE_TOPICS.items():
                self.on_exposure(name, self.now)
                if self.renders_images:
                    raw = images.write_image(self.now, f"{name}_color_optical_frame", self._world.render(name))
                    self._pending_images.append((self._world.time + IMAGE_DELAY_NS, (topic, raw)))
        while self._pending_images and self._pending_images[0][0] <= self._world.time:
            _, message = self._pending_images.popleft()
            yield message

    def _update_gripper(self) -> None:
        """Finish the gripper's goal once the fingers have arrived, and only then start the next."""
        world = self._world
        if self.gripper_goals.busy and world.width == world.width_target:
            self.gripper_goals.finish()
        if goal := self.gripper_goals.next_goal(world.width):
            world.width_target = goal.width

    def _is_due(self, period: int) -> bool:
        """Return whether a multiple of this period, in ns, fell within the state period that has just ended."""
        return self._world.time % period < self._steps_per_period * PHYSICS_STEP_NS

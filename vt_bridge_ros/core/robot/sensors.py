"""The one place where stamped streams become model inputs, for the live graph and for bags alike.

Every input is a function of the samples' stamps, never of when they arrived.
"""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from vt_bridge_ros.core.arrays import Array, Pixels
from vt_bridge_ros.core.config.profile import CARTESIAN, Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses, rotations
from vt_bridge_ros.core.geometry.rotation_forms import FORMS
from vt_bridge_ros.core.robot.spaces import space_of
from vt_bridge_ros.core.robot.streams import REWIND, Stream
from vt_bridge_ros.core.units import nanoseconds, seconds

VELOCITY_SPAN = nanoseconds(0.1)
TARE_SPAN = nanoseconds(0.2)
LIVE_HISTORY_S = 10
LIVE_IMAGES = 64
GRAVITY = np.array([0.0, 0.0, -9.81])


@dataclass(frozen=True)
class Observation:
    """What a backbone sees: no wrench and no clock.

    `configuration` is the pose or the joints. The other is empty unless the backbone's state holds it.
    `earlier` has those of the steps before, oldest first, for a backbone that takes a history.
    """

    configuration: Array
    pose: Array
    joints: Array
    velocity: Array
    gripper: float
    images: dict[str, Pixels]
    instruction: str
    earlier: tuple["Observation", ...] = ()


class Sensors:
    """The robot's streams. `wrench` and `torques` act on the robot, untared; `wrench` is in tool or base axes.

    `configuration` and `load` are the two of them that the action space uses.
    """

    def __init__(self, profile: Profile, *, live: bool) -> None:
        keep = LIVE_HISTORY_S * profile.state_rate if live else None
        self._profile = profile
        self._live = live
        self.pose = Stream(7, keep)
        self.wrench = Stream(6, keep)
        self.joints, self.torques = (Stream(len(profile.joint_names), keep) for _ in range(2))
        self.gripper = Stream(1, keep)
        self.space = space_of(profile)
        self._cartesian = profile.action_space == CARTESIAN
        self.configuration, self.load = (self.pose, self.wrench) if self._cartesian else (self.joints, self.torques)
        parts = profile.backbone.state_parts if profile.backbone else set()
        other, names = (self.joints, {"joints"}) if self._cartesian else (self.pose, {"position", *FORMS})
        self.observed = [self.configuration, *([other] if parts & names else [])]
        self.images: dict[str, list[tuple[int, ArrayLike]]] = {name: [] for name in profile.cameras}

    @property
    def complete_until(self) -> int:
        """The time up to which both configuration and load have arrived."""
        return min(self.configuration.newest, self.load.newest)

    def add_image(self, camera: str, stamp: int, image: ArrayLike) -> None:
        frames = self.images[camera]
        if self._live and frames and stamp < frames[-1][0] - REWIND:
            frames.clear()
        if not frames or stamp > frames[-1][0]:
            frames.append((stamp, image))
        if self._live:
            del frames[:-LIVE_IMAGES]

    def tared(self, wrench: Array, pose: Array, bias: Array) -> Array:
        """Wrenches without bias and payload, in base axes. Torque stays about the tool."""
        net = wrench - bias - self._weight(pose) if self._profile.wrench.payload else wrench - bias
        return net if self._profile.wrench.axes == "base" else poses.turn_wrench(pose[..., 3:], net)

    def tare(self, end: int) -> Array:
        """The bias: the mean wrench over the span before `end`, less the payload's weight."""
        return _mean_before(self.wrench, end) - self._weight(self.pose.at(end))

    def load_bias(self, start: int, wrench_bias: Array) -> Array:
        """The bias of the load in an episode that was tared at `start`."""
        return wrench_bias if self._cartesian else _mean_before(self.torques, start)

    def wrench_window(self, end: int, count: int, step: int, *, start: int, bias: Array) -> Array:
        """Equation 2: `count` tared wrenches in base axes, `step` apart, the last at `end`.

        Each is the mean over the step before it, which filters causally before decimating. Steps that
        end before the episode's `start` are zero, so that no episode feels the one before.
        """
        edges = end + step * np.arange(-count, 1)
        window = self.tared(self.wrench.means(np.maximum(edges, start)), self.pose.at(edges[1:]), bias)
        window[edges[1:] <= start] = 0
        return window

    def load_window(self, end: int, count: int, step: int, *, start: int, bias: Array) -> Array:
        """The corrector's input: that window, or the same of the joint torques."""
        if self._cartesian:
            return self.wrench_window(end, count, step, start=start, bias=bias)
        edges = end + step * np.arange(-count, 1)
        return (self.torques.means(np.maximum(edges, start)) - bias) * (edges[1:, None] > start)

    def load_at(self, time: int, bias: Array) -> Array:
        """One tared sample of that load, unfiltered."""
        load = self.load.at(time)
        return self.tared(load, self.pose.at(time), bias) if self._cartesian else load - bias

    def velocity(self, time: int, span: int = VELOCITY_SPAN) -> Array:
        """The tool's linear and angular velocity, averaged over the span before `time`."""
        return poses.difference(self.pose.at(time), self.pose.at(time - span)) / seconds(span)

    def gripper_width(self, time: int) -> float:
        return float(self.gripper.at(time)[0]) if len(self.gripper) else 0.0

    def observe(self, time: int, instruction: str, history: int = 0, start: int = 0) -> Observation:
        """As in lerobot's training, a history repeats the observation at the episode's `start`."""
        present, before = self.configuration.at(time), self.configuration.at(time - VELOCITY_SPAN)
        velocity = self.space.difference(present, before) / seconds(VELOCITY_SPAN)
        pose, joints = (each.at(time) if each in self.observed else np.empty(0) for each in (self.pose, self.joints))
        times = (max(time - steps * self._profile.policy.step, start) for steps in range(history, 0, -1))
        earlier = tuple(self.observe(each, instruction) for each in times)
        images = {camera: np.asarray(image) for camera, image in self.frames(time).items()}
        width = self.gripper_width(time)
        return Observation(present, pose, joints, velocity, width, images, instruction, earlier)

    def frames(self, time: int) -> dict[str, ArrayLike]:
        """The newest set whose stamps lie within `image_sync` of each other, if that is set."""
        policy = self._profile.policy
        # Images arrive late. Without the delay, a bag would offer frames that the live graph had not yet received.
        until = time - nanoseconds(policy.image_delay)
        while True:
            frames = {camera: self._frame(camera, until, time) for camera in self.images}
            stamps = [stamp for stamp, _ in frames.values()]
            if not (policy.image_sync and stamps) or max(stamps) - min(stamps) < nanoseconds(policy.image_sync):
                return {camera: image for camera, (_, image) in frames.items()}
            until = max(stamps) - 1

    def _weight(self, pose: Array) -> Array | float:
        """The payload's pull on the sensor, in the axes of the wrench."""
        if not (payload := self._profile.wrench.payload):
            return 0.0
        force = np.broadcast_to(payload.mass * GRAVITY, pose[..., :3].shape)
        lever = rotations.rotate(pose[..., 3:], np.array(payload.centre))
        weight = np.concatenate([force, np.cross(lever, force)], -1)
        return (
            weight
            if self._profile.wrench.axes == "base"
            else poses.turn_wrench(rotations.inverse(pose[..., 3:]), weight)
        )

    def _frame(self, camera: str, until: int, time: int) -> tuple[int, ArrayLike]:
        policy, frames = self._profile.policy, self.images[camera]
        index = bisect_right(frames, until, key=lambda frame: frame[0]) - 1
        if index < 0 or time - frames[index][0] > nanoseconds(policy.image_age):
            topic = self._profile.cameras[camera].topic
            match = " within policy.image_sync of the other cameras'" if policy.image_sync else ""
            raise UserError(f"no image on {topic}{match} for {policy.image_age} s; check the cameras and their clocks")
        return frames[index]


def _mean_before(stream: Stream, end: int) -> Array:
    mean: Array = stream.means(np.array([end - TARE_SPAN, end]))[0]
    return mean

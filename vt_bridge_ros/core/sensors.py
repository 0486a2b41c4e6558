"""The one place where stamped streams become model inputs, for the live graph and for bags alike.

Every input is a function of the samples' stamps, never of when they arrived.
"""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np

from vt_bridge_ros.core import poses, rotations
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.core.streams import Stream
from vt_bridge_ros.core.units import Array, Pixels, nanoseconds, seconds

VELOCITY_SPAN = nanoseconds(0.1)
TARE_SPAN = nanoseconds(0.2)
LIVE_HISTORY_S = 10
LIVE_IMAGES = 64


@dataclass(frozen=True)
class Observation:
    """What a backbone sees: no wrench and no clock."""

    pose: Array
    velocity: Array
    gripper: float
    images: dict[str, Pixels]
    instruction: str


class Sensors:
    """The robot's streams. `wrench` is the force on the robot, untared, in the sensor's own axes."""

    def __init__(self, profile: Profile, *, live: bool) -> None:
        keep = LIVE_HISTORY_S * profile.state_rate if live else None
        self._profile = profile
        self._live = live
        self.pose = Stream(7, keep)
        self.wrench = Stream(6, keep)
        self.gripper = Stream(1, keep)
        self.images: dict[str, list[tuple[int, Pixels]]] = {name: [] for name in profile.cameras}

    @property
    def complete_until(self) -> int:
        """The time up to which both pose and wrench have arrived."""
        return min(self.pose.newest, self.wrench.newest)

    def add_image(self, camera: str, stamp: int, image: Pixels) -> None:
        frames = self.images[camera]
        if not frames or stamp > frames[-1][0]:
            frames.append((stamp, image))
        if self._live:
            del frames[:-LIVE_IMAGES]

    def in_base(self, wrench: Array, pose: Array) -> Array:
        """Turn wrenches from the sensor's axes into base axes. Torque stays about the tool."""
        if self._profile.wrench.axes == "base":
            return wrench
        turn = pose[..., 3:]
        return np.concatenate([rotations.rotate(turn, wrench[..., :3]), rotations.rotate(turn, wrench[..., 3:])], -1)

    def tare(self, end: int) -> Array:
        """The bias: the mean wrench over the span before `end`."""
        bias: Array = self.wrench.means(np.array([end - TARE_SPAN, end]))[0]
        return bias

    def force_window(self, end: int, count: int, step: int, *, start: int, bias: Array) -> Array:
        """Equation 2: `count` tared wrenches in base axes, `step` apart, the last at `end`.

        Each is the mean over the step before it, which filters causally before decimating. Steps that
        end before the episode's `start` are zero, so that no episode feels the one before.
        """
        edges = end + step * np.arange(-count, 1)
        window = self.in_base(self.wrench.means(np.maximum(edges, start)) - bias, self.pose.at(edges[1:]))
        window[edges[1:] <= start] = 0
        return window

    def velocity(self, time: int, span: int = VELOCITY_SPAN) -> Array:
        """Linear and angular velocity, averaged over the span before `time`."""
        return poses.difference(self.pose.at(time), self.pose.at(time - span)) / seconds(span)

    def gripper_width(self, time: int) -> float:
        return float(self.gripper.at(time)[0]) if len(self.gripper) else 0.0

    def observe(self, time: int, instruction: str) -> Observation:
        images = {camera: self._image(camera, time) for camera in self.images}
        return Observation(self.pose.at(time), self.velocity(time), self.gripper_width(time), images, instruction)

    def _image(self, camera: str, time: int) -> Pixels:
        # Images arrive late. Without the delay, a bag would offer frames that the live graph had not yet received.
        policy, frames = self._profile.policy, self.images[camera]
        index = bisect_right(frames, time - nanoseconds(policy.image_delay), key=lambda frame: frame[0]) - 1
        if index < 0 or time - frames[index][0] > nanoseconds(policy.image_age):
            topic = self._profile.cameras[camera].topic
            raise UserError(f"no image on {topic} for {policy.image_age} s; check the camera and its clock")
        return frames[index][1]

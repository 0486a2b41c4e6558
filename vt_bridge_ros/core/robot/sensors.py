"""The one place where stamped streams become model inputs, for the live graph and for bags alike.

Every input is a function of the samples' stamps, never of when they arrived, so a model sees the same in training as
in deployment. Times are in nanoseconds.
"""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from vt_bridge_ros.core.arrays import Array, Configuration, JointAngles, Load, Pixels, Pose, Twist, Wrench, zeros
from vt_bridge_ros.core.config.profile import CARTESIAN, Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses, rotations
from vt_bridge_ros.core.geometry.rotation_forms import FORMS
from vt_bridge_ros.core.robot.spaces import space_of
from vt_bridge_ros.core.robot.streams import CLOCK_REWIND_NS, Stream
from vt_bridge_ros.core.units import nanoseconds, seconds

# A velocity is a finite difference over this time.
VELOCITY_SPAN_NS = nanoseconds(0.1)
# A tare averages the sensor over this time.
TARE_SPAN_NS = nanoseconds(0.2)
# Live sensors keep this much of each stream, and this many images of each camera.
LIVE_HISTORY_S = 10
LIVE_IMAGE_COUNT = 64
# In base axes, whose z points up.
GRAVITY_M_S2 = np.array([0.0, 0.0, -9.81])


@dataclass(frozen=True)
class Observation:
    """What a backbone sees at one time. It holds no wrench and no clock."""

    # Equal to `pose` in Cartesian space, and to `joints` in joint space.
    configuration: Configuration
    # The one of these two that is not the configuration is empty, unless the backbone's declared state needs it.
    pose: Pose
    joints: JointAngles
    # A twist in base axes, or joint velocities.
    velocity: Array
    # The measured width, in m.
    gripper: float
    # By camera name.
    images: dict[str, Pixels]
    instruction: str
    # The observations of the preceding policy steps, oldest first, for a backbone that takes a history.
    earlier: tuple["Observation", ...] = ()


class Sensors:
    """The buffered measurements of a robot, and the model inputs that are computed from them.

    `live` sensors keep only their recent samples. Others keep a whole recording.
    """

    def __init__(self, profile: Profile, *, live: bool) -> None:
        self._profile = profile
        self._live = live
        self._cartesian = profile.action_space == CARTESIAN
        self.space = space_of(profile)

        keep = LIVE_HISTORY_S * profile.state_rate if live else None
        # The tool's pose in the base frame.
        self.pose = Stream(7, keep)
        # The untared wrench on the robot, about the tool. It is in base axes if wrench.axes says so, else in tool axes.
        self.wrench = Stream(6, keep)
        self.joints = Stream(len(profile.joint_names), keep)
        # The untared external joint torques on the robot.
        self.torques = Stream(len(profile.joint_names), keep)
        # The gripper's width, in m.
        self.gripper = Stream(1, keep)
        # For each camera, its (stamp, image) pairs in order.
        self.images: dict[str, list[tuple[int, ArrayLike]]] = {name: [] for name in profile.cameras}

        # The two of these streams that the action space works with.
        self.configuration = self.pose if self._cartesian else self.joints
        self.load = self.wrench if self._cartesian else self.torques

        # The streams of the arm's position that an observation needs.
        self.observed = [self.configuration]
        state_parts = profile.backbone.state_parts if profile.backbone else set()
        if self._cartesian and "joints" in state_parts:
            self.observed.append(self.joints)
        if not self._cartesian and state_parts & {"position", *FORMS}:
            self.observed.append(self.pose)

    @property
    def complete_until(self) -> int:
        """The time up to which both configuration and load have arrived."""
        return min(self.configuration.newest_stamp, self.load.newest_stamp)

    def add_image(self, camera: str, stamp: int, image: ArrayLike) -> None:
        """Add an image, unless it is no newer than that camera's last."""
        frames = self.images[camera]
        if self._live and frames and stamp < frames[-1][0] - CLOCK_REWIND_NS:
            # The clock has jumped back.
            frames.clear()
        if not frames or stamp > frames[-1][0]:
            frames.append((stamp, image))
        if self._live:
            del frames[:-LIVE_IMAGE_COUNT]

    def tared(self, wrench: Wrench, pose: Pose, bias: Wrench) -> Wrench:
        """Return measured wrenches without the bias and the payload's weight, in base axes and about the tool.

        `wrench` and `bias` are in the axes of the `wrench` stream. `wrench` and `pose` may be tables.
        """
        net = wrench - bias
        if self._profile.wrench.payload:
            net = net - self._payload_wrench(pose)
        if self._profile.wrench.axes == "base":
            return net
        return poses.rotate_wrench(pose[..., 3:], net)

    def tare(self, end: int) -> Wrench:
        """Return the sensor's bias: the mean wrench over the tare's span before `end`, less the payload's weight."""
        return _mean_over_tare_span(self.wrench, end) - self._payload_wrench(self.pose.at(end))

    def load_bias(self, start: int, wrench_bias: Wrench) -> Load:
        """Return the bias of the load in an episode whose wrench was tared at `start`, with result `wrench_bias`."""
        return wrench_bias if self._cartesian else _mean_over_tare_span(self.torques, start)

    def wrench_window(self, end: int, count: int, step: int, *, start: int, bias: Wrench) -> Wrench:
        """Return `count` rows of tared wrench in base axes, `step` apart, the last at `end` (the paper's equation 2).

        Each row is the mean over the step before it, which is a causal filter against aliasing. Rows that end by the
        episode's `start` are zero, so that no episode sees the forces of the one before.
        """
        edges = end + step * np.arange(-count, 1)
        window = self.tared(self.wrench.means(np.maximum(edges, start)), self.pose.at(edges[1:]), bias)
        window[edges[1:] <= start] = 0
        return window

    def load_window(self, end: int, count: int, step: int, *, start: int, bias: Load) -> Load:
        """Return a corrector's input: `count` rows of tared load, `step` apart, the last at `end`.

        Rows are wrenches in base axes, or joint torques. Each is the mean over the step before it, and is zero if
        that step ends by the episode's `start`.
        """
        if self._cartesian:
            return self.wrench_window(end, count, step, start=start, bias=bias)
        edges = end + step * np.arange(-count, 1)
        in_episode = edges[1:, None] > start
        return (self.torques.means(np.maximum(edges, start)) - bias) * in_episode

    def load_at(self, time: int, bias: Load) -> Load:
        """Return the newest tared load at `time`, unfiltered: a wrench in base axes, or joint torques."""
        load = self.load.at(time)
        return self.tared(load, self.pose.at(time), bias) if self._cartesian else load - bias

    def velocity(self, time: int, span: int = VELOCITY_SPAN_NS) -> Twist:
        """Return the tool's twist in base axes, averaged over the `span` before `time`."""
        return poses.difference(self.pose.at(time), self.pose.at(time - span)) / seconds(span)

    def gripper_width(self, time: int) -> float:
        """Return the measured width in m, or zero if no gripper has reported one."""
        return float(self.gripper.at(time)[0]) if len(self.gripper) else 0.0

    def observe(self, time: int, instruction: str, history: int = 0, start: int = 0) -> Observation:
        """Return the backbone's observation at `time`, with those of the `history` policy steps before it.

        As in lerobot's training, a history that reaches back past the episode's `start` repeats the observation there.
        """
        configuration = self.configuration.at(time)
        displacement = self.space.difference(configuration, self.configuration.at(time - VELOCITY_SPAN_NS))
        earlier = tuple(
            self.observe(max(time - steps_back * self._profile.policy.step, start), instruction)
            for steps_back in range(history, 0, -1)
        )
        return Observation(
            configuration=configuration,
            pose=self.pose.at(time) if self.pose in self.observed else zeros(0),
            joints=self.joints.at(time) if self.joints in self.observed else zeros(0),
            velocity=displacement / seconds(VELOCITY_SPAN_NS),
            gripper=self.gripper_width(time),
            images={camera: np.asarray(image) for camera, image in self.frames(time).items()},
            instruction=instruction,
            earlier=earlier,
        )

    def frames(self, time: int) -> dict[str, ArrayLike]:
        """Return each camera's image for an observation at `time`, or raise a `UserError` if one is too old.

        These are the newest images that are at least policy.image_delay old and, if policy.image_sync is set, whose
        stamps lie that close together.
        """
        policy = self._profile.policy
        # Images arrive late. Without the delay, a bag would offer frames that the live graph had not yet received.
        latest = time - nanoseconds(policy.image_delay)
        while True:
            frames = {camera: self._newest_frame(camera, latest, time) for camera in self.images}
            stamps = [stamp for stamp, _ in frames.values()]
            if not policy.image_sync or not stamps or max(stamps) - min(stamps) < nanoseconds(policy.image_sync):
                return {camera: image for camera, (_, image) in frames.items()}
            # Try again without the newest image.
            latest = max(stamps) - 1

    def _newest_frame(self, camera: str, latest: int, time: int) -> tuple[int, ArrayLike]:
        """Return a camera's newest (stamp, image) up to `latest`, unless that is too old to use at `time`."""
        policy = self._profile.policy
        frames = self.images[camera]
        index = bisect_right(frames, latest, key=lambda frame: frame[0]) - 1
        if index < 0 or time - frames[index][0] > nanoseconds(policy.image_age):
            topic = self._profile.cameras[camera].topic
            sync = " within policy.image_sync of the other cameras'" if policy.image_sync else ""
            raise UserError(f"no image on {topic}{sync} for {policy.image_age} s; check the cameras and their clocks")
        return frames[index]

    def _payload_wrench(self, pose: Pose) -> Wrench | float:
        """Return the wrench of the payload's weight about the tool, in the axes of the `wrench` stream."""
        payload = self._profile.wrench.payload
        if not payload:
            return 0.0
        force = np.broadcast_to(payload.mass * GRAVITY_M_S2, pose[..., :3].shape)
        lever = rotations.rotate(pose[..., 3:], np.array(payload.centre))
        in_base_axes = np.concatenate([force, np.cross(lever, force)], -1)
        if self._profile.wrench.axes == "base":
            return in_base_axes
        return poses.rotate_wrench(rotations.inverse(pose[..., 3:]), in_base_axes)


def _mean_over_tare_span(stream: Stream, end: int) -> Array:
    mean: Array = stream.means(np.array([end - TARE_SPAN_NS, end]))[0]
    return mean

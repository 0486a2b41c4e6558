"""An episode read from a bag: the same streams that the live nodes keep, and the commands that were sent."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from vt_bridge_ros.core.arrays import Array, Load, Stamps, Wrench
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.robot.sensors import TARE_SPAN_NS, VELOCITY_SPAN_NS, Sensors
from vt_bridge_ros.core.robot.stamps import overlaps_any, runs
from vt_bridge_ros.core.robot.streams import Stream
from vt_bridge_ros.core.units import nanoseconds, seconds
from vt_bridge_ros.data.labels import MAX_EPISODE_LENGTH_S, Labels
from vt_bridge_ros.data.loading import roles
from vt_bridge_ros.data.loading.capture import Capture, ImageTrack, read_capture
from vt_bridge_ros.data.loading.guard_episodes import GuardEpisode, guard_episodes
from vt_bridge_ros.data.loading.imported import as_recorded
from vt_bridge_ros.data.loading.signals import Signal, read_signals, topic_names
from vt_bridge_ros.data.loading.spool import Spool
from vt_bridge_ros.data.provenance import Poses
from vt_bridge_ros.wire.handlers import resized

# Nothing is learnt from an episode, or a part of one between gaps, that is shorter than this.
MIN_SEGMENT_S = 0.5


@dataclass(frozen=True)
class Episode:
    """One recorded demonstration or rollout, as `read_episode` returns it.

    All times are integer nanoseconds on the clock of the messages' stamps, and all values are in SI units. A pose is
    x y z qx qy qz qw of the tool in the base frame. A wrench is fx fy fz tx ty tz acting on the robot, with the torque
    about the tool. A configuration is a pose or, if the profile's action space is `joint`, the joint angles.

    Each stream keeps its own rate. It has `stamps` of shape (N,) and `values` of shape (N, columns), and its
    `at(times)` gives the newest sample at each time. To get all streams at the policy's rate:

        times = episode.frame_times(profile)                      # (T,)
        measured = episode.sensors.pose.at(times)                 # (T, 7)
        desired = episode.desired.at(times)                       # (T, 7)
        wrenches = episode.wrenches(times, profile.policy.step)   # (T, 6), tared, in base axes
        images = episode.sensors.observe(int(times[0]), "").images   # (height, width, 3) RGB, by camera
    """

    # The bag that it was read from.
    path: Path
    # Its instruction, outcome, method and so on.
    labels: Labels
    # The measured streams: `pose`, `wrench`, `gripper` and `images`, and `joints` and `torques` if the profile uses
    # them. `sensors.wrench` is untared, and in the axes that the profile's wrench.axes names.
    sensors: Sensors
    # The configurations that the controller was given as targets.
    desired: Stream
    # The commanded gripper widths in m, in one column. Empty if the bag has none.
    desired_gripper: Stream
    # When the motion starts and ends. The streams may reach further, and hold the retreat after the end.
    start: int
    end: int
    # The end of the interval over which the bias was measured. It equals `start` if the guard measured it.
    tare_end: int
    # (6,): the sensor's reading out of contact, less any payload's weight, in the axes of `sensors.wrench`.
    bias: Wrench
    # The stamps of the wrenches that were NaN or exactly zero. Those are not in the stream.
    invalid_wrench_stamps: Stamps
    # (N, 2): the start and end of each time in which a stream is missing or frozen. The checks of
    # `vt-bridge inspect` fill this in. `read_episode` does not run them, and leaves it empty.
    gaps: Stamps = field(default_factory=lambda: np.empty((0, 2), np.int64))

    def frame_times(self, profile: Profile) -> Stamps:
        """Return the times of the policy's frames, one policy step apart, of shape (T,).

        They begin once every camera has an image, and leave one step before the end for the last frame's action.
        """
        policy = profile.policy
        delay = nanoseconds(policy.image_delay)
        first_image_times = [frames[0][0] + delay for frames in self.sensors.images.values() if frames]
        times = np.arange(self.start, self.end - policy.step + 1, policy.step)
        return times[times >= max(first_image_times, default=self.start)]

    def segments(self, profile: Profile) -> list[Stamps]:
        """Split the frame times into runs of half a second or more, whose observations and actions touch no gap."""
        times = self.frame_times(profile)
        clear = ~overlaps_any(self.gaps, times - VELOCITY_SPAN_NS, times + profile.policy.step)
        min_frames = MIN_SEGMENT_S * profile.policy.rate
        return [times[first:after] for first, after in runs(clear) if after - first >= min_frames]

    @property
    def wrench_gaps(self) -> Stamps:
        """The start and end of each time in which the wrench is not known, (N, 2): the gaps, and invalid samples."""
        return np.concatenate([self.gaps, self.invalid_wrench_stamps[:, None] + [-1, 1]])

    def wrenches(self, times: Stamps, step: int) -> Wrench:
        """Return the tared wrenches in base axes, (T, 6), at T times that must be `step` nanoseconds apart.

        Each is the mean over the step before its time. Those at or before `start` are zero.
        """
        return self.sensors.wrench_window(int(times[-1]), len(times), step, start=self.start, bias=self.bias)

    def loads(self, times: Stamps, step: int) -> Load:
        """Return what a corrector takes as input, at T times that must be `step` nanoseconds apart.

        That is `wrenches` or, in joint space, the tared joint torques in Nm, (T, joints), averaged in the same way.
        """
        bias = self.sensors.load_bias(self.tare_end, self.bias)
        return self.sensors.load_window(int(times[-1]), len(times), step, start=self.start, bias=bias)

    def forces(self, times: Stamps, step: int) -> Array:
        """Return the magnitude of the force in `wrenches`, in N, (T,).

        It is zero at a time if the wrench is not known in the step before it or the step after it.
        """
        unknown = overlaps_any(self.wrench_gaps, times - step, times + step)
        return np.where(unknown, 0.0, np.linalg.norm(self.wrenches(times, step)[:, :3], axis=1))

    @property
    def peak_force(self) -> float:
        """The largest tared force in N, among all unfiltered samples from `start` on, the retreat included."""
        wrench = self.sensors.wrench
        after_start = wrench.stamps >= self.start
        poses = self.sensors.pose.at(wrench.stamps[after_start])
        forces = self.sensors.tared(wrench.values[after_start], poses, self.bias)[:, :3]
        return float(np.linalg.norm(forces, axis=1).max(initial=0))

    def configurations(self, which: Poses) -> Stream:
        """Return the stream of the "desired" configurations, or of the "executed" ones, which are the measured."""
        return self.desired if which == Poses.DESIRED else self.sensors.configuration

    def gripper_command(self, time: int) -> float:
        """Return the commanded gripper width in m. Without commands it is the measured one, and without that, 0."""
        if len(self.desired_gripper):
            return float(self.desired_gripper.at(time)[0])
        return self.sensors.gripper_width(time)


def read_episode(bag: str | Path, profile: Profile, *, images: bool = True) -> Episode:
    """Read one episode from a ROS 2 bag, which is a folder or a single .mcap or .db3 file. No ROS is needed.

        profile = load_profile("fr3_demo")
        episode = read_episode("episodes/episode_0001", profile, images=False)
        print(episode.labels.instruction, episode.peak_force)

    The profile names the topics and the conventions of the robot that was recorded. Images are resized to its
    policy.image_size and kept in a temporary file. With `images=False` the cameras are skipped, which is quicker, and
    the bag needs none.

    Samples with invalid stamps or values are dropped. The start, the end and the wrench's bias are the guard's if the
    bag holds its status. Otherwise the episode starts once all streams have begun, and is tared from its first 0.2 s.
    Whether it is fit to learn from is not checked; `vt-bridge inspect` does that.

    Raises UserError if the bag is missing or unreadable, is another robot's, lacks a stream that the profile names
    (the desired poses included), holds several episodes, or lasts over 30 minutes.
    """
    bag = Path(bag)
    if not bag.exists():
        raise UserError(f"{bag} does not exist; give a bag")
    capture = read_episode_capture(bag, profile, images=images)
    profile = as_recorded(profile, capture.labels)
    require_robot(capture.labels, profile)
    signals, missing = read_signals(capture, profile, images=images)
    if missing:
        raise UserError(missing[0].text)
    return assemble_episode(capture, signals, profile)


def read_episode_capture(bag: Path, profile: Profile, *, images: bool) -> Capture:
    """Read the topics that make an episode. Images are resized for the policy, and kept on disk."""
    names = topic_names(profile, images=images)
    if not images:
        return read_capture(bag, names)
    spool = Spool()
    return read_capture(bag, names, lambda image: spool.put(resized(image, profile)))


def require_robot(labels: Labels, profile: Profile) -> None:
    """Raise an error if a bag's labels name another robot than the profile's."""
    if labels.robot not in ("", profile.robot):
        raise UserError(f"it was recorded on {labels.robot!r}, not {profile.robot!r}; give that robot's --profile")


def assemble_episode(capture: Capture, signals: dict[str, Signal], profile: Profile) -> Episode:
    """Make an episode of signals, which must hold the pose, the wrench, and in joint space the joints and torques."""
    sensors = Sensors(profile, live=False)
    desired = Stream(len(sensors.space.columns))
    desired_gripper = Stream(1)
    streams = {
        roles.POSE: sensors.pose,
        roles.WRENCH: sensors.wrench,
        roles.JOINTS: sensors.joints,
        roles.TORQUES: sensors.torques,
        roles.GRIPPER: sensors.gripper,
        roles.DESIRED: desired,
        roles.DESIRED_GRIPPER: desired_gripper,
    }
    for role, stream in streams.items():
        if signal := signals.get(role):
            stream.fill(signal.stamps, signal.values)
    _fill_images(sensors, signals)

    labels = capture.labels
    measured = (sensors.pose, sensors.wrench, sensors.load, *sensors.observed)
    end = max(stream.newest_stamp for stream in measured)
    if guarded := _own_guard_episode(capture):
        status = guarded.first_status
        start = max(status.start, int(sensors.pose.stamps[0]))
        end = min(end, guarded.end or end)
        tare_end = start
        bias = status.bias
        if not labels.episode:
            instruction = labels.instruction or status.instruction
            changes = {"method": status.method, "instruction": instruction, "trip": guarded.trip}
            labels = labels.model_copy(update=changes)
    else:
        start = int(max(stream.stamps[0] for stream in (*measured, desired) if len(stream)))
        tare_end = start + TARE_SPAN_NS
        bias = sensors.tare(tare_end)
    if seconds(end - start) > MAX_EPISODE_LENGTH_S:
        raise UserError(
            f"its stamps span more than {MAX_EPISODE_LENGTH_S} s; check its clocks, or use `vt-bridge episode cut`"
        )
    invalid = signals[roles.WRENCH].invalid_stamps
    return Episode(
        capture.path, labels, sensors, desired, desired_gripper, start, end, tare_end, bias, invalid[invalid >= start]
    )


def _fill_images(sensors: Sensors, signals: dict[str, Signal]) -> None:
    for camera, frames in sensors.images.items():
        signal = signals.get(roles.camera(camera))
        if signal and isinstance(signal.track, ImageTrack):
            for stamp, row in zip(signal.stamps.tolist(), signal.rows, strict=True):
                image = signal.track.images[row]
                # A signal holds only the images that could be read.
                assert image is not None
                frames.append((stamp, image))


def _own_guard_episode(capture: Capture) -> GuardEpisode | None:
    """Return what the guard reported of the episode that the labels name or, if they name none, of the only one."""
    episodes = guard_episodes(capture)
    if capture.labels.episode:
        return episodes.get(capture.labels.episode)
    if len(episodes) > 1:
        raise UserError(f"it holds {len(episodes)} episodes; part them with `vt-bridge episode cut`")
    return next(iter(episodes.values()), None)

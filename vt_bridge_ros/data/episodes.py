"""An episode read from a bag: the same streams that the live nodes keep, and the commands that were sent."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from vt_bridge_ros.core.arrays import Array, Stamps
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.messages import GuardStatus, State
from vt_bridge_ros.core.robot.sensors import TARE_SPAN, VELOCITY_SPAN, Sensors
from vt_bridge_ros.core.robot.stamps import crosses, runs
from vt_bridge_ros.core.robot.streams import Stream
from vt_bridge_ros.core.units import nanoseconds, seconds
from vt_bridge_ros.data.labels import MAX_LENGTH_S, Labels
from vt_bridge_ros.data.loading import signals as roles
from vt_bridge_ros.data.loading.capture import Capture, Events, Pictures, read_capture
from vt_bridge_ros.data.loading.imported import as_recorded
from vt_bridge_ros.data.loading.signals import Signal
from vt_bridge_ros.data.loading.spool import Spool
from vt_bridge_ros.data.provenance import Poses
from vt_bridge_ros.wire import messages, samples
from vt_bridge_ros.wire.handlers import resized
from vt_bridge_ros.wire.topics import STATUS


@dataclass(frozen=True)
class Episode:
    """`start` and `end` bound the motion. `tared` ends the span that was at rest: `start`, if the guard tared.

    `blind` holds the stamps of wrenches that were NaN or exactly zero. They are not in the stream.
    `gaps` has a row of beginning and end for each time in which a stream is missing or frozen.
    """

    path: Path
    labels: Labels
    sensors: Sensors
    desired: Stream
    desired_gripper: Stream
    start: int
    end: int
    tared: int
    bias: Array
    blind: Stamps
    gaps: Stamps = field(default_factory=lambda: np.empty((0, 2), np.int64))

    def frame_times(self, profile: Profile) -> Stamps:
        """Times one policy step apart, each with an observation, and with a step left for its action."""
        policy = profile.policy
        firsts = [frames[0][0] + nanoseconds(policy.image_delay) for frames in self.sensors.images.values() if frames]
        times = np.arange(self.start, self.end - policy.step + 1, policy.step)
        return times[times >= max(firsts, default=self.start)]

    def stretches(self, profile: Profile) -> list[Stamps]:
        """Those times in runs of half a second or more, whose observations and actions touch no gap."""
        times = self.frame_times(profile)
        clear = ~crosses(self.gaps, times - VELOCITY_SPAN, times + profile.policy.step)
        return [times[first:after] for first, after in runs(clear) if after - first >= profile.policy.rate / 2]

    @property
    def unfelt(self) -> Stamps:
        """The gaps, and the moments without a wrench."""
        return np.concatenate([self.gaps, self.blind[:, None] + [-1, 1]])

    def forces(self, times: Stamps, step: int) -> Array:
        """The size of the force in the step before each time, and zero where that or the next step is not known."""
        known = ~crosses(self.unfelt, times - step, times + step)
        return np.asarray(np.linalg.norm(self.wrenches(times, step)[:, :3], axis=1) * known)

    def wrenches(self, times: Stamps, step: int) -> Array:
        """Filtered, tared wrenches in base axes at evenly spaced times."""
        return self.sensors.wrench_window(int(times[-1]), len(times), step, start=self.start, bias=self.bias)

    def loads(self, times: Stamps, step: int) -> Array:
        """The same of the action space's load."""
        bias = self.sensors.load_bias(self.tared, self.bias)
        return self.sensors.load_window(int(times[-1]), len(times), step, start=self.start, bias=bias)

    @property
    def peak_force(self) -> float:
        """From every sample, the retreat included."""
        wrench, pose = self.sensors.wrench, self.sensors.pose
        after = wrench.stamps >= self.start
        forces = self.sensors.tared(wrench.values[after], pose.at(wrench.stamps[after]), self.bias)[:, :3]
        return float(np.linalg.norm(forces, axis=1).max(initial=0))

    def configurations(self, which: Poses) -> Stream:
        return self.desired if which == Poses.DESIRED else self.sensors.configuration

    def gripper_command(self, time: int) -> float:
        return (
            float(self.desired_gripper.at(time)[0]) if len(self.desired_gripper) else self.sensors.gripper_width(time)
        )


def read_episode(bag: Path, profile: Profile, *, images: bool = True) -> Episode:
    """One that has all its streams, whatever their state. `demonstrations` gives only those fit to learn from."""
    capture = capture_for(bag, profile, images=images)
    profile = as_recorded(profile, capture.labels)
    require_robot(capture.labels, profile)
    signals, lacks = roles.read_signals(capture, profile, images=images)
    if lacks:
        raise UserError(lacks[0].text)
    return assemble(capture, signals, profile)


def capture_for(bag: Path, profile: Profile, *, images: bool) -> Capture:
    spool = Spool() if images else None
    names = roles.topic_names(profile, images=images)
    return read_capture(bag, names, (lambda image: spool.put(resized(image, profile))) if spool else None)


def require_robot(labels: Labels, profile: Profile) -> None:
    if labels.robot not in ("", profile.robot):
        raise UserError(f"it was recorded on {labels.robot!r}, not {profile.robot!r}; give that robot's --profile")


def followed(capture: Capture) -> dict[str, list[tuple[int, GuardStatus]]]:
    """For each episode that the guard followed in this bag, its statuses with their stamps."""
    found: dict[str, list[tuple[int, GuardStatus]]] = {}
    for raw in track.messages if isinstance(track := capture.tracks.get(STATUS.name), Events) else ():
        status = messages.read_status(raw)
        if status.state == State.FOLLOWING or status.episode in found:
            found.setdefault(status.episode, []).append((samples.read_stamp(raw), status))
    return found


def ending(statuses: list[tuple[int, GuardStatus]]) -> tuple[int | None, str]:
    """When the guard stopped following, and why, if it tripped."""
    return next(((time, each.reason) for time, each in statuses if each.state != State.FOLLOWING), (None, ""))


def assemble(capture: Capture, signals: dict[str, Signal], profile: Profile) -> Episode:
    """Of signals that hold the pose and the action space's configuration and load."""
    sensors, labels = Sensors(profile, live=False), capture.labels
    desired, gripper = Stream(len(sensors.space.columns)), Stream(1)
    streams = {roles.DESIRED: desired, roles.DESIRED_GRIPPER: gripper}
    for name in (roles.POSES, roles.WRENCHES, roles.JOINTS, roles.TORQUES, roles.GRIPPER):
        streams[name] = getattr(sensors, name)
    for name in streams.keys() & signals.keys():
        streams[name].fill(signals[name].stamps, signals[name].values)
    for camera, frames in sensors.images.items():
        if (signal := signals.get(roles.camera_role(camera))) and isinstance(track := signal.track, Pictures):
            pictures = (each for row in signal.rows if (each := track.pictures[row]) is not None)
            frames += zip(signal.stamps.tolist(), pictures, strict=True)

    measured = (sensors.pose, sensors.wrench, sensors.load, *sensors.observed)
    start = int(max(stream.stamps[0] for stream in (*measured, desired) if len(stream)))
    end, tared = max(stream.newest for stream in measured), start + TARE_SPAN
    bias, episodes = sensors.tare(tared), followed(capture)
    if not labels.episode and len(episodes) > 1:
        raise UserError(f"it holds {len(episodes)} episodes; part them with `vt-bridge episode cut`")
    if own := episodes.get(labels.episode or next(iter(episodes), "")):
        first, (ended, trip) = own[0][1], ending(own)
        start = tared = max(first.start, int(sensors.pose.stamps[0]))
        bias, end = first.bias, min(end, ended or end)
        if not labels.episode:
            instruction = labels.instruction or first.instruction
            labels = labels.model_copy(update={"method": first.method, "instruction": instruction, "trip": trip})
    if seconds(end - start) > MAX_LENGTH_S:
        raise UserError(f"its stamps span more than {MAX_LENGTH_S} s; check its clocks, or use `vt-bridge episode cut`")
    blind = signals[roles.WRENCHES].invalid
    return Episode(capture.path, labels, sensors, desired, gripper, start, end, tared, bias, blind[blind >= start])

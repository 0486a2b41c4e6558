"""An episode read from a bag: the same streams that the live nodes keep, and the commands that were sent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vt_bridge_ros.core import poses
from vt_bridge_ros.core.commands import TELEOP, GuardStatus, State
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.core.sensors import TARE_SPAN, Sensors
from vt_bridge_ros.core.streams import Stream
from vt_bridge_ros.core.units import Array, Stamps, nanoseconds, seconds
from vt_bridge_ros.data.bags import replay
from vt_bridge_ros.data.labels import Labels, Outcome, read_labels
from vt_bridge_ros.data.provenance import Poses
from vt_bridge_ros.data.spool import Spool
from vt_bridge_ros.system.progress import progress, say
from vt_bridge_ros.wire import cdr, drivers, messages
from vt_bridge_ros.wire.handlers import Handler, image_handlers, state_handlers
from vt_bridge_ros.wire.topics import GRIPPER_TARGET, STATUS, RobotTopics, Topic

MAX_GAP_S = 0.1
# Times wrench.contact_force: well above what friction and damping take.
FIRM_CONTACT = 4
MAX_LENGTH_S = 1800


@dataclass(frozen=True)
class Episode:
    """`start` and `end` bound the motion. `tared` ends the span that was at rest: `start`, if the guard tared.

    `blind` holds the stamps of wrenches that were NaN or exactly zero. They are not in the stream.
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

    def frame_times(self, profile: Profile) -> Stamps:
        """Times one policy step apart, each with an observation, and with a step left for its action."""
        policy = profile.policy
        firsts = [frames[0][0] + nanoseconds(policy.image_delay) for frames in self.sensors.images.values() if frames]
        times = np.arange(self.start, self.end - policy.step + 1, policy.step)
        return times[times >= max(firsts, default=self.start)]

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

    def instruction(self, fallback: str) -> str:
        if not (self.labels.instruction or fallback):
            raise UserError(f"{self.path} holds no instruction; give one with --instruction")
        return self.labels.instruction or fallback

    def gripper_command(self, time: int) -> float:
        return (
            float(self.desired_gripper.at(time)[0]) if len(self.desired_gripper) else self.sensors.gripper_width(time)
        )


def read_episode(bag: Path, profile: Profile, *, images: bool = True, labels: Labels | None = None) -> Episode:
    """Give `labels` if they have been read already: metadata is slow to parse."""
    labels, topics = labels or read_labels(bag), RobotTopics(profile)
    if labels.robot not in ("", profile.robot):
        raise UserError(f"it was recorded on {labels.robot!r}, not {profile.robot!r}; give that robot's --profile")
    sensors = Sensors(profile, live=False)
    desired, gripper = Stream(len(sensors.space.columns)), Stream(1)
    statuses: list[tuple[int, GuardStatus]] = []
    blind: list[int] = []

    def take_wrench(raw: bytes, received: int) -> None:
        stamp, wrench = drivers.read_wrench(raw, received, profile)
        if wrench.any() and np.isfinite(wrench).all():
            sensors.wrench.append(stamp, wrench)
        else:
            blind.append(stamp)

    required = state_handlers(sensors, profile, [sensors.pose, sensors.load, *sensors.observed])
    required |= image_handlers(sensors, profile, Spool().put) if images else {}
    required[topics.wrench] = take_wrench
    required[topics.target] = lambda raw, received: desired.append(*drivers.read_target(raw, received, profile))
    optional: dict[Topic, Handler] = {
        GRIPPER_TARGET: lambda raw, received: gripper.append(*drivers.read_width(raw, received)),
        STATUS: lambda raw, _: statuses.append((cdr.read_stamp(STATUS.kind, raw), messages.read_status(raw))),
    }
    seen = replay(bag, required | optional)
    if missing := [topic.name for topic in required if topic not in seen]:
        raise UserError(f"it has no messages on {', '.join(missing)}; check the profile's topics")
    streams = (sensors.pose, sensors.wrench, sensors.load, *sensors.observed)
    if not all(map(len, streams)):
        raise UserError("it has no valid wrench, or none of the arm's joints; check the profile's topics")

    start = int(max(stream.stamps[0] for stream in (*streams, desired)))
    end, tared = max(stream.newest for stream in streams), start + TARE_SPAN
    bias = sensors.tare(tared)
    if own := [(time, status) for time, status in statuses if status.episode and status.episode == labels.episode]:
        start = tared = own[0][1].start
        bias = own[0][1].bias
        end = min([end, *(time for time, status in own if status.state != State.FOLLOWING)])
    if seconds(end - start) > MAX_LENGTH_S:
        raise UserError(f"its stamps span more than {MAX_LENGTH_S} s; record one bag per episode, on one clock")
    return Episode(bag, labels, sensors, desired, gripper, start, end, tared, bias, np.array(blind, dtype=np.int64))


def demonstrations(bags: Sequence[Path], profile: Profile, description: str) -> Iterator[Episode]:
    """The bags that are fit to learn from, one at a time. Each other one is named, with the reason."""
    for bag in progress(bags, description):
        try:
            labels = read_labels(bag)
            _check_labels(labels)
            episode = read_episode(bag, profile, labels=labels)
            _check_streams(episode, profile)
        except UserError as error:
            say(f"left out {bag}: {error}")
        else:
            yield episode


def _check_labels(labels: Labels) -> None:
    if labels.method not in ("", TELEOP):
        raise UserError(f"it is a rollout of {labels.method}, not a demonstration")
    if labels.trip:
        raise UserError(f"the guard tripped ({labels.trip})")
    if labels.outcome not in (Outcome.STRICT, Outcome.UNMARKED):
        raise UserError(f"its outcome is {labels.outcome}; `vt-bridge episode mark` changes that")


def _check_streams(episode: Episode, profile: Profile) -> None:
    sensors, times = episode.sensors, episode.frame_times(profile)
    if len(times) < profile.policy.rate / 2:
        raise UserError("its streams overlap for less than half a second; check the clocks, or record it again")
    for name, stamps in (
        ("pose", sensors.pose.stamps),
        ("wrench", np.union1d(sensors.wrench.stamps, episode.blind)),
        *(
            (name, each.stamps)
            for name, each in (("joints", sensors.joints), ("torques", sensors.torques))
            if len(each)
        ),
    ):
        inside = stamps[(stamps > episode.start) & (stamps < episode.end)]
        if (gap := seconds(np.diff([episode.start, *inside, episode.end]).max())) > MAX_GAP_S:
            raise UserError(f"its {name} has a gap of {gap:.2f} s; record it again")
    configurations = (episode.desired.values, sensors.configuration.values)
    if not (poses.are_valid(sensors.pose.values) and all(map(sensors.space.are_valid, configurations))):
        raise UserError("a pose holds NaN or a quaternion that is not of unit length; record it again")
    if not np.isfinite(sensors.load.values).all():
        raise UserError("its joint torques hold NaN; record it again")
    # The guard has checked its own tare against the sensor's zero.
    if episode.tared != episode.start and (force := poses.length(episode.bias[:3])) > profile.wrench.max_bias:
        raise UserError(f"it starts with {force:.1f} N on the tool; start out of contact, or raise wrench.max_bias")
    _check_sign(episode, times, profile)
    for time in times.tolist():
        sensors.observe(time, "")


def _check_sign(episode: Episode, times: Stamps, profile: Profile) -> None:
    """In contact, the controller's pull and the load on the robot balance, so they point in opposite directions."""
    space, step = episode.sensors.space, profile.policy.step
    firm = np.linalg.norm(episode.wrenches(times, step)[:, :3], axis=1) > FIRM_CONTACT * profile.wrench.contact_force
    pull = space.stiffness * space.difference(episode.desired.at(times), episode.sensors.configuration.at(times))
    load = episode.loads(times, step)
    if np.sum(pull[firm] * load[firm]) > 0.5 * np.linalg.norm(pull[firm]) * np.linalg.norm(load[firm]):
        raise UserError("its load points along the controller's pull; check wrench.sign with `vt-bridge doctor`")

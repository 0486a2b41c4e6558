"""A bag's topics in the roles that a profile gives them: converted, in order, and without unusable samples."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vt_bridge_ros.core.arrays import Array, Stamps
from vt_bridge_ros.core.config.profile import CARTESIAN, Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.robot import stamps as stamping
from vt_bridge_ros.core.robot.sensors import Sensors
from vt_bridge_ros.core.units import seconds
from vt_bridge_ros.data.loading import roles
from vt_bridge_ros.data.loading.capture import Capture, ImageTrack, SampleTrack, Track
from vt_bridge_ros.data.quality.problems import ALL_USES, NEEDS_DESIRED, NEEDS_IMAGES, NO_USE, Problem, Use, counted
from vt_bridge_ros.wire import drivers
from vt_bridge_ros.wire.topics import GRIPPER_TARGET, IMAGE, POSE, WRENCH, RobotTopics, Topic

# If a larger fraction of a signal's samples is unusable, the rest is not trusted either.
MAX_INVALID_FRACTION = 0.2
# How far a quaternion's squared length may be from 1.
QUATERNION_TOLERANCE = 0.02
# The quickest messages show a clock's offset without the delays on their way. They are at this percentile.
CLOCK_OFFSET_PERCENTILE = 90
# In a track with at least this many messages, a single one that contradicts the profile is just dropped.
MIN_MESSAGES_FOR_OUTLIER = 10

type Mask = NDArray[np.bool_]


class _Source(NamedTuple):
    """Where a role's samples come from, and which uses need them."""

    topic: Topic
    # Turns a table of messages into rows of numbers, or into None if they are another role's. A camera has none.
    convert: Callable[[Any, Profile], Array | None] | None
    needed_for: Use = ALL_USES


@dataclass(frozen=True)
class Signal:
    """The N valid samples of one role, in the order of their stamps. Times are in nanoseconds."""

    role: str
    track: Track
    # The uses that are impossible without this signal.
    needed_for: Use
    # (N,): each sample's index in the track.
    rows: Stamps
    stamps: Stamps
    # (N, columns), in SI units. A camera's values are its images' checksums.
    values: Array
    # The stamps of the samples that were dropped for their values.
    invalid_stamps: Stamps
    # How far the signal's clock is ahead of the recorder's.
    clock_offset: int
    problems: list[Problem] = field(default_factory=list)

    @property
    def is_camera(self) -> bool:
        return isinstance(self.track, ImageTrack)

    def __str__(self) -> str:
        return f"its {self.role} on {self.track.topic.name}"


def topic_names(profile: Profile, *, images: bool) -> set[str]:
    """Return the names of the topics that `read_signals` looks for."""
    return {name for source in _sources(profile, images=images).values() for name in _names_of(source.topic)}


def read_signals(capture: Capture, profile: Profile, *, images: bool) -> tuple[dict[str, Signal], list[Problem]]:
    """Return the signals by role, and a problem for each needed role that has no usable sample."""
    signals = {}
    missing = []
    for role, source in _sources(profile, images=images).items():
        try:
            signals[role] = _read_signal(capture, role, source, profile)
        except UserError as error:
            problem = Problem(str(error), source.needed_for)
            if source.needed_for and problem not in missing:
                missing.append(problem)
    return signals, missing


def _sources(profile: Profile, *, images: bool) -> dict[str, _Source]:
    """Return the source of each role that the profile uses."""
    topics = RobotTopics(profile)
    sensors = Sensors(profile, live=False)
    sources = {
        roles.POSE: _Source(topics.pose, drivers.pose_of),
        roles.WRENCH: _Source(topics.wrench, drivers.wrench_of),
    }
    if sensors.joints in sensors.observed:
        sources[roles.JOINTS] = _Source(topics.joints, drivers.joints_of)
    if topics.joint_torques and profile.action_space != CARTESIAN:
        sources[roles.TORQUES] = _Source(topics.joint_torques, drivers.torques_of)
    sources[roles.DESIRED] = _Source(topics.target, drivers.target_of, NEEDS_DESIRED)
    if topics.gripper:
        # Like the images, the gripper's width is an input of the backbone only.
        sources[roles.GRIPPER] = _Source(topics.gripper, drivers.gripper_of, NEEDS_IMAGES)
    sources[roles.DESIRED_GRIPPER] = _Source(GRIPPER_TARGET, drivers.width_of, NO_USE)
    if images:
        sources |= {roles.camera(name): _Source(topic, None, NEEDS_IMAGES) for name, topic in topics.cameras.items()}
    return sources


def _names_of(topic: Topic) -> list[str]:
    """Return the names under which a bag may hold a topic, the preferred one first."""
    return [topic.name, f"{topic.name}/compressed"] if topic.kind == IMAGE else [topic.name]


def _read_signal(capture: Capture, role: str, source: _Source, profile: Profile) -> Signal:
    track = _find_track(capture, role, source.topic)
    if source.convert is None:
        values = _image_checksums(track)
        in_role = np.ones(track.count, bool)
    else:
        values, in_role = _convert_samples(track, source.convert, profile)
    return _clean(role, track, source.needed_for, values, in_role)


def _find_track(capture: Capture, role: str, topic: Topic) -> Track:
    """Return the track of a role's topic, or raise an error that says why there is none."""
    for name in _names_of(topic):
        track = capture.tracks.get(name)
        if track and track.count:
            right_type = isinstance(track, ImageTrack) if topic.kind == IMAGE else track.topic.kind == topic.kind
            if not right_type:
                cause = f"{topic.name} holds {track.topic.kind}, not {topic.kind}"
                raise UserError(f"{cause}; correct the profile's topics")
            return track
    origin = capture.labels.imported
    if role == roles.DESIRED:
        cause = "its mapping names none" if origin else f"no messages on {topic.name}"
        raise UserError(f"it has no desired pose ({cause}), and a residual is the desired pose minus the plan")
    if origin:
        missing = role if origin.cameras else "cameras"
        raise UserError(f"it has no {missing}, which a backbone needs; `vt-bridge train --method dual-rate` needs none")
    others = [other.name for other in capture.topics if other.kind == topic.kind and other.name != topic.name]
    hint = f"; of its type the bag has {', '.join(others[:5])}" if others else ""
    raise UserError(f"it has no messages on {topic.name}; check the profile's topics{hint}")


def _image_checksums(track: Track) -> Array:
    """Return a column of the images' checksums, with NaN for an image that cannot be read."""
    assert isinstance(track, ImageTrack)
    readable = np.array([image is not None for image in track.images])
    if not readable.any():
        raise UserError(f"{track.topic.name}: {track.error}")
    return np.where(readable, track.checksums, np.nan)[:, None]


def _convert_samples(
    track: Track, convert: Callable[[Any, Profile], Array | None], profile: Profile
) -> tuple[Array, Mask]:
    """Return a row of numbers for each message, NaN if it is malformed, and a mask of those that are this role's.

    Not all are, since a gripper may share the arm's topic.
    """
    values = None
    in_role = np.ones(track.count, bool)
    tables = track.tables if isinstance(track, SampleTrack) else []
    for rows, message in tables:
        try:
            converted = convert(message, profile)
        except UserError as error:
            # A single message without its frame, such as a placeholder, is no mistake in the profile.
            if len(rows) > 1 or track.count < MIN_MESSAGES_FOR_OUTLIER:
                raise UserError(f"{track.topic.name}: {error}") from None
            continue
        if converted is None:
            in_role[rows] = False
            continue
        if values is None:
            values = np.full((track.count, converted.shape[1]), np.nan)
        values[rows] = converted
    if values is None:
        raise UserError(f"{track.topic.name} has no valid message of the arm's; check the profile's topics")
    return values, in_role


def _clean(role: str, track: Track, needed_for: Use, values: Array, in_role: Mask) -> Signal:
    """Make a signal of the samples whose stamps and values are valid, with a problem for each kind that is dropped."""
    repair = stamping.repair(track.stamps[in_role], track.received[in_role])
    rows = np.flatnonzero(in_role)[repair.rows]
    stamps = repair.stamps
    values = values[rows]
    faults = _value_faults(values, track.topic.kind)
    valid = ~np.logical_or.reduce(list(faults.values()))
    offset = int(np.percentile(stamps - track.received[rows], CLOCK_OFFSET_PERCENTILE)) if len(rows) else 0
    signal = Signal(role, track, needed_for, rows[valid], stamps[valid], values[valid], stamps[~valid], offset)
    if not valid.any():
        commonest = max(faults, key=lambda fault: faults[fault].sum())
        raise UserError(f"{signal} has only samples {commonest}; check its source")
    if not needed_for:
        return signal
    problems = list(_stamp_problems(signal, repair, int(in_role.sum())))
    for fault, faulty in faults.items():
        if count := int(faulty.sum()):
            first_s = seconds(stamps[faulty][0] - stamps[0])
            text = f"{signal} has {counted(count, 'sample')} {fault}, from {first_s:.2f} s"
            # Franka's wrench is zero near a singularity, and may be so for long.
            if count > MAX_INVALID_FRACTION * len(rows) and track.topic.kind != WRENCH:
                problems.append(Problem(f"{text}; check its source", needed_for))
            else:
                problems.append(Problem(f"{text}; dropped"))
    return replace(signal, problems=problems)


def _value_faults(values: Array, kind: str) -> dict[str, Mask]:
    """Return the samples that have each fault, by words that describe the fault after "samples"."""
    faults = {"with NaN, or malformed": ~np.isfinite(values).all(1)}
    if kind == WRENCH:
        faults["of exactly zero, which no sensor gives"] = ~values.any(1)
    elif kind == POSE:
        quaternions = values[:, 3:]
        zero = ~quaternions.any(1)
        with np.errstate(over="ignore"):
            wrong_length = abs(np.square(quaternions).sum(1) - 1) >= QUATERNION_TOLERANCE
        faults["of zeros, as a placeholder is"] = zero
        faults["whose quaternion is not of unit length"] = ~zero & wrong_length
    return faults


def _stamp_problems(signal: Signal, repair: stamping.Repair, count: int) -> Iterator[Problem]:
    """Describe what had to be repaired in the stamps of `count` messages."""
    if repair.rewound_ns > stamping.GAP_THRESHOLD_NS:
        text = f"the stamps of {signal} go back by {seconds(repair.rewound_ns):.2f} s, as when a clock is stepped"
        yield Problem(f"{text}; let the time service slew it, and record again", signal.needed_for)
    elif repair.backward:
        yield Problem(f"{signal} has {counted(repair.backward, 'backward stamp')}; dropped")
    if repair.zero:
        remedy = "the times of arrival are used" if repair.zero > count / 2 else "dropped"
        yield Problem(f"{signal} has {counted(repair.zero, 'zero stamp')}; {remedy}")
    if repair.outliers:
        yield Problem(f"{signal} has {counted(repair.outliers, 'stamp')} far from its neighbours'; dropped")
    # Up to one repeated stamp in a hundred is not worth a remark.
    if repair.repeated > count / 100:
        yield Problem(f"{signal} has {counted(repair.repeated, 'repeated stamp')}; dropped")

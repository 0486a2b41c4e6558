"""A bag's topics in the roles that a profile gives them: converted, in order, and without unusable samples."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vt_bridge_ros.core.arrays import Array, Stamps
from vt_bridge_ros.core.config.profile import CARTESIAN, Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.robot import stamps as stamping
from vt_bridge_ros.core.robot.sensors import Sensors
from vt_bridge_ros.core.units import seconds
from vt_bridge_ros.data.loading.capture import Capture, Pictures, Samples, Track
from vt_bridge_ros.data.quality.problems import EVERYTHING, NEEDS_DESIRED, NEEDS_IMAGES, Problem, Use, counted
from vt_bridge_ros.wire import drivers
from vt_bridge_ros.wire.topics import GRIPPER_TARGET, IMAGE, POSE, WRENCH, RobotTopics, Topic

POSES, WRENCHES, JOINTS, TORQUES = "pose", "wrench", "joints", "torques"
GRIPPER, DESIRED, DESIRED_GRIPPER = "gripper", "desired pose", "gripper command"
# What cannot be done without each. All other streams are needed for everything.
_NEEDED = {GRIPPER: NEEDS_IMAGES, DESIRED: NEEDS_DESIRED, DESIRED_GRIPPER: Use(0)}
# With more samples than this share unusable, the rest is in doubt too.
MOST_INVALID = 0.2
type Convert = Callable[[Any, Profile], Array | None]


@dataclass(frozen=True)
class Signal:
    """`rows` are the samples' places in the `track`, and `invalid` the stamps of those dropped for their values.

    `lead` is how far its clock is ahead of the recorder's. A camera's values are its images' checksums.
    """

    name: str
    track: Track
    needed: Use
    rows: Stamps
    stamps: Stamps
    values: Array
    invalid: Stamps
    lead: int
    problems: list[Problem] = field(default_factory=list)

    def __str__(self) -> str:
        return f"its {self.name} on {self.track.topic.name}"


def camera_role(name: str) -> str:
    return f"{name} camera"


def topic_names(profile: Profile, *, images: bool) -> set[str]:
    names = {topic.name for topic, _ in _roles(profile).values()}
    return names | {name for camera in profile.cameras.values() if images for name in _camera_names(camera.topic)}


def read_signals(capture: Capture, profile: Profile, *, images: bool) -> tuple[dict[str, Signal], list[Problem]]:
    """A role that has no usable sample has no signal, and a problem that says why."""
    roles: dict[str, tuple[Topic, Convert | None]] = {**_roles(profile)}
    if images:
        roles |= {camera_role(name): (topic, None) for name, topic in RobotTopics(profile).cameras.items()}
    signals, lacks = {}, []
    for name, (topic, convert) in roles.items():
        needed = NEEDS_IMAGES if topic.kind == IMAGE else _NEEDED.get(name, EVERYTHING)
        try:
            track = _track(capture, name, topic)
            values, own = _checksums(track) if convert is None else _values(track, convert, profile)
            signals[name] = _cleaned(name, track, needed, values, own)
        except UserError as error:
            lacks += [Problem(str(error), needed)] if needed else []
    return signals, list(dict.fromkeys(lacks))


def _roles(profile: Profile) -> dict[str, tuple[Topic, Convert]]:
    topics, sensors = RobotTopics(profile), Sensors(profile, live=False)
    roles: dict[str, tuple[Topic | None, Convert]] = {
        POSES: (topics.pose, drivers.pose_of),
        WRENCHES: (topics.wrench, drivers.wrench_of),
        JOINTS: (topics.joints if sensors.joints in sensors.observed else None, drivers.joints_of),
        TORQUES: (None if profile.action_space == CARTESIAN else topics.joint_torques, drivers.torques_of),
        DESIRED: (topics.target, drivers.target_of),
        GRIPPER: (topics.gripper, drivers.gripper_of),
        DESIRED_GRIPPER: (GRIPPER_TARGET, drivers.width_of),
    }
    return {name: (topic, convert) for name, (topic, convert) in roles.items() if topic}


def _camera_names(topic: str) -> tuple[str, str]:
    return topic, f"{topic}/compressed"


def _track(capture: Capture, role: str, topic: Topic) -> Track:
    names = _camera_names(topic.name) if topic.kind == IMAGE else [topic.name]
    found = [track for name in names if (track := capture.tracks.get(name)) and track.count]
    if found and (isinstance(found[0], Pictures) if topic.kind == IMAGE else found[0].topic.kind == topic.kind):
        return found[0]
    if found:
        raise UserError(f"{topic.name} holds {found[0].topic.kind}, not {topic.kind}; correct the profile's topics")
    if role == DESIRED:
        lack = "its mapping names none" if capture.labels.imported else f"no messages on {topic.name}"
        raise UserError(f"it has no desired pose ({lack}), and a residual is the desired pose minus the plan")
    if capture.labels.imported:
        lack = f"no {role}" if capture.labels.imported.cameras else "no cameras"
        raise UserError(f"it has {lack}, which a backbone needs; `vt-bridge train --method dual-rate` needs none")
    others = [each.name for each in capture.topics if each.kind == topic.kind and each.name != topic.name]
    choice = f"; of its type the bag has {', '.join(others[:5])}" if others else ""
    raise UserError(f"it has no messages on {topic.name}; check the profile's topics{choice}")


def _checksums(track: Track) -> tuple[Array, NDArray[np.bool_]]:
    assert isinstance(track, Pictures)
    readable = np.array([each is not None for each in track.pictures])
    if not readable.any():
        raise UserError(f"{track.topic.name}: {track.error}")
    return np.where(readable, track.checksums, np.nan)[:, None], np.ones(track.count, bool)


def _values(track: Track, convert: Convert, profile: Profile) -> tuple[Array, NDArray[np.bool_]]:
    """NaN for a malformed message, and which messages are this role's: a gripper may share the arm's topic."""
    values, own = None, np.ones(track.count, bool)
    for rows, message in track.tables if isinstance(track, Samples) else ():
        try:
            converted = convert(message, profile)
        except UserError as error:
            # A single message without its frame, such as a placeholder, is no mistake in the profile.
            if len(rows) > 1 or track.count < 10:
                raise UserError(f"{track.topic.name}: {error}") from None
            continue
        if converted is None:
            own[rows] = False
            continue
        values = np.full((track.count, converted.shape[1]), np.nan) if values is None else values
        values[rows] = converted
    if values is None:
        raise UserError(f"{track.topic.name} has no valid message of the arm's; check the profile's topics")
    return values, own


def _cleaned(name: str, track: Track, needed: Use, values: Array, own: NDArray[np.bool_]) -> Signal:
    repair = stamping.repair(track.stamps[own], track.received[own])
    rows, stamps, kind = np.flatnonzero(own)[repair.rows], repair.stamps, track.topic.kind
    values = values[rows]
    faults = {"with NaN, or malformed": ~np.isfinite(values).all(1)}
    if kind in (POSE, WRENCH):
        zero = ~values[:, -4:].any(1) if kind == POSE else ~values.any(1)
        faults["of zeros, as a placeholder is" if kind == POSE else "of exactly zero, which no sensor gives"] = zero
    if kind == POSE:
        with np.errstate(over="ignore"):
            faults["whose quaternion is not of unit length"] = ~zero & (
                abs(np.square(values[:, 3:]).sum(1) - 1) >= 0.02
            )
    valid = ~np.logical_or.reduce(list(faults.values()))
    # The quickest messages show the clocks' offset, without the delays on their way.
    lead = int(np.percentile(stamps - track.received[rows], 90)) if len(rows) else 0
    signal = Signal(name, track, needed, rows[valid], stamps[valid], values[valid], stamps[~valid], lead)
    if not valid.any():
        reason = max(faults, key=lambda each: faults[each].sum())
        raise UserError(f"{signal} has only samples {reason}; check its source")
    problems = [*_stamp_problems(signal, repair, int(own.sum()))]
    for reason, faulty in faults.items():
        if count := int(faulty.sum()):
            first = seconds(stamps[faulty][0] - stamps[0])
            text = f"{signal} has {counted(count, 'sample')} {reason}, from {first:.2f} s"
            # Franka's wrench is zero near a singularity, and may be so for long.
            many = count > MOST_INVALID * len(rows) and kind != WRENCH
            problems.append(Problem(f"{text}; check its source", needed) if many else Problem(f"{text}; dropped"))
    return replace(signal, problems=problems) if needed else signal


def _stamp_problems(signal: Signal, repair: stamping.Repair, count: int) -> Iterator[Problem]:
    if repair.rewound > stamping.MAX_GAP:
        text = f"the stamps of {signal} go back by {seconds(repair.rewound):.2f} s, as when a clock is stepped"
        yield Problem(f"{text}; let the time service slew it, and record again", signal.needed)
    elif repair.backward:
        yield Problem(f"{signal} has {counted(repair.backward, 'backward stamp')}; dropped")
    if repair.zero:
        remedy = "the times of arrival are used" if repair.zero > count / 2 else "dropped"
        yield Problem(f"{signal} has {counted(repair.zero, 'zero stamp')}; {remedy}")
    if repair.wild:
        yield Problem(f"{signal} has {counted(repair.wild, 'stamp')} far from its neighbours'; dropped")
    if repair.repeated > count / 100:
        yield Problem(f"{signal} has {counted(repair.repeated, 'repeated stamp')}; dropped")

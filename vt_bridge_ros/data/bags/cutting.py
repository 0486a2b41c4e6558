"""Copying parts of a bag, with all its topics, into bags of their own."""

import math
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.robot.sensors import Sensors
from vt_bridge_ros.core.robot.stamps import SHUFFLED, runs
from vt_bridge_ros.core.units import SECOND, nanoseconds, seconds
from vt_bridge_ros.data.bags.contents import Channel, Message
from vt_bridge_ros.data.bags.folders import find_bags, name_of
from vt_bridge_ros.data.bags.metadata import read_metadata
from vt_bridge_ros.data.bags.reader import Bag
from vt_bridge_ros.data.bags.writer import BagWriter, new_bag
from vt_bridge_ros.data.episodes import ending, followed
from vt_bridge_ros.data.labels import Labels, read_labels
from vt_bridge_ros.data.loading import signals as roles
from vt_bridge_ros.data.loading.capture import Capture, read_capture
from vt_bridge_ros.data.loading.imported import as_recorded
from vt_bridge_ros.system.files import refuse_existing
from vt_bridge_ros.system.progress import progress, say
from vt_bridge_ros.wire.topics import STATUS, Delivery

# An episode's tare and its first observation look back before its start.
MARGIN = nanoseconds(0.5)
# An arm rests while it is slower than this, m/s, judged at such steps.
RESTING, STEP = 0.005, nanoseconds(0.25)


class Piece(NamedTuple):
    """Between two times of arrival."""

    start: float
    end: float
    labels: Labels


def cut_bag(bag: Path, spans: Sequence[str], pause: float, instruction: str, profile: Profile, out: Path) -> int:
    """Write the episodes that `out` does not hold yet, and count all."""
    _by_hand(spans, 0, Labels())
    capture, origin = _survey(bag, () if spans else roles.topic_names(profile, images=False))
    pieces = _by_hand(spans, origin, capture.labels) or _by_guard(capture) or _by_pauses(capture, profile, pause)
    if not pieces:
        raise UserError(f"the arm never moves in {bag}; give each --span")
    missing = {}
    for number, piece in enumerate(pieces, 1):
        path = out / f"{name_of(bag)}_{number:04d}"
        span = f"{max(piece.start - origin, 0) / SECOND:.2f}:{(piece.end - origin) / SECOND:.2f}"
        facts = {"cut": f"{name_of(bag)} {span}", "instruction": piece.labels.instruction or instruction}
        if not path.exists() or read_labels(path).cut != facts["cut"]:
            refuse_existing(path)
            missing[path] = piece._replace(labels=piece.labels.model_copy(update=facts))
        say(f"{path}: --span {span}")
    _copy(bag, missing)
    return len(pieces)


def repair_bag(bag: Path, out: Path) -> int:
    refuse_existing(out)
    _copy(bag, {out: Piece(-math.inf, math.inf, _survey(bag, ())[0].labels)})
    return int(read_metadata(out)["message_count"])


def _survey(bag: Path, names: Collection[str]) -> tuple[Capture, int]:
    """With the time at which its first message arrived."""
    if (found := find_bags([bag])) != [bag]:
        raise UserError(f"{bag} is a folder of bags; give one of them, such as {found[0]}")
    try:
        capture, first = read_capture(bag, names), next(Bag(bag).messages(), None)
    except UserError as error:
        raise UserError(f"{bag}: {error}") from None
    if not first:
        raise UserError(f"{bag} has no messages; give another bag")
    for text in capture.damage:
        say(f"{bag}: {text}")
    return capture, first[1]


def _by_hand(spans: Sequence[str], origin: int, labels: Labels) -> list[Piece]:
    pieces = []
    for span in spans:
        try:
            start, end = (float(text or default) for text, default in zip(span.split(":"), (0, math.inf), strict=True))
        except ValueError:
            start = end = 0.0
        if not 0 <= start < end:
            raise UserError(f"--span {span} is no span; give seconds from the bag's start, such as 12.5:40 or 40:")
        pieces.append(Piece(origin + start * SECOND, origin + end * SECOND, labels))
    return pieces


def _by_guard(capture: Capture) -> list[Piece]:
    """One for each episode that the guard followed, with its retreat."""
    pieces = []
    for name, statuses in followed(capture).items():
        track, first = capture.tracks[STATUS.name], statuses[0][1]
        lag = int(np.median(track.received - track.stamps))
        rest = next((time for time, each in statuses if each.at_rest), statuses[-1][0])
        facts = {key: getattr(first, key) for key in ("method", "instruction", "shadow", "reduced")}
        labels = capture.labels.model_copy(update=facts | {"episode": name, "trip": ending(statuses)[1]})
        pieces.append(Piece(first.start + lag - MARGIN, rest + lag + STEP, labels))
    return pieces


def _by_pauses(capture: Capture, profile: Profile, pause: float) -> list[Piece]:
    """Between the times in which the arm rests and touches nothing."""
    profile = as_recorded(profile, capture.labels)
    signals, lacks = roles.read_signals(capture, profile, images=False)
    if not {roles.POSES, roles.WRENCHES} <= signals.keys():
        raise UserError(f"{capture.path}: {lacks[0].text}. Or give each --span")
    sensors, pose, wrench = Sensors(profile, live=False), signals[roles.POSES], signals[roles.WRENCHES]
    sensors.pose.fill(pose.stamps, pose.values)
    sensors.wrench.fill(wrench.stamps, wrench.values)
    # Only where there are samples: a bag may span a night.
    times = np.unique(pose.stamps // STEP) * STEP
    slow = np.linalg.norm((sensors.pose.at(times + STEP) - sensors.pose.at(times))[:, :3], axis=1) < RESTING * seconds(
        STEP
    )
    loads = sensors.tared(sensors.wrench.at(times), sensors.pose.at(times), sensors.tare(int(times[0]) + 2 * STEP))
    busy = ~slow | (np.linalg.norm(loads[:, :3], axis=1) > profile.wrench.max_bias)
    spans = times[runs(busy) - np.array([0, 1])] + [0, STEP]
    parted = np.flatnonzero(spans[1:, 0] - spans[:-1, 1] >= nanoseconds(pause))
    starts, ends = np.append(spans[:1, 0], spans[parted + 1, 0]), np.append(spans[parted, 1], spans[-1:, 1])
    return [
        Piece(start - pose.lead - MARGIN, end - pose.lead + MARGIN, capture.labels)
        for start, end in zip(starts.tolist(), ends.tolist(), strict=True)
    ]


def _copy(bag: Path, pieces: dict[Path, Piece]) -> None:
    """In one pass. A piece begins with the last message of each latched topic before it."""
    waiting = sorted(pieces.items(), key=lambda each: -each[1].start)
    latched: dict[Channel, bytes] = {}
    writing: list[tuple[Piece, BagWriter, ExitStack]] = []
    with ExitStack() as stack:
        for message in progress(Bag(bag).messages() if pieces else (), "messages", inner=True):
            channel, received, raw = message
            while waiting and received >= waiting[-1][1].start:
                path, piece = waiting.pop()
                own = stack.enter_context(ExitStack())
                writing.append((piece, own.enter_context(new_bag(path, [], piece.labels)), own))
                for each, last in latched.items():
                    _write(writing[-1][1], (each, received, last))
            for entry in list(writing):
                if entry[0].start <= received <= entry[0].end:
                    _write(entry[1], message)
                elif received > entry[0].end + SHUFFLED:
                    writing.remove(entry)
                    entry[2].close()
            if channel.topic.delivery == Delivery.LATCHED:
                latched[channel] = raw
    if waiting:
        raise UserError(f"{waiting[-1][0].name} would begin after the end of {bag}; give an earlier --span")


def _write(writer: BagWriter, message: Message) -> None:
    channel, received, raw = message
    writer.add(channel)
    writer.write(channel.topic, raw, received)

"""Copying parts of a bag, with all its topics, into bags of their own."""

import math
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Stamps
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.robot.sensors import Sensors
from vt_bridge_ros.core.robot.stamps import MAX_REORDERING_NS, runs
from vt_bridge_ros.core.units import SECOND, nanoseconds, seconds
from vt_bridge_ros.data.bags.contents import Channel
from vt_bridge_ros.data.bags.folders import bag_name, find_bags
from vt_bridge_ros.data.bags.metadata import read_metadata
from vt_bridge_ros.data.bags.reader import Bag
from vt_bridge_ros.data.bags.writer import BagWriter, new_bag
from vt_bridge_ros.data.labels import Labels, read_labels
from vt_bridge_ros.data.loading import roles
from vt_bridge_ros.data.loading.capture import Capture, read_capture
from vt_bridge_ros.data.loading.guard_episodes import guard_episodes
from vt_bridge_ros.data.loading.imported import as_recorded
from vt_bridge_ros.data.loading.signals import Signal, read_signals, topic_names
from vt_bridge_ros.system.files import refuse_existing
from vt_bridge_ros.system.progress import print_line, progress
from vt_bridge_ros.wire.topics import STATUS, Delivery

# A piece begins this early, since an episode's tare and its first observation look back before its start.
MARGIN_NS = nanoseconds(0.5)
# An arm is at rest while it is slower than this.
MAX_REST_SPEED_M_S = 0.005
# The interval at which rest is judged.
REST_INTERVAL_NS = nanoseconds(0.25)


class Piece(NamedTuple):
    """The part of a bag between two times of arrival, in nanoseconds, and the labels that its copy gets."""

    start: float
    end: float
    labels: Labels


class _OpenPiece(NamedTuple):
    """A piece that is being written. Closing `cleanup` finishes its bag."""

    piece: Piece
    writer: BagWriter
    cleanup: ExitStack


def cut_bag(bag: Path, spans: Sequence[str], pause: float, instruction: str, profile: Profile, out: Path) -> int:
    """Cut a bag into episodes, write those that `out` does not hold yet, and return the number of all.

    The episodes are the `spans`, each START:END in seconds. Without spans they are those that the guard followed or,
    failing that, the times between rests of at least `pause` seconds.
    """
    # The spans are parsed first, so that a mistake shows before a long bag is read.
    offsets = [_parse_span(span) for span in spans]
    capture, origin = _survey(bag, () if spans else topic_names(profile, images=False))
    if spans:
        pieces = [Piece(origin + start * SECOND, origin + end * SECOND, capture.labels) for start, end in offsets]
    else:
        pieces = _pieces_by_guard(capture) or _pieces_by_pauses(capture, profile, pause)
    if not pieces:
        raise UserError(f"the arm never moves in {bag}; give each --span")
    missing = {}
    for number, piece in enumerate(pieces, 1):
        path = out / f"{bag_name(bag)}_{number:04d}"
        span = f"{max(piece.start - origin, 0) / SECOND:.2f}:{(piece.end - origin) / SECOND:.2f}"
        cut = f"{bag_name(bag)} {span}"
        if not path.exists() or read_labels(path).cut != cut:
            refuse_existing(path)
            changes = {"cut": cut, "instruction": piece.labels.instruction or instruction}
            missing[path] = piece._replace(labels=piece.labels.model_copy(update=changes))
        print_line(f"{path}: --span {span}")
    _copy(bag, missing)
    return len(pieces)


def repair_bag(bag: Path, out: Path) -> int:
    """Copy all intact messages into a new bag that has an index and metadata, and return their number."""
    refuse_existing(out)
    capture, _ = _survey(bag, ())
    _copy(bag, {out: Piece(-math.inf, math.inf, capture.labels)})
    return int(read_metadata(out)["message_count"])


def _survey(bag: Path, names: Collection[str]) -> tuple[Capture, int]:
    """Read these topics of one bag and report any damage. Also return when the bag's first message arrived."""
    found = find_bags([bag])
    if found != [bag]:
        raise UserError(f"{bag} is a folder of bags; give one of them, such as {found[0]}")
    try:
        capture = read_capture(bag, names)
        first_message = next(Bag(bag).messages(), None)
    except UserError as error:
        raise UserError(f"{bag}: {error}") from None
    if not first_message:
        raise UserError(f"{bag} has no messages; give another bag")
    for text in capture.damage:
        print_line(f"{bag}: {text}")
    _, received, _ = first_message
    return capture, received


def _parse_span(span: str) -> tuple[float, float]:
    """Read START:END, in seconds. Either may be left out."""
    refusal = UserError(f"--span {span} is no span; give seconds from the bag's start, such as 12.5:40 or 40:")
    try:
        start_text, end_text = span.split(":")
        start = float(start_text or 0)
        end = float(end_text or math.inf)
    except ValueError:
        raise refusal from None
    if not 0 <= start < end:
        raise refusal
    return start, end


def _pieces_by_guard(capture: Capture) -> list[Piece]:
    """Return a piece for each episode that the guard followed, with its retreat."""
    pieces = []
    for name, episode in guard_episodes(capture).items():
        track = capture.tracks[STATUS.name]
        # This turns the guard's stamps into times of arrival.
        delay = int(np.median(track.received - track.stamps))
        first = episode.first_status
        changes = {key: getattr(first, key) for key in ("method", "instruction", "shadow", "reduced")}
        labels = capture.labels.model_copy(update=changes | {"episode": name, "trip": episode.trip})
        pieces.append(Piece(first.start + delay - MARGIN_NS, episode.rest_time + delay + REST_INTERVAL_NS, labels))
    return pieces


def _pieces_by_pauses(capture: Capture, profile: Profile, pause_s: float) -> list[Piece]:
    """Return the pieces between the pauses in which the arm rests and touches nothing."""
    profile = as_recorded(profile, capture.labels)
    signals, missing = read_signals(capture, profile, images=False)
    if not {roles.POSE, roles.WRENCH} <= signals.keys():
        raise UserError(f"{capture.path}: {missing[0].text}. Or give each --span")
    pose = signals[roles.POSE]
    spans = _active_spans(pose, signals[roles.WRENCH], profile)
    # Spans are joined unless a whole pause lies between them.
    before_pause = np.flatnonzero(spans[1:, 0] - spans[:-1, 1] >= nanoseconds(pause_s))
    starts = np.append(spans[:1, 0], spans[before_pause + 1, 0])
    ends = np.append(spans[before_pause, 1], spans[-1:, 1])
    return [
        Piece(start - pose.clock_offset - MARGIN_NS, end - pose.clock_offset + MARGIN_NS, capture.labels)
        for start, end in zip(starts.tolist(), ends.tolist(), strict=True)
    ]


def _active_spans(pose: Signal, wrench: Signal, profile: Profile) -> Stamps:
    """Return a row of start and end for each time in which the arm moves or is in contact."""
    sensors = Sensors(profile, live=False)
    sensors.pose.fill(pose.stamps, pose.values)
    sensors.wrench.fill(wrench.stamps, wrench.values)
    # Only intervals that have samples are judged: a bag may span a night.
    times = np.unique(pose.stamps // REST_INTERVAL_NS) * REST_INTERVAL_NS
    travel = (sensors.pose.at(times + REST_INTERVAL_NS) - sensors.pose.at(times))[:, :3]
    at_rest = np.linalg.norm(travel, axis=1) < MAX_REST_SPEED_M_S * seconds(REST_INTERVAL_NS)
    bias = sensors.tare(int(times[0]) + 2 * REST_INTERVAL_NS)
    forces = sensors.tared(sensors.wrench.at(times), sensors.pose.at(times), bias)[:, :3]
    in_contact = np.linalg.norm(forces, axis=1) > profile.wrench.max_bias
    first, after = runs(~at_rest | in_contact).T
    return np.column_stack([times[first], times[after - 1] + REST_INTERVAL_NS])


def _copy(bag: Path, pieces: dict[Path, Piece]) -> None:
    """Write each piece to its path, in one pass. A piece begins with the last earlier message of each latched topic."""
    # The piece that starts next is last.
    waiting = sorted(pieces, key=lambda path: -pieces[path].start)
    latched: dict[Channel, bytes] = {}
    open_pieces: list[_OpenPiece] = []
    with ExitStack() as stack:
        for channel, received, raw in progress(Bag(bag).messages() if pieces else (), "messages", inner=True):
            while waiting and received >= pieces[waiting[-1]].start:
                path = waiting.pop()
                cleanup = stack.enter_context(ExitStack())
                writer = cleanup.enter_context(new_bag(path, [], pieces[path].labels))
                open_pieces.append(_OpenPiece(pieces[path], writer, cleanup))
                for latched_channel, latched_raw in latched.items():
                    _write(writer, latched_channel, received, latched_raw)
            for opened in list(open_pieces):
                if opened.piece.start <= received <= opened.piece.end:
                    _write(opened.writer, channel, received, raw)
                # A piece stays open a little longer, since a bag's messages may be out of order.
                elif received > opened.piece.end + MAX_REORDERING_NS:
                    open_pieces.remove(opened)
                    opened.cleanup.close()
            if channel.topic.delivery == Delivery.LATCHED:
                latched[channel] = raw
    if waiting:
        raise UserError(f"{waiting[-1].name} would begin after the end of {bag}; give an earlier --span")


def _write(writer: BagWriter, channel: Channel, received: int, raw: bytes) -> None:
    writer.add(channel)
    writer.write(channel.topic, raw, received)

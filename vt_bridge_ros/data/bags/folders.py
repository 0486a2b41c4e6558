"""Finding bags, reading their messages, and setting them aside."""

import re
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from zlib import crc32

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.units import SECOND
from vt_bridge_ros.data.bags.metadata import METADATA
from vt_bridge_ros.data.bags.reader import STORAGE_FILE, Bag, storage_files
from vt_bridge_ros.wire.handlers import Handler
from vt_bridge_ros.wire.topics import Topic

DISCARDED = "discarded"


def find_bags(paths: Sequence[Path]) -> list[Path]:
    """Each path is a bag or a folder of bags. A bag named twice counts once."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise UserError(f"{path} does not exist; give a bag or a folder of bags")
        if not (bags := [path] if path.is_file() else _bags_in(path)):
            raise UserError(f"{path} holds no bags; record some with `vt-bridge episode`")
        found |= {bag.resolve(): bag for bag in bags}
    return list(found.values())


def is_bag(path: Path) -> bool:
    if path.is_dir():
        return (path / METADATA).is_file() or bool(storage_files(path))
    return bool(STORAGE_FILE.fullmatch(path.name))


def name_of(bag: Path) -> str:
    """Without the suffixes of a bare file."""
    name = bag.name or bag.resolve().name
    return match["stem"] if bag.is_file() and (match := STORAGE_FILE.fullmatch(name)) else name


def identity(bag: Path, instruction: str) -> str:
    """It changes when a bag is marked, recorded again or found in another folder."""
    parts = [bag] if bag.is_file() else sorted(bag.iterdir())
    facts = (bag.resolve(), instruction, [part.stat().st_mtime_ns for part in parts])
    return f"{crc32(repr(facts).encode()):08x}"


def _bags_in(folder: Path) -> list[Path]:
    if (folder / METADATA).is_file():
        return [folder]
    inner = [each for each in folder.glob("[!.]*/") if each.name != DISCARDED and is_bag(each)]
    files = storage_files(folder)
    if files and not inner and _are_one_recording(files, folder):
        return [folder]
    return sorted([*files, *(bag for each in inner for bag in _bags_in(each))])


def _are_one_recording(files: list[Path], folder: Path) -> bool:
    """rosbag2 names the parts FOLDER_0, FOLDER_1. In a renamed folder, the second goes on where the first ends."""
    stems = {re.sub(r"_(0|[1-9][0-9]*)$", "", name_of(each)) for each in files}
    if len(stems) > 1 or stems == {name_of(folder)} or len(files) == 1:
        return stems == {name_of(folder)}
    with suppress(UserError, IndexError, StopIteration):
        ended, begun = deque(Bag(files[0]).messages(), 1)[0][1], next(Bag(files[1]).messages())[1]
        return abs(begun - ended) < SECOND
    return False


def replay(bag: Path, handlers: Mapping[Topic, Handler]) -> None:
    """Pass each message to its topic's handler."""
    wanted = {(topic.name, topic.kind): handler for topic, handler in handlers.items()}
    for channel, received, raw in Bag(bag).messages():
        if handler := wanted.get((channel.topic.name, channel.topic.kind)):
            handler(raw, received)


def next_bag(folder: Path) -> Path:
    """A name whose number follows all others, those of discarded bags included."""
    names = (path.name for place in (folder, folder / DISCARDED) for path in place.glob("episode_*"))
    numbers = [int(match[1]) for name in names if (match := re.fullmatch(r"episode_([0-9]+)", name))]
    return folder / f"episode_{max(numbers, default=0) + 1:04d}"


def discard(bag: Path) -> Path:
    folder = bag.absolute().parent
    return bag if folder.name == DISCARDED else _move(bag, folder / DISCARDED)


def keep(bag: Path) -> Path:
    folder = bag.absolute().parent
    return _move(bag, folder.parent) if folder.name == DISCARDED else bag


def make_way(bag: Path) -> Path:
    """Free a voided trial's name for its repetition. The bag stays beside the others, so that a report counts it."""
    return _move(bag, bag.parent, "-void")


def _move(bag: Path, folder: Path, mark: str = "") -> Path:
    """Move a bag into a folder, under a number if its name is taken there."""
    folder.mkdir(parents=True, exist_ok=True)
    stem = name_of(bag)
    suffixes = bag.name.removeprefix(stem)
    destination, number = folder / f"{stem}{mark}{suffixes}", 1
    while destination.exists():
        number += 1
        destination = folder / f"{stem}{mark}-{number}{suffixes}"
    return bag.rename(destination)

"""Finding, naming and moving bags, and passing their messages to handlers."""

import re
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from zlib import crc32

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.units import SECOND
from vt_bridge_ros.data.bags.metadata import METADATA
from vt_bridge_ros.data.bags.reader import STORAGE_FILE, Bag, storage_files
from vt_bridge_ros.wire.handlers import Handler
from vt_bridge_ros.wire.topics import Topic

# The subfolder for discarded bags. A search of its parent skips it.
DISCARDED = "discarded"
# Two files are parts of one recording if the second begins within this time of the first one's end.
MAX_SPLIT_GAP_NS = SECOND


def find_bags(paths: Sequence[Path]) -> list[Path]:
    """Return the bags at these paths, each of which is a bag or a folder of bags. A bag named twice counts once."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise UserError(f"{path} does not exist; give a bag or a folder of bags")
        bags = [path] if path.is_file() else _bags_in(path)
        if not bags:
            raise UserError(f"{path} holds no bags; record some with `vt-bridge episode`")
        found |= {bag.resolve(): bag for bag in bags}
    return list(found.values())


def is_bag(path: Path) -> bool:
    """Say whether a path is an .mcap or .db3 file, or a folder with such files or with metadata.yaml."""
    if path.is_dir():
        return (path / METADATA).is_file() or bool(storage_files(path))
    return bool(STORAGE_FILE.fullmatch(path.name))


def bag_name(bag: Path) -> str:
    """Return the name of a bag's folder, or of a bare file without its suffixes."""
    name = bag.name or bag.resolve().name
    match = STORAGE_FILE.fullmatch(name)
    return match["stem"] if match and bag.is_file() else name


def cache_key(bag: Path, instruction: str) -> str:
    """Return a key for results made from a bag. It changes when the bag is marked, recorded again or moved."""
    files = [bag] if bag.is_file() else sorted(bag.iterdir())
    state = (bag.resolve(), instruction, [file.stat().st_mtime_ns for file in files])
    return f"{crc32(repr(state).encode()):08x}"


def dispatch_messages(bag: Path, handlers: Mapping[Topic, Handler]) -> None:
    """Pass each message of a bag to its topic's handler."""
    by_name_and_kind = {(topic.name, topic.kind): handler for topic, handler in handlers.items()}
    for channel, received, raw in Bag(bag).messages():
        if handler := by_name_and_kind.get((channel.topic.name, channel.topic.kind)):
            handler(raw, received)


def next_bag(folder: Path) -> Path:
    """Return the path for a new episode. Its number follows all others, those of discarded bags included."""
    existing = [*folder.glob("episode_*"), *(folder / DISCARDED).glob("episode_*")]
    matches = (re.fullmatch(r"episode_([0-9]+)", path.name) for path in existing)
    highest = max((int(match[1]) for match in matches if match), default=0)
    return folder / f"episode_{highest + 1:04d}"


def discard(bag: Path) -> Path:
    """Move a bag into the subfolder for discarded bags, unless it is there, and return its new path."""
    folder = bag.absolute().parent
    return bag if folder.name == DISCARDED else _move(bag, folder / DISCARDED)


def keep(bag: Path) -> Path:
    """Move a discarded bag back, and return its new path. Any other bag stays where it is."""
    folder = bag.absolute().parent
    return _move(bag, folder.parent) if folder.name == DISCARDED else bag


def rename_void_bag(bag: Path) -> Path:
    """Rename a void trial's bag, so that its repetition can take the name, and return its new path.

    The bag stays beside the others, so that a report counts it.
    """
    return _move(bag, bag.parent, "-void")


def _bags_in(folder: Path) -> list[Path]:
    if (folder / METADATA).is_file():
        return [folder]
    subfolders = [path for path in folder.glob("[!.]*/") if path.name != DISCARDED and is_bag(path)]
    files = storage_files(folder)
    if files and not subfolders and _are_one_recording(files, folder):
        return [folder]
    return sorted([*files, *(bag for subfolder in subfolders for bag in _bags_in(subfolder))])


def _are_one_recording(files: list[Path], folder: Path) -> bool:
    """Say whether the files in a folder without metadata are the parts of one split bag.

    rosbag2 names the parts FOLDER_0, FOLDER_1 and so on. If the folder has been renamed, the sign is that the second
    file goes on where the first ends.
    """
    stems = {re.sub(r"_(0|[1-9][0-9]*)$", "", bag_name(file)) for file in files}
    if stems == {bag_name(folder)}:
        return True
    if len(stems) > 1 or len(files) == 1:
        return False
    try:
        _, first_ends, _ = deque(Bag(files[0]).messages(), maxlen=1)[0]
        _, second_begins, _ = next(Bag(files[1]).messages())
    except (UserError, IndexError, StopIteration):
        return False
    return abs(second_begins - first_ends) < MAX_SPLIT_GAP_NS


def _move(bag: Path, folder: Path, tag: str = "") -> Path:
    """Move a bag into a folder. Add `tag` to its name, and a number if that name is taken there."""
    folder.mkdir(parents=True, exist_ok=True)
    stem = bag_name(bag)
    suffixes = bag.name.removeprefix(stem)
    destination = folder / f"{stem}{tag}{suffixes}"
    number = 1
    while destination.exists():
        number += 1
        destination = folder / f"{stem}{tag}-{number}{suffixes}"
    return bag.rename(destination)

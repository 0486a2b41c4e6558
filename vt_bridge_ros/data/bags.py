"""Finding bags, reading their messages, and setting them aside."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from rosbags.rosbag2 import Reader, ReaderError

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.data.labels import METADATA, read_metadata
from vt_bridge_ros.wire.handlers import Handler
from vt_bridge_ros.wire.topics import Topic

DISCARDED = "discarded"
_STORAGE_SUFFIXES = (".mcap", ".db3")


def find_bags(paths: Sequence[Path]) -> list[Path]:
    """Each path is a bag or a folder of bags. A bag named twice counts once."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise UserError(f"{path} does not exist; give a bag or a folder of bags")
        bags = [path] if path.is_file() or (path / METADATA).is_file() else bags_in(path)
        if not bags:
            raise UserError(f"{path} holds no bags; record some with `vt-bridge episode`")
        found |= {bag.resolve(): bag for bag in bags}
    return list(found.values())


def is_bag(path: Path) -> bool:
    return any(part.suffix in _STORAGE_SUFFIXES or part.name == METADATA for part in (path, *path.glob("*")))


def bags_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.name != DISCARDED and is_bag(path))


def replay(bag: Path, handlers: Mapping[Topic, Handler]) -> set[Topic]:
    """Pass each message to its topic's handler, and return the topics that had any."""
    wanted = {topic.name: topic for topic in handlers}
    seen = set()
    try:
        for part in _parts(bag):
            with Reader(part) as reader:
                connections = [each for each in reader.connections if each.topic in wanted]
                for each in connections:
                    if each.msgtype != (kind := wanted[each.topic].kind):
                        raise UserError(f"{each.topic} holds {each.msgtype}, not {kind}; correct the profile's topics")
                for connection, received, raw in reader.messages(connections) if connections else ():
                    topic = wanted[connection.topic]
                    seen.add(topic)
                    handlers[topic](raw, received)
    except (ReaderError, FileNotFoundError) as error:
        raise UserError(f"it cannot be read ({error}); restore it, or try `mcap recover`") from None
    return seen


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
    destination, number = folder / f"{bag.stem}{mark}{bag.suffix}", 1
    while destination.exists():
        number += 1
        destination = folder / f"{bag.stem}{mark}-{number}{bag.suffix}"
    return bag.rename(destination)


def _parts(bag: Path) -> Iterator[Path]:
    # Read as a folder, a bag whose metadata.yaml and files disagree on QoS yields nothing, without an error.
    metadata = {} if bag.is_file() else read_metadata(bag)
    if not metadata or metadata.get("compression_format"):
        yield bag
    else:
        yield from (bag / Path(name).name for name in metadata.get("relative_file_paths", ()))

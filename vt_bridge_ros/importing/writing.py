"""One run as a bag."""

from collections.abc import Iterator
from pathlib import Path
from zlib import crc32

import numpy as np

from vt_bridge_ros.core.arrays import Array, Stamps
from vt_bridge_ros.core.errors import UserError, explain
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.units import SECOND
from vt_bridge_ros.data.bags.writer import new_bag
from vt_bridge_ros.data.labels import Labels, Origin, read_labels
from vt_bridge_ros.data.loading.imported import TOPICS, camera_topic
from vt_bridge_ros.importing.converting import Converted, convert
from vt_bridge_ros.importing.mapping import Mapping
from vt_bridge_ros.importing.runs import Run
from vt_bridge_ros.system.files import refuse_existing
from vt_bridge_ros.system.progress import say
from vt_bridge_ros.wire import drivers, images
from vt_bridge_ros.wire.topics import COMPRESSED_IMAGE, JOINTS, POSE, WRENCH, Delivery, Topic


class UnreadableError(Exception):
    """A run's images, which are read only now, have let it down."""


def write_run(path: Path, run: Run, mapping: Mapping, source: Path, *, first: bool) -> None:
    """Unless it is there already. Of the `first`, say what a user can check by eye."""
    data = convert(run, mapping)
    content = b"".join(each.tobytes() for each in data if each is not None) + mapping.model_dump_json().encode()
    origin = Origin(
        source=source.resolve().name,
        digest=f"{crc32(content):08x}",
        axes=mapping.wrench.axes,
        stiffness=mapping.stiffness,
        rotational_stiffness=mapping.rotational_stiffness,
        max_bias=mapping.wrench.max_bias,
        cameras=list(mapping.cameras),
        gripper=bool(mapping.gripper),
        desired=bool(mapping.desired),
    )
    if path.exists() and read_labels(path).imported == origin:
        return
    refuse_existing(path)
    untimed = ~(abs(data.times) < 2**31)
    for note in [*run.notes, *[f"{untimed.sum()} of its rows have no time, and were left out"] * bool(untimed.any())]:
        say(f"kept {path.name}, but {note}")
    if first and len(valid := data.pose[abs(np.square(data.pose[:, 3:]).sum(1) - 1) < 0.02]):
        position, axis = (np.round(each, 2) + 0.0 for each in (valid[0, :3], poses.tool_axis(valid[0])))
        say(f"{path.name} starts at {position.tolist()} m, with the tool's z axis along {axis.tolist()}.")
    facts = {"robot": mapping.robot, "task": mapping.task, "instruction": mapping.instruction or run.instruction}
    labels = Labels.model_validate(facts | {"imported": origin.model_dump_json()})
    streams = _streams(run, mapping, data, stamps := _stamps(np.where(untimed, np.nan, data.times)))
    with new_bag(path, streams, labels) as bag:
        try:
            for skipped, received, *raws in zip(untimed, _arrivals(stamps).tolist(), *streams.values(), strict=True):
                for topic, raw in () if skipped else zip(streams, raws, strict=True):
                    bag.write(topic, raw, received)
        except (UserError, FileNotFoundError) as error:
            raise UnreadableError(explain(error)) from None


def _stamps(times: Array) -> Stamps:
    """A clock that starts near zero is moved on, since a stamp of zero means none."""
    shift = 1 - np.nanmin(times) if np.nanmedian(times) < 1e6 else 0
    whole, part = np.divmod(np.nan_to_num(times + shift).clip(0), 1)
    return np.asarray(whole.astype(np.int64) * SECOND + np.round(part * 1e6).astype(np.int64) * 1000)


def _arrivals(stamps: Stamps) -> Stamps:
    """The stamps, without single ones that would stretch the bag over years."""
    middle = np.sort(np.lib.stride_tricks.sliding_window_view(np.pad(stamps, 1, "reflect"), 3))[:, 1]
    return np.where(abs(stamps - middle) > SECOND, middle, stamps)


def _streams(run: Run, mapping: Mapping, data: Converted, stamps: Stamps) -> dict[Topic, Iterator[bytes]]:
    times, unframed = stamps.tolist(), [""] * len(stamps)
    streams: dict[tuple[str, str], Iterator[bytes]] = {
        (TOPICS.pose, POSE): map(drivers.write_pose, times, unframed, data.pose),
        (TOPICS.wrench, WRENCH): map(drivers.write_wrench, times, [mapping.wrench.axes] * len(times), data.wrench),
    }
    if data.desired is not None:
        streams[TOPICS.target, POSE] = map(drivers.write_pose, times, unframed, data.desired)
    if data.gripper is not None:
        streams[str(TOPICS.gripper), JOINTS] = map(drivers.write_width, times, data.gripper[:, 0])
    for name, key in mapping.cameras.items():
        assert run.images
        frames = zip(run.images(key), times, strict=True)
        streams[camera_topic(name), COMPRESSED_IMAGE] = (images.write_compressed(at, each) for each, at in frames)
    return {Topic(name, kind, Delivery.RELIABLE): raws for (name, kind), raws in streams.items()}

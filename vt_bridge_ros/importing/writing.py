"""Writing one run as a bag."""

from collections.abc import Iterator
from itertools import repeat
from pathlib import Path
from zlib import crc32

import numpy as np

from vt_bridge_ros.core.arrays import Array, Pose, Stamps
from vt_bridge_ros.core.errors import UserError, explain
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.units import SECOND
from vt_bridge_ros.data.bags.writer import new_bag
from vt_bridge_ros.data.labels import ImportOrigin, Labels, read_labels
from vt_bridge_ros.data.loading.imported import TOPICS, camera_topic
from vt_bridge_ros.data.loading.signals import QUATERNION_TOLERANCE
from vt_bridge_ros.importing.converting import MAX_TIME_S, ConvertedRun, convert
from vt_bridge_ros.importing.mapping import Mapping
from vt_bridge_ros.importing.runs import Run
from vt_bridge_ros.system.files import refuse_existing
from vt_bridge_ros.system.progress import print_line
from vt_bridge_ros.wire import drivers, images
from vt_bridge_ros.wire.topics import COMPRESSED_IMAGE, JOINTS, POSE, WRENCH, Delivery, Topic

# Smaller times are taken to count from the start of a recording or of a computer, and larger ones as dates.
MAX_RELATIVE_TIME_S = 1e6


class UnreadableImagesError(Exception):
    """A run's images cannot be read. They are read only while its bag is written, after all checks."""


def write_run(path: Path, run: Run, mapping: Mapping, source: Path, *, show_start: bool) -> None:
    """Write a run as a bag, unless the same import has written it already.

    With `show_start`, print where the tool starts and points, which a user can check by eye.
    """
    data = convert(run, mapping)
    origin = _origin(data, mapping, source)
    if path.exists() and read_labels(path).imported == origin:
        return
    refuse_existing(path)
    # This is False for NaN too.
    has_time = abs(data.times) < MAX_TIME_S
    notes = list(run.notes)
    if not has_time.all():
        notes.append(f"{(~has_time).sum()} of its rows have no time, and were left out")
    for note in notes:
        print_line(f"kept {path.name}, but {note}")
    if show_start:
        _show_start(path.name, data.pose)
    labels = Labels.model_validate(
        {
            "robot": mapping.robot,
            "task": mapping.task,
            "instruction": mapping.instruction or run.instruction,
            "imported": origin.model_dump_json(),
        }
    )
    stamps = _stamps(np.where(has_time, data.times, np.nan))
    arrivals = _arrival_times(stamps).tolist()
    streams = _serialised_streams(run, mapping, data, stamps)
    with new_bag(path, streams, labels) as bag:
        try:
            for keep, received, *raws in zip(has_time, arrivals, *streams.values(), strict=True):
                if keep:
                    for topic, raw in zip(streams, raws, strict=True):
                        bag.write(topic, raw, received)
        except (UserError, FileNotFoundError) as error:
            raise UnreadableImagesError(explain(error)) from None


def _origin(data: ConvertedRun, mapping: Mapping, source: Path) -> ImportOrigin:
    numbers = b"".join(values.tobytes() for values in data if values is not None)
    return ImportOrigin(
        source=source.resolve().name,
        digest=f"{crc32(numbers + mapping.model_dump_json().encode()):08x}",
        axes=mapping.wrench.axes,
        stiffness=mapping.stiffness,
        rotational_stiffness=mapping.rotational_stiffness,
        max_bias=mapping.wrench.max_bias,
        cameras=list(mapping.cameras),
        gripper=bool(mapping.gripper),
        desired=bool(mapping.desired),
    )


def _show_start(name: str, measured: Pose) -> None:
    """Print the position and the tool's z axis of the first valid pose."""
    valid = measured[abs(np.square(measured[:, 3:]).sum(1) - 1) < QUATERNION_TOLERANCE]
    if len(valid):
        # Adding zero turns -0.0 into 0.0.
        position = np.round(valid[0, :3], 2) + 0.0
        axis = np.round(poses.tool_axis(valid[0]), 2) + 0.0
        print_line(f"{name} starts at {position.tolist()} m, with the tool's z axis along {axis.tolist()}.")


def _stamps(times: Array) -> Stamps:
    """Convert seconds into stamps, rounded to microseconds.

    Relative times are shifted to begin at 1 s, since a stamp of zero means that there is none.
    """
    shift = 1 - np.nanmin(times) if np.nanmedian(times) < MAX_RELATIVE_TIME_S else 0
    # A float cannot hold a date in nanoseconds, so whole seconds and their fractions are converted apart.
    whole, fraction = np.divmod(np.nan_to_num(times + shift).clip(0), 1)
    return np.asarray(whole.astype(np.int64) * SECOND + np.round(fraction * 1e6).astype(np.int64) * 1000)


def _arrival_times(stamps: Stamps) -> Stamps:
    """Return the stamps as times of arrival, without single outliers that would stretch the bag over years.

    A stamp that is over a second from the median of itself and its two neighbours is replaced by that median.
    """
    triples = np.lib.stride_tricks.sliding_window_view(np.pad(stamps, 1, "reflect"), 3)
    medians = np.sort(triples)[:, 1]
    return np.where(abs(stamps - medians) > SECOND, medians, stamps)


def _serialised_streams(run: Run, mapping: Mapping, data: ConvertedRun, stamps: Stamps) -> dict[Topic, Iterator[bytes]]:
    """Return, for each topic, an iterator over one serialised message for each sample."""
    times = stamps.tolist()
    no_frame = repeat("")
    streams: dict[tuple[str, str], Iterator[bytes]] = {
        (TOPICS.pose, POSE): map(drivers.write_pose, times, no_frame, data.pose),
        (TOPICS.wrench, WRENCH): map(drivers.write_wrench, times, repeat(mapping.wrench.axes), data.wrench),
    }
    if data.desired is not None:
        streams[TOPICS.target, POSE] = map(drivers.write_pose, times, no_frame, data.desired)
    if data.gripper is not None:
        streams[str(TOPICS.gripper), JOINTS] = map(drivers.write_width, times, data.gripper[:, 0])
    for name, feature in mapping.cameras.items():
        assert run.images
        frames = zip(run.images(feature), times, strict=True)
        streams[camera_topic(name), COMPRESSED_IMAGE] = (images.write_compressed(time, file) for file, time in frames)
    return {Topic(name, kind, Delivery.RELIABLE): raws for (name, kind), raws in streams.items()}

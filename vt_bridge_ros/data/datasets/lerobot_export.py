"""Exporting episodes as a LeRobot dataset, which trains a backbone."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from vt_bridge_ros.core.arrays import Stamps
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError, first_line
from vt_bridge_ros.core.policy import features
from vt_bridge_ros.core.policy.layout import Layout
from vt_bridge_ros.core.robot.spaces import space_of
from vt_bridge_ros.data.bags.folders import cache_key
from vt_bridge_ros.data.datasets.statistics import with_minimum_deviation
from vt_bridge_ros.data.episodes import Episode
from vt_bridge_ros.data.provenance import RECORD_FILE, DatasetRecord, Poses, Setting
from vt_bridge_ros.data.quality.fitness import demonstrations
from vt_bridge_ros.data.quality.problems import Use
from vt_bridge_ros.system.files import lock_folder, partial_path, refuse_existing
from vt_bridge_ros.system.processes import postponed_interrupt
from vt_bridge_ros.system.profiles import digest
from vt_bridge_ros.system.progress import print_line
from vt_bridge_ros.system.records import Record, read_record

REPO_ID = "local/vt_bridge"
# Up to this size, stills decode faster than video frames and take little room.
MAX_STILL_PIXELS = 128 * 128
BOOKMARK_FILE = "bookmark.json"
_WRITER_OPTIONS = {"video_backend": "pyav", "image_writer_threads": 2}


class Bookmark(Record):
    """How far an unfinished dataset had got. Ctrl-C leaves it in the dataset, so that the export can resume."""

    settings: str
    # The name of each bag that the dataset holds, by the bag's cache key.
    used: dict[str, str]


def export(
    bags: Sequence[Path], profile: Profile, out: Path, actions: Poses, instruction: str, *, relative: bool = False
) -> DatasetRecord:
    """Write the bags that are fit to learn from as a LeRobot dataset in `out`, and return its record.

    `actions` says which poses the backbone is to predict, and `instruction` is for bags that hold none. With
    `relative`, the actions' statistics are those of their offsets from the state. The same call resumes after Ctrl-C.

    The wrench is left out on purpose: lerobot would feed any observation to the backbone.
    """
    refuse_existing(out)
    folder = partial_path(out)
    keys = {bag: cache_key(bag, instruction) for bag in bags}
    with lock_folder(out):
        bookmark = _resume_or_restart(folder, f"{digest(profile)} {actions}", set(keys.values()))
        try:
            statistics = _add_episodes(folder, keys, bookmark, profile, actions, instruction)
            if not bookmark.used:
                raise UserError("no episode is fit to learn from; the reasons are above")
            if relative:
                statistics[features.ACTION] = _relative_statistics(folder, profile)
            _write_statistics(folder, statistics)
            used = list(bookmark.used.values())
            record = DatasetRecord(setting=Setting.of(profile), actions=actions, relative=relative, episodes=used)
            record.write(folder / "meta" / RECORD_FILE)
            folder.rename(out)
        finally:
            if not (folder / BOOKMARK_FILE).exists():
                shutil.rmtree(folder, ignore_errors=True)
    return record


def _resume_or_restart(folder: Path, settings: str, keys: set[str]) -> Bookmark:
    """Return the folder's bookmark if it is for the same work. Otherwise remove the folder, and return a new one."""
    path = folder / BOOKMARK_FILE
    if path.exists():
        earlier = read_record(Bookmark, path, "")
        # lerobot's files are about to be opened, and are not fit to resume from until they are closed again.
        path.unlink()
        if earlier.settings == settings and earlier.used.keys() <= keys:
            return earlier
    shutil.rmtree(folder, ignore_errors=True)
    return Bookmark(settings=settings, used={})


def _add_episodes(
    folder: Path, keys: dict[Path, str], bookmark: Bookmark, profile: Profile, actions: Poses, instruction: str
) -> dict[str, Any]:
    """Add the bags that the bookmark does not list yet, and return the dataset's statistics.

    A bag with gaps becomes one of lerobot's episodes for each segment between them.
    """
    missing = [bag for bag, key in keys.items() if key not in bookmark.used]
    use = Use.DESIRED if actions == Poses.DESIRED else Use.DATASET
    dataset = _open_dataset(folder, profile)
    interrupted = False
    try:
        for episode in demonstrations(missing, profile, "dataset", use, instruction):
            with postponed_interrupt():
                for times in episode.segments(profile):
                    for frame in frames(episode, times, profile, actions, episode.labels.instruction or instruction):
                        dataset.add_frame(frame)
                    dataset.save_episode(parallel_encoding=False)
                bookmark.used[keys[episode.path]] = episode.path.name
    except KeyboardInterrupt:
        interrupted = True
        raise
    finally:
        dataset.finalize()
        if interrupted and bookmark.used:
            bookmark.write(folder / BOOKMARK_FILE)
            print_line("Interrupted. The same command resumes.")
    return dict(dataset.meta.stats or {})


def _open_dataset(folder: Path, profile: Profile) -> Any:
    """Open the LeRobotDataset in a folder for writing, or create it."""
    import datasets
    from lerobot.datasets import LeRobotDataset

    datasets.disable_progress_bars()
    if folder.exists():
        return LeRobotDataset.resume(REPO_ID, folder, **_WRITER_OPTIONS)
    width, height = profile.policy.image_size
    video = width * height > MAX_STILL_PIXELS
    image = {
        "dtype": "video" if video else "image",
        "shape": (height, width, 3),
        "names": ["height", "width", "channels"],
    }
    columns: dict[str, Any] = {features.image_key(camera): dict(image) for camera in profile.cameras}
    for key, names in features.names(space_of(profile)).items():
        columns[key] = {"dtype": "float32", "shape": (len(names),), "names": list(names)}
    return LeRobotDataset.create(
        REPO_ID, profile.policy.rate, columns, folder, profile.robot, use_videos=video, **_WRITER_OPTIONS
    )


def _relative_statistics(folder: Path, profile: Profile) -> Any:
    """Compute the statistics of a chunk's actions minus the state, which lerobot's `use_relative_actions` scales."""
    from lerobot.datasets import LeRobotDataset
    from lerobot.datasets.compute_stats import compute_relative_action_stats

    dataset = LeRobotDataset(REPO_ID, folder, video_backend="pyav")
    try:
        return compute_relative_action_stats(dataset.hf_dataset, dataset.features, profile.policy.horizon, ["gripper"])
    except RuntimeError as error:
        raise UserError(f"no relative statistics ({first_line(error)}); lower policy.horizon") from None


def _write_statistics(folder: Path, statistics: dict[str, Any]) -> None:
    from lerobot.datasets import write_stats

    widened = {key: with_minimum_deviation(statistics[key]) for key in (features.STATE, features.ACTION)}
    write_stats(statistics | widened, folder)


def frames(
    episode: Episode, times: Stamps, profile: Profile, actions: Poses, instruction: str
) -> Iterator[dict[str, Any]]:
    """Yield a LeRobot frame for each time: the state, the action, the images and the instruction.

    The action is the executed or the desired configuration, and the gripper command, one step after the observation.
    """
    layout = Layout(profile)
    configurations = episode.configurations(actions)
    for time in times.tolist():
        observation = episode.sensors.observe(time, instruction)
        action_time = time + profile.policy.step
        target = configurations.at(action_time)
        # The layout reads only the pose or only the joints, whichever the action space uses.
        action = replace(observation, pose=target, joints=target, gripper=episode.gripper_command(action_time))
        yield {
            features.STATE: layout.vector(layout.states[features.STATE], observation),
            features.ACTION: layout.vector(layout.action, action),
            **{features.image_key(camera): image for camera, image in observation.images.items()},
            "task": instruction,
        }

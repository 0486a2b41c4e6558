"""Episodes into a LeRobot dataset."""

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
from vt_bridge_ros.data.bags.folders import identity
from vt_bridge_ros.data.datasets.statistics import floored
from vt_bridge_ros.data.episodes import Episode
from vt_bridge_ros.data.provenance import RECORD, DatasetRecord, Poses, Setting
from vt_bridge_ros.data.quality.fitness import demonstrations
from vt_bridge_ros.data.quality.problems import Use
from vt_bridge_ros.system.files import alone_in, partial_path, refuse_existing
from vt_bridge_ros.system.processes import postponed_interrupt
from vt_bridge_ros.system.profiles import digest
from vt_bridge_ros.system.progress import say
from vt_bridge_ros.system.records import Record, read_record

REPO_ID = "local/vt_bridge"
# Up to this size, stills decode faster than video frames and take little room.
MAX_STILL_PIXELS = 128 * 128
BOOKMARK = "bookmark.json"
_WRITING = {"video_backend": "pyav", "image_writer_threads": 2}


class Bookmark(Record):
    """Left by Ctrl-C in an unfinished dataset: its settings, and the name of each bag that it holds, by identity."""

    settings: str
    used: dict[str, str]


def export(
    bags: Sequence[Path], profile: Profile, out: Path, actions: Poses, instruction: str, *, relative: bool = False
) -> DatasetRecord:
    """The wrench is left out on purpose: lerobot would feed any observation to the backbone."""
    refuse_existing(out)
    folder, identities = partial_path(out), {bag: identity(bag, instruction) for bag in bags}
    with alone_in(out):
        bookmark = _bookmark(folder, f"{digest(profile)} {actions}", {*identities.values()})
        try:
            statistics = _fill(folder, identities, bookmark, profile, actions, instruction)
            if not bookmark.used:
                raise UserError("no episode is fit to learn from; the reasons are above")
            statistics |= {features.ACTION: _relative_statistics(folder, profile)} if relative else {}
            _floor_spreads(folder, statistics)
            used = list(bookmark.used.values())
            record = DatasetRecord(setting=Setting.of(profile), actions=actions, relative=relative, episodes=used)
            record.write(folder / "meta" / RECORD)
            folder.rename(out)
        finally:
            if not (folder / BOOKMARK).exists():
                shutil.rmtree(folder, ignore_errors=True)
    return record


def _bookmark(folder: Path, settings: str, identities: set[str]) -> Bookmark:
    """Go on from an earlier one if that was the same work. It is taken away, since lerobot's files are now open."""
    if (path := folder / BOOKMARK).exists():
        earlier = read_record(Bookmark, path, "")
        path.unlink()
        if earlier.settings == settings and earlier.used.keys() <= identities:
            return earlier
    shutil.rmtree(folder, ignore_errors=True)
    return Bookmark(settings=settings, used={})


def _fill(
    folder: Path, bags: dict[Path, str], bookmark: Bookmark, profile: Profile, actions: Poses, instruction: str
) -> dict[str, Any]:
    """A bag with gaps becomes one of lerobot's episodes for each stretch between them. Return the statistics."""
    missing = [bag for bag in bags if bags[bag] not in bookmark.used]
    use = Use.DESIRED if actions == Poses.DESIRED else Use.DATASET
    dataset, interrupted = _open(folder, profile), False
    try:
        for episode in demonstrations(missing, profile, "dataset", use, instruction):
            with postponed_interrupt():
                for times in episode.stretches(profile):
                    for frame in frames(episode, times, profile, actions, episode.labels.instruction or instruction):
                        dataset.add_frame(frame)
                    dataset.save_episode(parallel_encoding=False)
                bookmark.used[bags[episode.path]] = episode.path.name
    except KeyboardInterrupt:
        interrupted = True
        raise
    finally:
        dataset.finalize()
        if interrupted and bookmark.used:
            bookmark.write(folder / BOOKMARK)
            say("Interrupted. The same command resumes.")
    return dict(dataset.meta.stats or {})


def _open(folder: Path, profile: Profile) -> Any:
    import datasets
    from lerobot.datasets import LeRobotDataset

    datasets.disable_progress_bars()
    if folder.exists():
        return LeRobotDataset.resume(REPO_ID, folder, **_WRITING)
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
        REPO_ID, profile.policy.rate, columns, folder, profile.robot, use_videos=video, **_WRITING
    )


def _relative_statistics(folder: Path, profile: Profile) -> Any:
    """Of a chunk's actions less the state, which is what lerobot's `use_relative_actions` scales."""
    from lerobot.datasets import LeRobotDataset
    from lerobot.datasets.compute_stats import compute_relative_action_stats

    dataset = LeRobotDataset(REPO_ID, folder, video_backend="pyav")
    try:
        return compute_relative_action_stats(dataset.hf_dataset, dataset.features, profile.policy.horizon, ["gripper"])
    except RuntimeError as error:
        raise UserError(f"no relative statistics ({first_line(error)}); lower policy.horizon") from None


def _floor_spreads(folder: Path, statistics: dict[str, Any]) -> None:
    from lerobot.datasets import write_stats

    write_stats(statistics | {key: floored(statistics[key]) for key in (features.STATE, features.ACTION)}, folder)


def frames(
    episode: Episode, times: Stamps, profile: Profile, actions: Poses, instruction: str
) -> Iterator[dict[str, Any]]:
    """A frame's action is the configuration one step after its observation."""
    layout, learnt = Layout(profile), episode.configurations(actions)
    for time in times.tolist():
        observation, after = episode.sensors.observe(time, instruction), time + profile.policy.step
        wanted = learnt.at(after)
        action = replace(observation, pose=wanted, joints=wanted, gripper=episode.gripper_command(after))
        yield {
            features.STATE: layout.vector(layout.states[features.STATE], observation),
            features.ACTION: layout.vector(layout.action, action),
            **{features.image_key(camera): image for camera, image in observation.images.items()},
            "task": instruction,
        }

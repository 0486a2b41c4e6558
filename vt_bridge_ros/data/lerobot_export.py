"""Episodes into a LeRobot dataset."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from vt_bridge_ros.core import features
from vt_bridge_ros.core.errors import UserError, first_line
from vt_bridge_ros.core.layout import Layout
from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.core.spaces import space_of
from vt_bridge_ros.data.episodes import Episode, demonstrations
from vt_bridge_ros.data.provenance import RECORD, DatasetRecord, Poses, Setting
from vt_bridge_ros.data.spreads import floored
from vt_bridge_ros.system.files import new_folder

REPO_ID = "local/vt_bridge"
# Up to this size, stills decode faster than video frames and take little room.
MAX_STILL_PIXELS = 128 * 128


def export(
    bags: Sequence[Path], profile: Profile, out: Path, actions: Poses, instruction: str, *, relative: bool = False
) -> DatasetRecord:
    """The wrench is left out on purpose: lerobot would feed any observation to the backbone."""
    with new_folder(out) as folder:
        dataset = _create(folder, profile)
        used = []
        try:
            for episode in demonstrations(bags, profile, "dataset"):
                for frame in frames(episode, profile, actions, episode.instruction(instruction)):
                    dataset.add_frame(frame)
                dataset.save_episode(parallel_encoding=False)
                used.append(episode.path.name)
        finally:
            dataset.finalize()
        if not used:
            raise UserError("no episode is fit to learn from; the reasons are above")
        statistics = dataset.meta.stats | ({features.ACTION: _relative_statistics(folder, profile)} if relative else {})
        _floor_spreads(folder, statistics)
        record = DatasetRecord(setting=Setting.of(profile), actions=actions, relative=relative, episodes=used)
        record.write(folder / "meta" / RECORD)
    return record


def _create(folder: Path, profile: Profile) -> Any:
    import datasets
    from lerobot.datasets import LeRobotDataset

    datasets.disable_progress_bars()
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
        REPO_ID,
        profile.policy.rate,
        columns,
        folder,
        profile.robot,
        use_videos=video,
        video_backend="pyav",
        image_writer_threads=2,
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


def frames(episode: Episode, profile: Profile, actions: Poses, instruction: str) -> Iterator[dict[str, Any]]:
    """A frame's action is the configuration one step after its observation."""
    layout, learnt = Layout(profile), episode.configurations(actions)
    for time in episode.frame_times(profile).tolist():
        observation, after = episode.sensors.observe(time, instruction), time + profile.policy.step
        wanted = learnt.at(after)
        action = replace(observation, pose=wanted, joints=wanted, gripper=episode.gripper_command(after))
        yield {
            features.STATE: layout.vector(layout.states[features.STATE], observation),
            features.ACTION: layout.vector(layout.action, action),
            **{features.image_key(camera): image for camera, image in observation.images.items()},
            "task": instruction,
        }

"""The residual dataset: a backbone replayed on demonstrations, and what it should have added (equation 6)."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from vt_bridge_ros.core.chunk import Backbone
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.profile import ActionSpace, Profile
from vt_bridge_ros.core.spaces import GEOMETRIES
from vt_bridge_ros.core.units import Array, Stamps
from vt_bridge_ros.data.episodes import Episode, demonstrations
from vt_bridge_ros.data.provenance import RECORD, ResidualRecord
from vt_bridge_ros.system.files import write_whole
from vt_bridge_ros.system.progress import say
from vt_bridge_ros.system.records import Record, read_record

INDEX = "episodes.json"
BATCH = 16
# The length of the force window, in frames.
MASKED_WINDOW = 50


class ResidualIndex(Record):
    """Written last: a folder without it is unfinished."""

    episodes: list[str]


@dataclass(frozen=True)
class ResidualEpisode:
    """For T frames and N chunks of H steps. Step k of chunk i falls on frame starts[i] + k."""

    load: Array  # T rows of wrench or joint torques
    wanted: Array  # T configurations, the target one step after each frame
    contact: NDArray[np.bool_]  # T
    starts: Stamps  # N
    chunks: Array  # N x H configurations
    peak_force: Array  # 1

    def residuals(self, chunk: int, space: ActionSpace) -> Array:
        """Wanted minus predicted, and zero out of contact. It ends where the episode does."""
        frames = slice(self.starts[chunk], self.starts[chunk] + self.chunks.shape[1])
        wanted = self.wanted[frames]
        return GEOMETRIES[space].difference(wanted, self.chunks[chunk, : len(wanted)]) * self.contact[frames, None]


def build(
    bags: Sequence[Path], profile: Profile, backbone: Backbone, record: ResidualRecord, out: Path, instruction: str
) -> int:
    """Write one file for each episode, keeping those of an earlier, interrupted run. Return their number."""
    record.claim(out / RECORD)
    (out / INDEX).unlink(missing_ok=True)
    files = {bag: _file_name(bag, instruction) for bag in bags}
    for episode in demonstrations([bag for bag in bags if not (out / files[bag]).exists()], profile, "residuals"):
        backbone.reset(record.seed + crc32(episode.path.name.encode()))
        replayed = replay_backbone(episode, profile, backbone, record, episode.instruction(instruction))
        if replayed is None:
            say(f"left out {episode.path}: its wrench is NaN or exactly zero too often; record it again")
            continue
        arrays = {name: np.ascontiguousarray(array) for name, array in vars(replayed).items()}
        write_whole(out / files[episode.path], safetensors.numpy.save(arrays))
    done = [name for name in files.values() if (out / name).exists()]
    if not done:
        raise UserError("no episode is fit to learn from; the reasons are above")
    ResidualIndex(episodes=done).write(out / INDEX)
    return len(done)


def _file_name(bag: Path, instruction: str) -> str:
    """A bag that is marked, recorded again or found in another folder does not take an earlier one's file."""
    parts = [bag] if bag.is_file() else sorted(bag.iterdir())
    identity = (bag.resolve(), instruction, [part.stat().st_mtime_ns for part in parts])
    return f"{bag.stem}-{crc32(repr(identity).encode()):08x}.safetensors"


def replay_backbone(
    episode: Episode, profile: Profile, backbone: Backbone, record: ResidualRecord, instruction: str
) -> ResidualEpisode | None:
    """None if no chunk is clear of invalid wrenches."""
    times, step = episode.frame_times(profile), profile.policy.step
    starts = np.arange(0, len(times), record.stride)
    # No sample's force window or target may touch a stretch in which the wrench was invalid.
    earliest, latest = times[starts] - MASKED_WINDOW * step, times[starts] + record.horizon * step
    starts = starts[episode.blind.searchsorted(earliest) == episode.blind.searchsorted(latest)]
    if not len(starts):
        return None
    observations = [episode.sensors.observe(time, instruction) for time in times[starts].tolist()]
    chunks = np.concatenate([backbone.predict(observations[i : i + BATCH]) for i in range(0, len(starts), BATCH)])
    if not np.isfinite(chunks).all():
        raise UserError(f"the backbone predicts NaN on {episode.path}; check its checkpoint")
    contact = np.linalg.norm(episode.wrenches(times, step)[:, :3], axis=1) > record.contact_force
    wanted, peak = episode.configurations(record.target).at(times + step), np.array([episode.peak_force])
    # The last column is the gripper, which stays the backbone's business.
    return ResidualEpisode(episode.loads(times, step), wanted, contact, starts, chunks[..., :-1], peak)


def load(folder: Path) -> tuple[ResidualRecord, dict[str, ResidualEpisode]]:
    remedy = "give the folder of a finished `vt-bridge residuals`"
    record, index = (
        read_record(ResidualRecord, folder / RECORD, remedy),
        read_record(ResidualIndex, folder / INDEX, remedy),
    )
    try:
        return record, {name: ResidualEpisode(**safetensors.numpy.load_file(folder / name)) for name in index.episodes}
    except (safetensors.SafetensorError, TypeError) as error:
        raise UserError(f"a file in {folder} is damaged ({error}); make the residuals again") from None

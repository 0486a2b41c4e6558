"""Replaying a backbone on demonstrations, one episode and one batch at a time."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from itertools import batched
from pathlib import Path
from zlib import crc32

import numpy as np

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError, first_line
from vt_bridge_ros.core.policy.chunk import Backbone
from vt_bridge_ros.core.robot.stamps import crosses
from vt_bridge_ros.core.units import SECOND
from vt_bridge_ros.data.bags.folders import identity
from vt_bridge_ros.data.datasets.free_space import FreeSpaceError
from vt_bridge_ros.data.datasets.residuals import INDEX, Replayed, ResidualIndex
from vt_bridge_ros.data.episodes import Episode
from vt_bridge_ros.data.provenance import RECORD, ReplayRecord, ResidualRecord
from vt_bridge_ros.data.quality.fitness import demonstrations
from vt_bridge_ros.data.quality.problems import Use
from vt_bridge_ros.system.progress import progress, say

BATCH = 16
# Unless a stride is given, an episode gets one chunk for so many frames, however many samples are drawn.
FRAMES_PER_CHUNK = 2
# The length of the force window, in frames.
MASKED_WINDOW = 50


def build(
    bags: Sequence[Path],
    profile: Profile,
    load_backbone: Callable[[], Backbone],
    record: ResidualRecord,
    out: Path,
    instruction: str = "",
    batch_size: int = BATCH,
) -> tuple[int, FreeSpaceError]:
    """Write one file for each episode that has none yet, and load the backbone only for that. Count all."""
    replay = ReplayRecord(**record.model_dump(include={*ReplayRecord.model_fields}))
    # A new folder is claimed only with its first episode, so that a refused mapping can be corrected.
    if (out / RECORD).exists():
        replay.claim(out / RECORD)
    files = {bag: out / _file_name(bag, instruction) for bag in bags}
    backbone: Backbone | None = None
    first = True
    with ExitStack() as stack:
        missing = [bag for bag in bags if not files[bag].exists()]
        for episode in demonstrations(missing, profile, "residuals", Use.RESIDUALS, instruction):
            text = episode.labels.instruction or instruction
            backbone = backbone or stack.enter_context(closing(load_backbone()))
            backbone.reset(record.seed + crc32(episode.path.name.encode()))
            if not (replayed := replay_backbone(episode, profile, backbone, record, text, batch_size)):
                say(f"left out {episode.path}: every chunk touches a gap or an invalid wrench; record it again")
                continue
            if first:
                first = False
                say(f"Free-space error on {episode.path.name}: {_free_space_error([replayed], record)}")
                replay.write(out / RECORD)
                (out / INDEX).unlink(missing_ok=True)
            replayed.write(files[episode.path])
    if not (done := [path for path in files.values() if path.exists()]):
        raise UserError("no episode is fit to learn from; the reasons are above")
    error = _free_space_error(map(Replayed.read, done), record)
    ResidualIndex(settings=record, episodes=[path.name for path in done]).write(out / INDEX)
    return len(done), error


def replay_backbone(
    episode: Episode,
    profile: Profile,
    backbone: Backbone,
    record: ReplayRecord,
    instruction: str,
    batch_size: int = BATCH,
) -> Replayed | None:
    """None if no chunk is clear of gaps and invalid wrenches."""
    times, step, sensors = episode.frame_times(profile), profile.policy.step, episode.sensors
    samples = record.samples if backbone.stochastic else 1
    starts = np.arange(0, len(times), record.stride or FRAMES_PER_CHUNK * samples)
    # No sample's force window or target may touch one. force-servo's targets look a second past their chunk.
    earliest, latest = times[starts] - MASKED_WINDOW * step, times[starts] + record.horizon * step + SECOND
    starts = starts[~crosses(episode.unfelt, earliest, latest)].repeat(samples)
    if not len(starts):
        return None
    chunks = []
    for batch in progress(list(batched(times[starts].tolist(), batch_size)), episode.path.name, inner=True):
        observations = [sensors.observe(time, instruction, backbone.history, int(times[0])) for time in batch]
        try:
            # The last column is the gripper, which stays the backbone's business.
            chunks.append(backbone.predict(observations)[..., :-1].astype(np.float32))
        except (UserError, RuntimeError) as error:
            remedy = "" if isinstance(error, UserError) else "; if memory ran out, lower --batch-size"
            raise UserError(f"the backbone failed on {episode.path}: {first_line(error)}{remedy}") from None
    force = episode.forces(times, step)
    executed, desired = (stream.at(times + step) for stream in (sensors.configuration, episode.desired))
    peak = np.array([episode.peak_force])
    return Replayed(episode.loads(times, step), force, executed, desired, starts, np.concatenate(chunks), peak)


def _free_space_error(episodes: Iterable[Replayed], record: ResidualRecord) -> FreeSpaceError:
    error = FreeSpaceError(record.setting.action_space, record.contact_force)
    for each in episodes:
        error.add(each)
    return error


def _file_name(bag: Path, instruction: str) -> str:
    return f"{bag.stem}-{identity(bag, instruction)}.safetensors"

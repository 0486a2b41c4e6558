"""Building a residual dataset by replaying a backbone on demonstrations, one episode and one batch at a time."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from itertools import batched
from pathlib import Path
from zlib import crc32

import numpy as np

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError, first_line
from vt_bridge_ros.core.policy.chunk import Backbone
from vt_bridge_ros.core.robot.stamps import overlaps_any
from vt_bridge_ros.core.units import SECOND
from vt_bridge_ros.data.bags.folders import cache_key
from vt_bridge_ros.data.datasets.free_space import FreeSpaceError
from vt_bridge_ros.data.datasets.residuals import INDEX_FILE, ReplayedEpisode, ResidualIndex
from vt_bridge_ros.data.episodes import Episode
from vt_bridge_ros.data.provenance import RECORD_FILE, ReplayRecord, ResidualRecord
from vt_bridge_ros.data.quality.fitness import demonstrations
from vt_bridge_ros.data.quality.problems import Use
from vt_bridge_ros.system.progress import print_line, progress

DEFAULT_BATCH_SIZE = 16
# Unless a stride is given, an episode gets one chunk for this many frames, however many samples are drawn.
FRAMES_PER_CHUNK = 2
# A corrector's force window looks this far back from a chunk's start.
FORCE_WINDOW_FRAMES = 50
# force-servo's targets look this far past a chunk's end.
TARGET_LOOKAHEAD_NS = SECOND


def build_residuals(
    bags: Sequence[Path],
    profile: Profile,
    load_backbone: Callable[[], Backbone],
    record: ResidualRecord,
    out: Path,
    instruction: str = "",
    batch_size: int = DEFAULT_BATCH_SIZE,
) -> tuple[int, FreeSpaceError]:
    """Write a residual dataset to `out`. Return its number of episodes, and the backbone's error out of contact.

    An episode that has its file already is not replayed again, and the backbone is loaded only if one has none.
    `instruction` is for bags that hold none.
    """
    replay_record = ReplayRecord(**record.model_dump(include=set(ReplayRecord.model_fields)))
    # A new folder is claimed only with its first episode, so that a refused mapping can be corrected.
    if (out / RECORD_FILE).exists():
        replay_record.claim(out / RECORD_FILE)
    files = {bag: out / f"{bag.stem}-{cache_key(bag, instruction)}.safetensors" for bag in bags}
    missing = [bag for bag in bags if not files[bag].exists()]
    backbone: Backbone | None = None
    first = True
    with ExitStack() as stack:
        for episode in demonstrations(missing, profile, "residuals", Use.RESIDUALS, instruction):
            if backbone is None:
                backbone = stack.enter_context(closing(load_backbone()))
            # Each episode has a seed of its own, so that resuming changes nothing.
            backbone.reset(record.seed + crc32(episode.path.name.encode()))
            own_instruction = episode.labels.instruction or instruction
            replayed = replay_backbone(episode, profile, backbone, record, own_instruction, batch_size)
            if replayed is None:
                print_line(f"left out {episode.path}: every chunk touches a gap or an invalid wrench; record it again")
                continue
            if first:
                first = False
                print_line(f"Free-space error on {episode.path.name}: {_free_space_error([replayed], record)}")
                replay_record.write(out / RECORD_FILE)
                (out / INDEX_FILE).unlink(missing_ok=True)
            replayed.write(files[episode.path])
    done = [path for path in files.values() if path.exists()]
    if not done:
        raise UserError("no episode is fit to learn from; the reasons are above")
    error = _free_space_error(map(ReplayedEpisode.read, done), record)
    ResidualIndex(settings=record, episodes=[path.name for path in done]).write(out / INDEX_FILE)
    return len(done), error


def replay_backbone(
    episode: Episode,
    profile: Profile,
    backbone: Backbone,
    record: ReplayRecord,
    instruction: str,
    batch_size: int = DEFAULT_BATCH_SIZE,
) -> ReplayedEpisode | None:
    """Let a backbone predict chunks from an episode's observations.

    A chunk is left out if its force window or its targets touch a gap or an invalid wrench. Return None if all do.
    """
    times = episode.frame_times(profile)
    step = profile.policy.step
    sensors = episode.sensors
    samples = record.samples if backbone.stochastic else 1
    starts = np.arange(0, len(times), record.stride or FRAMES_PER_CHUNK * samples)
    earliest = times[starts] - FORCE_WINDOW_FRAMES * step
    latest = times[starts] + record.horizon * step + TARGET_LOOKAHEAD_NS
    starts = starts[~overlaps_any(episode.wrench_gaps, earliest, latest)].repeat(samples)
    if not len(starts):
        return None
    chunks = []
    for batch in progress(list(batched(times[starts].tolist(), batch_size)), episode.path.name, inner=True):
        observations = [sensors.observe(time, instruction, backbone.history, int(times[0])) for time in batch]
        try:
            # The last column is the gripper, which no corrector changes.
            chunks.append(backbone.predict(observations)[..., :-1].astype(np.float32))
        except (UserError, RuntimeError) as error:
            remedy = "" if isinstance(error, UserError) else "; if memory ran out, lower --batch-size"
            raise UserError(f"the backbone failed on {episode.path}: {first_line(error)}{remedy}") from None
    return ReplayedEpisode(
        load=episode.loads(times, step),
        force=episode.forces(times, step),
        executed=sensors.configuration.at(times + step),
        desired=episode.desired.at(times + step),
        starts=starts,
        chunks=np.concatenate(chunks),
        peak_force=np.array([episode.peak_force]),
    )


def _free_space_error(episodes: Iterable[ReplayedEpisode], record: ResidualRecord) -> FreeSpaceError:
    error = FreeSpaceError(record.setting.action_space, record.contact_force)
    for episode in episodes:
        error.add(episode)
    return error

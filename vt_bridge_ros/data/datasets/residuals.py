"""The residual dataset: a backbone's chunks on demonstrations, and what it should have added (equation 6)."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from vt_bridge_ros.core.arrays import Array, Floats, Stamps
from vt_bridge_ros.core.config.profile import ActionSpace
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.robot.spaces import GEOMETRIES
from vt_bridge_ros.data.provenance import Poses, ResidualRecord
from vt_bridge_ros.system.files import write_whole
from vt_bridge_ros.system.records import Record, read_record

INDEX = "episodes.json"


class ResidualIndex(Record):
    """Written last: a folder without it is unfinished."""

    settings: ResidualRecord
    episodes: list[str]


@dataclass(frozen=True)
class Replayed:
    """As stored, for T frames and N chunks of H steps. Step k of chunk i falls on frame starts[i] + k."""

    load: Array  # T rows of wrench or joint torques
    force: Array  # T
    executed: Array  # T configurations, one step after each frame
    desired: Array  # the same
    starts: Stamps  # N, repeated for the samples of one observation
    chunks: Floats  # N x H configurations
    peak_force: Array  # 1

    def write(self, path: Path) -> None:
        write_whole(
            path, safetensors.numpy.save({name: np.ascontiguousarray(each) for name, each in vars(self).items()})
        )

    @classmethod
    def read(cls, path: Path) -> "Replayed":
        try:
            return cls(**safetensors.numpy.load_file(path))
        except (safetensors.SafetensorError, TypeError) as error:
            raise UserError(f"{path} is damaged ({error}); remove it, and run `residuals` again") from None

    def toward(self, target: Poses, contact_force: float) -> "ResidualEpisode":
        wanted = self.desired if target == Poses.DESIRED else self.executed
        chunks = self.chunks.astype(np.float64)
        contact = self.force > contact_force
        return ResidualEpisode(self.load, self.executed, wanted, contact, self.starts, chunks, self.peak_force)


@dataclass(frozen=True)
class ResidualEpisode:
    load: Array
    executed: Array
    wanted: Array
    contact: NDArray[np.bool_]
    starts: Stamps
    chunks: Array
    peak_force: Array

    def residuals(self, chunk: int, space: ActionSpace) -> Array:
        """Wanted minus predicted, and zero out of contact. It ends where the episode does."""
        frames = slice(self.starts[chunk], self.starts[chunk] + self.chunks.shape[1])
        wanted = self.wanted[frames]
        return GEOMETRIES[space].difference(wanted, self.chunks[chunk, : len(wanted)]) * self.contact[frames, None]


def load(folder: Path, target: Poses = Poses.DESIRED) -> tuple[ResidualRecord, dict[str, ResidualEpisode]]:
    index = read_record(ResidualIndex, folder / INDEX, "give the folder of a finished `vt-bridge residuals`")
    record = index.settings
    return record, {name: Replayed.read(folder / name).toward(target, record.contact_force) for name in index.episodes}

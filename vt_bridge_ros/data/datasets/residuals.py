"""The residual dataset: a backbone's chunks on demonstrations, and what should have been added to them.

A chunk is the sequence of configurations that a backbone predicts from one observation. A residual is the wanted
configuration minus the predicted one (equation 6 of the VT-Bridge paper).
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from vt_bridge_ros.core.arrays import Array, Configuration, Floats, Load, Offset
from vt_bridge_ros.core.config.profile import ActionSpace
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.robot.spaces import GEOMETRIES
from vt_bridge_ros.data.provenance import Poses, ResidualRecord
from vt_bridge_ros.system.files import write_atomically
from vt_bridge_ros.system.records import Record, read_record

INDEX_FILE = "episodes.json"


class ResidualIndex(Record):
    """A residual dataset's settings and the names of its files. It is written last, and so marks a finished folder."""

    settings: ResidualRecord
    episodes: list[str]


@dataclass(frozen=True)
class ResidualEpisode:
    """One demonstration with a backbone's predictions on it: what a corrector is trained on.

    The episode has T frames, 1 / policy.rate seconds apart. The backbone predicted N chunks of H steps each. Step k of
    chunk i belongs to frame `starts[i] + k`, so the last chunks may reach past the episode's end.

    A configuration has C numbers, and a load has L. In the `cartesian` action space, a configuration is the tool's
    pose in the base frame, x y z in m and the quaternion qx qy qz qw (C = 7). A load is then a wrench in base axes,
    fx fy fz in N and tx ty tz in Nm about the tool (L = 6). In the `joint` space they are the joint angles in rad and
    the external joint torques in Nm, one for each joint. The gripper is in neither.

    Attributes:
        load: (T, L). The tared load on the robot, averaged over the step before each frame.
        executed: (T, C). The measured configuration, one step after each frame. So the one that was measured at
            frame t is `executed[t - 1]`.
        wanted: (T, C). What a corrected chunk should hold for each frame: the target that the operator had given one
            step after it. For a method that learns toward the executed poses, it equals `executed`.
        contact: (T,), boolean. Whether the magnitude of the averaged force exceeds the dataset's `contact_force`, in
            N. It is False wherever the wrench is not known.
        starts: (N,), integer. The frame whose observation each chunk was predicted from, in rising order. It repeats
            if several chunks were sampled from one observation.
        chunks: (N, H, C). The backbone's predictions, as absolute configurations.
        peak_force: (1,). The largest unfiltered force of the whole demonstration, in N.

    The T frames include any gaps of the recording, in which the streams hold their last value. No chunk starts near a
    gap, so take samples by way of `starts`.
    """

    load: Load
    executed: Configuration
    wanted: Configuration
    contact: NDArray[np.bool_]
    starts: NDArray[np.int64]
    chunks: Configuration
    peak_force: Array

    def residuals(self, chunk: int, space: ActionSpace) -> Offset:
        """Return wanted minus predicted for each step of one chunk, and zero for the steps out of contact.

        There are H rows, or fewer if the episode ends first. A row is a translation in m and a rotation vector in rad,
        both in base axes, or in joint space one angle in rad for each joint.
        """
        frames = slice(self.starts[chunk], self.starts[chunk] + self.chunks.shape[1])
        wanted = self.wanted[frames]
        offsets = GEOMETRIES[space].difference(wanted, self.chunks[chunk, : len(wanted)])
        return offsets * self.contact[frames, None]


@dataclass(frozen=True)
class ReplayedEpisode:
    """One file of a residual dataset: a demonstration of T frames, and a backbone's N chunks of H steps on it.

    It keeps the force and both kinds of poses, so that the threshold of contact and the target can be changed without
    the backbone. The field names are the file's keys. Frames and units are those of `ResidualEpisode`.
    """

    # (T, L): the wrench or the joint torques.
    load: Load
    # (T,): the magnitude of the force in N, or zero where it is not known.
    force: Array
    # (T, C): the measured configuration, one step after each frame.
    executed: Configuration
    # (T, C): the controller's target, one step after each frame.
    desired: Configuration
    # (N,): the frame at which each chunk starts.
    starts: NDArray[np.int64]
    # (N, H, C): the predicted configurations.
    chunks: Floats
    # (1,), in N.
    peak_force: Array

    def write(self, path: Path) -> None:
        arrays = {name: np.ascontiguousarray(array) for name, array in vars(self).items()}
        write_atomically(path, safetensors.numpy.save(arrays))

    @classmethod
    def read(cls, path: Path) -> "ReplayedEpisode":
        try:
            return cls(**safetensors.numpy.load_file(path))
        except (safetensors.SafetensorError, TypeError) as error:
            raise UserError(f"{path} is damaged ({error}); remove it, and run `residuals` again") from None

    def for_training(self, target: Poses, contact_force: float) -> ResidualEpisode:
        """Return the episode for training toward these poses, with contact above `contact_force` in N."""
        return ResidualEpisode(
            load=self.load,
            executed=self.executed,
            wanted=self.desired if target == Poses.DESIRED else self.executed,
            contact=self.force > contact_force,
            starts=self.starts,
            chunks=self.chunks.astype(np.float64),
            peak_force=self.peak_force,
        )


def load(folder: Path, target: Poses = Poses.DESIRED) -> tuple[ResidualRecord, dict[str, ResidualEpisode]]:
    """Read a finished residual dataset. Return its settings, and its episodes by file name."""
    index = read_record(ResidualIndex, folder / INDEX_FILE, "give the folder of a finished `vt-bridge residuals`")
    record = index.settings
    episodes = {
        name: ReplayedEpisode.read(folder / name).for_training(target, record.contact_force) for name in index.episodes
    }
    return record, episodes

"""A corrector on disk: weights as safetensors, and JSON that says what they were trained for."""

from pathlib import Path

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, ConfigDict, Field

from vt_bridge_ros.core import poses
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.core.units import Array, Floats
from vt_bridge_ros.data.provenance import ResidualRecord
from vt_bridge_ros.system.records import Record, read_record

WEIGHTS = "corrector.safetensors"
DESCRIPTION = "corrector.json"

type Six = tuple[float, float, float, float, float, float]


class Architecture(BaseModel):
    """The paper gives 0.98M parameters and no sizes. These give 981,446 with its horizon and window of 50."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    window: int = Field(50, ge=1, le=250)
    width: int = 128
    heads: int = 4
    layers: int = 2
    feed_forward: int = 512
    head: tuple[int, int] = (384, 192)
    step_index: bool = False


class Normalisation(BaseModel):
    """Poses enter the network as offsets from `origin`. Zero force and zero residual stay zero."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    origin: tuple[float, float, float, float, float, float, float]
    offset_scale: Six
    wrench_scale: Six
    residual_scale: Six

    def plan(self, plan: Array) -> Floats:
        return (poses.difference(plan, np.array(self.origin)) / self.offset_scale).astype(np.float32)

    def wrench(self, wrench: Array) -> Floats:
        return (wrench / self.wrench_scale).astype(np.float32)


class CorrectorRecord(Record):
    method: str
    data: ResidualRecord
    architecture: Architecture
    normalisation: Normalisation
    seed: int
    steps: int
    validation_episodes: list[str]
    validation_error_m: float
    zero_error_m: float


def describe(folder: Path, profile: Profile) -> CorrectorRecord:
    """Read a corrector's description, and refuse one that was trained for something else."""
    record = read_record(CorrectorRecord, folder / DESCRIPTION, "give a corrector made by `vt-bridge train`")
    data = record.data
    data.setting.require(profile, folder)
    for key, then, now in (
        ("policy.horizon", data.horizon, profile.policy.horizon),
        ("wrench.frame", data.wrench_frame, profile.wrench.frame),
        ("wrench.sign", data.wrench_sign, profile.wrench.sign),
    ):
        if then != now:
            raise UserError(f"{folder} was made for {key} {then} (now {now}); use its profile, or train again")
    return record


def read_weights(folder: Path) -> dict[str, Floats]:
    try:
        return safetensors.numpy.load_file(folder / WEIGHTS)
    except (safetensors.SafetensorError, FileNotFoundError):
        raise UserError(f"{folder / WEIGHTS} is missing or damaged; restore it, or train again") from None

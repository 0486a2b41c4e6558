"""A corrector on disk: weights as safetensors, and JSON that says what they were trained for."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, ConfigDict, Field

from vt_bridge_ros.core.arrays import Array, Floats
from vt_bridge_ros.core.config.profile import ActionSpace, Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.robot.spaces import GEOMETRIES
from vt_bridge_ros.correctors import methods
from vt_bridge_ros.data.provenance import ResidualRecord
from vt_bridge_ros.system.records import Record, read_record

WEIGHTS = "corrector.safetensors"
DESCRIPTION = "corrector.json"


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
    # The paper's force encoder sees its whole window anew at each step. A causal one takes one token at a time.
    causal: bool = False

    @property
    def span(self) -> int:
        """How many tokens each causal layer attends to. Through all layers, they then reach across the window."""
        return (self.window - 1) // self.layers + 1


class Normalisation(BaseModel):
    """Plans enter the network as offsets from `origin`. Zero force and zero residual stay zero."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    action_space: ActionSpace
    origin: tuple[float, ...]
    offset_scale: tuple[float, ...]
    load_scale: tuple[float, ...]
    residual_scale: tuple[float, ...]

    def plan(self, plan: Array) -> Floats:
        offsets = GEOMETRIES[self.action_space].difference(plan, np.array(self.origin))
        return (offsets / self.offset_scale).astype(np.float32)

    def load(self, load: Array) -> Floats:
        return (load / self.load_scale).astype(np.float32)


class CorrectorRecord(Record):
    method: str
    data: ResidualRecord
    # Only the paper's network needs more than its weights' shapes.
    architecture: Architecture | None
    normalisation: Normalisation
    seed: int
    steps: int
    validation_episodes: list[str]
    # Root mean square, of the position in metres, of all joints in radians, or of force-servo's force in newtons.
    validation_error: float
    zero_error: float
    # That of a linear fit to the same inputs, for a corrector that learnt from bags alone.
    linear_error: float | None = None
    demonstrated_peak_n: float

    @property
    def backbone(self) -> str:
        return methods.FIXED_TARGET if self.method == methods.CORRECTOR_ONLY else self.data.backbone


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


def describe_together(folders: Sequence[Path], profile: Profile) -> list[CorrectorRecord]:
    """Of correctors that one adapter is to choose from. The first names the backbone that all need."""
    records = [describe(folder, profile) for folder in folders]
    backbones = {each.backbone for each in records} - {methods.ANY_BACKBONE}
    if len({each.method for each in records}) < len(records) or len(backbones) > 1:
        raise UserError("correctors that run together need different methods and the same backbone; give fewer")
    return sorted(records, key=lambda each: each.backbone == methods.ANY_BACKBONE)


def has_fixed_target(folder: Path, profile: Profile) -> bool:
    return (folder / DESCRIPTION).is_file() and describe(folder, profile).backbone == methods.FIXED_TARGET


def read_weights(folder: Path) -> dict[str, Floats]:
    try:
        return safetensors.numpy.load_file(folder / WEIGHTS)
    except (safetensors.SafetensorError, FileNotFoundError):
        raise UserError(f"{folder / WEIGHTS} is missing or damaged; restore it, or train again") from None

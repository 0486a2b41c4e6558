"""A corrector on disk: weights as safetensors, and JSON that says what they were trained for."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
from pydantic import Field, JsonValue, model_validator

from vt_bridge_ros.core.arrays import Floats
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.correctors.curves import Curves
from vt_bridge_ros.correctors.normalisation import Normalisation
from vt_bridge_ros.data.provenance import ResidualRecord
from vt_bridge_ros.system.files import new_folder
from vt_bridge_ros.system.records import Record, read_record

WEIGHTS = "corrector.safetensors"
DESCRIPTION = "corrector.json"
CURVES = "curves.csv"
# A copy of the user's file, in the checkpoint of a method that is not shipped.
SOURCE = "corrector.py"


class CorrectorRecord(Record):
    """The contents of corrector.json."""

    format_version: int = Field(2, ge=1, le=2)
    method: str
    # The fields of the method's own `Settings`.
    settings: dict[str, JsonValue]
    data: ResidualRecord
    normalisation: Normalisation
    seed: int
    steps: int
    validation_episodes: list[str]
    # Root mean square errors on those episodes: of the model, and of a model that always answers zero.
    # They are of the position in m or of all joints in rad, unless the method has an `error_unit`.
    validation_error: float | None
    zero_error: float | None
    # The error of a linear fit to the same inputs, for a corrector that learned from bags alone.
    linear_error: float | None = None
    demonstrated_peak_n: float

    @model_validator(mode="before")
    @classmethod
    def _migrate_version_1(cls, stored: Any) -> Any:
        """Version 1 stored only the transformer's sizes. All other settings were fixed at their present defaults."""
        if not isinstance(stored, dict) or stored.get("format_version") != 1:
            return stored
        migrated = dict(stored)
        sizes = migrated.pop("architecture", None) or {}
        if isinstance(sizes, dict):
            sizes = {key: value for key, value in sizes.items() if key != "causal"}
        return {"settings": sizes} | migrated


class Checkpoint(NamedTuple):
    record: CorrectorRecord
    weights: Mapping[str, Floats]


def read_description(folder: Path, profile: Profile) -> CorrectorRecord:
    """Read corrector.json, and refuse a corrector that was trained for another robot or other settings."""
    remedy = "give a folder that `vt-bridge train` made, or a corrector's Python file"
    record = read_record(CorrectorRecord, folder / DESCRIPTION, remedy)
    data = record.data
    data.setting.require(profile, folder)
    for key, trained, present in (
        ("policy.horizon", data.horizon, profile.policy.horizon),
        ("wrench.frame", data.wrench_frame, profile.wrench.frame),
        ("wrench.sign", data.wrench_sign, profile.wrench.sign),
    ):
        if trained != present:
            raise UserError(f"{folder} was made for {key} {trained} (now {present}); use its profile, or train again")
    return record


def read_weights(folder: Path) -> dict[str, Floats]:
    try:
        weights = safetensors.numpy.load_file(folder / WEIGHTS)
    except (safetensors.SafetensorError, FileNotFoundError):
        raise UserError(f"{folder / WEIGHTS} is missing or damaged; restore it, or train again") from None
    if name := _first_not_finite(weights):
        raise UserError(f"{name} in {folder / WEIGHTS} holds NaN or infinity; train again")
    return weights


def write_checkpoint(out: Path, checkpoint: Checkpoint, curves: Curves, source: bytes | None = None) -> None:
    """Write a new folder, whole or not at all. `source` is the user's file, for a method that is not shipped."""
    if name := _first_not_finite(checkpoint.weights):
        raise UserError(f"training left NaN or infinity in {name}; check the demonstrations with `vt-bridge inspect`")
    with new_folder(out) as folder:
        checkpoint.record.write(folder / DESCRIPTION)
        arrays = {name: np.array(values, order="C") for name, values in checkpoint.weights.items()}
        (folder / WEIGHTS).write_bytes(safetensors.numpy.save(arrays))
        (folder / CURVES).write_text(curves.csv())
        if source is not None:
            (folder / SOURCE).write_bytes(source)


def _first_not_finite(weights: Mapping[str, Floats]) -> str | None:
    return next((name for name, values in weights.items() if not np.isfinite(values).all()), None)

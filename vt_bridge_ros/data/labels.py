"""What an episode is and how it ended, kept in the custom_data of its bag's metadata.yaml."""

import math
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Json, TypeAdapter, ValidationError
from pydantic_core import to_json

from vt_bridge_ros.core.config.section import Name
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.messages import TrialState
from vt_bridge_ros.data.bags.metadata import METADATA, read_metadata, write_metadata

MAX_LENGTH_S = 1800


class Outcome(StrEnum):
    STRICT = "strict"
    LOOSE = "loose"
    FAILED = "failed"
    UNMARKED = "unmarked"
    VOID = "void"
    INTERRUPTED = "interrupted"


INTERRUPTED = {"outcome": Outcome.INTERRUPTED.value}


class Origin(BaseModel):
    """What an imported episode came from, and what its mapping said of the robot."""

    model_config = ConfigDict(frozen=True)

    source: str
    digest: str
    axes: Literal["tool", "base"]
    stiffness: float | None
    rotational_stiffness: float | None
    max_bias: float | None
    cameras: list[Name]
    gripper: bool
    desired: bool


class Labels(BaseModel):
    """A bag from another recorder has none of these, and gets the defaults."""

    model_config = ConfigDict(frozen=True)

    vt_bridge_format: Literal["1", "2"] = "2"
    episode: str = ""
    robot: str = ""
    task: str = ""
    method: str = ""
    instruction: str = ""
    outcome: Outcome = Outcome.UNMARKED
    trip: str = ""
    shadow: bool = False
    reduced: bool = False
    simulated: bool = False
    seed: int | None = None
    aim_error_m: float | None = None
    # For each topic that lost any, the messages that were published and not written.
    lost: Json[dict[str, int]] | None = None
    # The bag and the seconds of it that this one was cut from.
    cut: str | None = None
    imported: Json[Origin] | None = None

    @classmethod
    def of_trial(cls, trial: TrialState, episode: str, robot: str, method: str) -> "Labels":
        scene = {"task": trial.task, "instruction": trial.instruction, "seed": trial.seed, "simulated": True}
        return cls.model_validate({"episode": episode, "robot": robot, "method": method, **scene})

    def as_strings(self) -> dict[str, str]:
        return {
            key: to_json(value).decode() if isinstance(value, dict | Origin) else str(value)
            for key, value in self
            if value is not None
        }


def verdict(trial: TrialState, deadline: int, trip: str) -> dict[str, str]:
    """The labels that close a simulated trial. A trip is a failure, and nothing past the deadline counts."""
    outcome = Outcome.LOOSE if 0 < trial.loose <= deadline and not trip else Outcome.FAILED
    if 0 < trial.strict <= deadline and not trip:
        outcome = Outcome.STRICT
    aim = {} if math.isnan(trial.aim_error) else {"aim_error_m": f"{trial.aim_error:.5f}"}
    return {"outcome": outcome.value, "trip": trip, **aim}


def describe_loss(lost: Mapping[str, int]) -> str:
    return ", ".join(f"{count} on {topic}" for topic, count in lost.items())


def parse_labels(text: str) -> dict[str, str]:
    """Labels as the recorder's services take them: a JSON object of strings, or nothing."""
    try:
        labels = TypeAdapter(dict[str, str]).validate_json(text or "{}")
        Labels.model_validate(labels)
    except ValidationError as error:
        first = error.errors()[0]
        raise UserError(f"bad labels {list(first['loc'])}: {first['msg']}; give a JSON object of strings") from None
    return labels


def read_labels(bag: Path) -> Labels:
    """Those in metadata.yaml. A bare file has none there."""
    return labels_of(read_metadata(bag).get("custom_data"), bag)


def labels_of(custom_data: object, bag: Path) -> Labels:
    # rosbag2 writes text without quotes, so it may come back as a number or as nothing.
    pairs = custom_data.items() if isinstance(custom_data, dict) else ()
    try:
        return Labels.model_validate({key: str(value) for key, value in pairs if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        key, value = first["loc"][0], first["input"]
        remedy = "upgrade vt-bridge" if key == "vt_bridge_format" else first["msg"].lower()
        raise UserError(f"{bag / METADATA} has {key}: {value}; {remedy}") from None


def mark(bag: Path, outcome: Outcome) -> None:
    if not (metadata := read_metadata(bag)):
        raise UserError(f"{bag} has no readable {METADATA}; give a bag, or make one with `vt-bridge episode repair`")
    metadata["custom_data"] = (metadata.get("custom_data") or {}) | {"outcome": outcome.value}
    write_metadata(bag, metadata)

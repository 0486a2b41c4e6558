"""What an episode is and how it ended, kept in the custom_data of its bag's metadata.yaml."""

import io
import math
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from vt_bridge_ros.core.commands import TrialState
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.system.files import write_whole

METADATA = "metadata.yaml"
_ROOT = "rosbag2_bagfile_information"


class Outcome(StrEnum):
    STRICT = "strict"
    LOOSE = "loose"
    FAILED = "failed"
    UNMARKED = "unmarked"
    VOID = "void"
    INTERRUPTED = "interrupted"


INTERRUPTED = {"outcome": Outcome.INTERRUPTED.value}


class Labels(BaseModel):
    """A bag from another recorder has none of these, and gets the defaults."""

    model_config = ConfigDict(frozen=True)

    vt_bridge_format: Literal["1"] = "1"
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

    @classmethod
    def of_trial(cls, trial: TrialState, episode: str, robot: str, method: str) -> "Labels":
        scene = {"task": trial.task, "instruction": trial.instruction, "seed": trial.seed, "simulated": True}
        return cls.model_validate({"episode": episode, "robot": robot, "method": method, **scene})

    def as_strings(self) -> dict[str, str]:
        return {key: str(value) for key, value in self if value is not None}


def verdict(trial: TrialState, deadline: int, trip: str) -> dict[str, str]:
    """The labels that close a simulated trial. A trip is a failure, and nothing past the deadline counts."""
    outcome = Outcome.LOOSE if 0 < trial.loose <= deadline and not trip else Outcome.FAILED
    if 0 < trial.strict <= deadline and not trip:
        outcome = Outcome.STRICT
    aim = {} if math.isnan(trial.aim_error) else {"aim_error_m": f"{trial.aim_error:.5f}"}
    return {"outcome": outcome.value, "trip": trip, **aim}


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
    if bag.is_file():
        return Labels()
    try:
        return Labels.model_validate(read_metadata(bag).get("custom_data") or {})
    except ValidationError as error:
        first = error.errors()[0]
        key, value = first["loc"][0], first["input"]
        remedy = "upgrade vt-bridge" if key == "vt_bridge_format" else first["msg"].lower()
        raise UserError(f"{bag / METADATA} has {key}: {value}; {remedy}") from None


def mark(bag: Path, outcome: Outcome) -> None:
    metadata = read_metadata(bag)
    metadata["custom_data"] = (metadata.get("custom_data") or {}) | {"outcome": outcome.value}
    text = io.BytesIO()
    yaml = YAML(typ="safe")
    yaml.default_flow_style = False
    yaml.dump({_ROOT: metadata}, text)
    write_whole(bag / METADATA, text.getvalue())


def read_metadata(bag: Path) -> dict[str, Any]:
    try:
        return dict(YAML(typ="safe").load((bag / METADATA).read_bytes())[_ROOT])
    except (OSError, YAMLError, KeyError, TypeError):
        raise UserError(f"{bag} has no readable {METADATA}; give a bag, or run `ros2 bag reindex` on it") from None

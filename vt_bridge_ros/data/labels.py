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

# No episode may last longer.
MAX_EPISODE_LENGTH_S = 1800


class Outcome(StrEnum):
    """How an episode ended."""

    # The task was done completely.
    STRICT = "strict"
    # Only the task's weaker criterion of success was met.
    LOOSE = "loose"
    FAILED = "failed"
    # Nobody has judged it.
    UNMARKED = "unmarked"
    # The trial does not count, and is to be repeated.
    VOID = "void"
    # The recording was not ended properly.
    INTERRUPTED = "interrupted"


# The labels of a bag that was not ended properly.
INTERRUPTED_LABELS = {"outcome": Outcome.INTERRUPTED.value}


class ImportOrigin(BaseModel):
    """What an imported episode came from, and what its mapping said of the robot."""

    model_config = ConfigDict(frozen=True)

    # The name of the file or dataset.
    source: str
    # A checksum of the numbers and the mapping, by which a repeated import knows what is done.
    digest: str
    # Of the wrench.
    axes: Literal["tool", "base"]
    # In N/m, Nm/rad and N.
    stiffness: float | None
    rotational_stiffness: float | None
    max_bias: float | None
    cameras: list[Name]
    # Whether it has the gripper's width, and the desired poses.
    gripper: bool
    desired: bool


class Labels(BaseModel):
    """An episode's labels. A bag from another recorder has none of them, and gets the defaults."""

    model_config = ConfigDict(frozen=True)

    vt_bridge_format: Literal["1", "2"] = "2"
    # The episode's name in the guard's status.
    episode: str = ""
    robot: str = ""
    task: str = ""
    # What moved the arm: teleop, replay, backbone, or a corrector's method.
    method: str = ""
    instruction: str = ""
    outcome: Outcome = Outcome.UNMARKED
    # The guard's reason, if it tripped.
    trip: str = ""
    # The commissioning modes: corrections computed but not applied, and lowered limits.
    shadow: bool = False
    reduced: bool = False
    simulated: bool = False
    # These two only where the simulator judged: the scene, and how far from the centre the first touch was.
    seed: int | None = None
    aim_error_m: float | None = None
    # For each topic that lost any, the messages that were published and not written.
    lost: Json[dict[str, int]] | None = None
    # The bag and the seconds of it that this one was cut from.
    cut: str | None = None
    imported: Json[ImportOrigin] | None = None

    @classmethod
    def of_trial(cls, trial: TrialState, episode: str, robot: str, method: str) -> "Labels":
        """Return the labels with which the recording of a simulated trial begins."""
        scene = {"task": trial.task, "instruction": trial.instruction, "seed": trial.seed, "simulated": True}
        return cls.model_validate({"episode": episode, "robot": robot, "method": method, **scene})

    def as_strings(self) -> dict[str, str]:
        """Return the labels that are set, as text for a bag's custom_data."""
        return {
            key: to_json(value).decode() if isinstance(value, dict | ImportOrigin) else str(value)
            for key, value in self
            if value is not None
        }


def trial_outcome_labels(trial: TrialState, deadline: int, trip: str) -> dict[str, str]:
    """Return the labels that close a simulated trial. A trip is a failure, and no success past the deadline counts."""
    if trip:
        outcome = Outcome.FAILED
    elif 0 < trial.strict <= deadline:
        outcome = Outcome.STRICT
    elif 0 < trial.loose <= deadline:
        outcome = Outcome.LOOSE
    else:
        outcome = Outcome.FAILED
    labels = {"outcome": outcome.value, "trip": trip}
    if not math.isnan(trial.aim_error):
        labels["aim_error_m"] = f"{trial.aim_error:.5f}"
    return labels


def describe_loss(lost: Mapping[str, int]) -> str:
    """Say how many messages were lost on each topic."""
    return ", ".join(f"{count} on {topic}" for topic, count in lost.items())


def parse_labels(text: str) -> dict[str, str]:
    """Parse and check labels as the recorder's services take them: a JSON object of strings, or empty text."""
    try:
        labels = TypeAdapter(dict[str, str]).validate_json(text or "{}")
        Labels.model_validate(labels)
    except ValidationError as error:
        first = error.errors()[0]
        raise UserError(f"bad labels {list(first['loc'])}: {first['msg']}; give a JSON object of strings") from None
    return labels


def read_labels(bag: Path) -> Labels:
    """Read the labels in a bag's metadata.yaml. A bare file has no such file, and gets the defaults."""
    return labels_from_custom_data(read_metadata(bag).get("custom_data"), bag)


def labels_from_custom_data(custom_data: object, bag: Path) -> Labels:
    """Make labels of a bag's custom_data. `bag` is only named in errors."""
    # rosbag2 writes text without quotes, so it may come back as a number or as nothing.
    pairs = custom_data.items() if isinstance(custom_data, dict) else ()
    try:
        return Labels.model_validate({key: str(value) for key, value in pairs if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        key = first["loc"][0]
        remedy = "upgrade vt-bridge" if key == "vt_bridge_format" else first["msg"].lower()
        raise UserError(f"{bag / METADATA} has {key}: {first['input']}; {remedy}") from None


def mark(bag: Path, outcome: Outcome) -> None:
    """Set the outcome in a bag's metadata.yaml. Its storage files stay as they are."""
    metadata = read_metadata(bag)
    if not metadata:
        raise UserError(f"{bag} has no readable {METADATA}; give a bag, or make one with `vt-bridge episode repair`")
    metadata["custom_data"] = (metadata.get("custom_data") or {}) | {"outcome": outcome.value}
    write_metadata(bag, metadata)

"""What datasets and checkpoints were made for, so that a mismatch is refused before anything moves."""

from enum import StrEnum
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from vt_bridge_ros.core.config.profile import CARTESIAN, ActionSpace, Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.system.records import Record, differences, read_record

# The name of the file that says what a dataset or a backbone was made for.
RECORD_FILE = "vt_bridge.json"


class Poses(StrEnum):
    """Where the tool went, or where the operator asked it to go. In contact they differ by force / stiffness."""

    EXECUTED = "executed"
    DESIRED = "desired"


class Setting(BaseModel):
    """The parts of a profile that give learned numbers their meaning."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    robot: str
    action_space: ActionSpace
    base_frame: str
    # The policy's, in Hz.
    rate: int
    # Translational in N/m and rotational in Nm/rad, or one in Nm/rad for each joint.
    stiffness: tuple[float, ...]

    @classmethod
    def of(cls, profile: Profile) -> "Setting":
        gains = profile.controller
        cartesian = profile.action_space == CARTESIAN
        return cls(
            robot=profile.robot,
            action_space=profile.action_space,
            base_frame=profile.base_frame,
            rate=profile.policy.rate,
            stiffness=(gains.stiffness, gains.rotational_stiffness) if cartesian else gains.joint_stiffness,
        )

    def require(self, profile: Profile, owner: Path) -> None:
        """Raise an error if the profile differs. `owner` is the dataset or checkpoint that has this setting."""
        if changes := differences(self, Setting.of(profile)):
            raise UserError(f"{owner} was made for {changes}; use its profile, or train again")


class DatasetRecord(Record):
    """What a LeRobot dataset was made for. It is kept in its meta folder, and copied into backbones trained on it."""

    setting: Setting
    actions: Poses
    # Whether the actions' statistics are those of their offsets from the state.
    relative: bool = False
    # The names of the bags that it holds.
    episodes: list[str]


def read_dataset_record(dataset: Path) -> DatasetRecord:
    """Read the record of a dataset that `vt-bridge dataset` made."""
    return read_record(DatasetRecord, dataset / "meta" / RECORD_FILE, "give a folder made by `vt-bridge dataset`")


class ReplayRecord(Record):
    """Everything that decides which chunks a backbone predicts when it is replayed on demonstrations."""

    setting: Setting
    # The number of steps in a chunk.
    horizon: int
    wrench_frame: str
    wrench_sign: str
    backbone: str
    # How many chunks were asked for from each observation. A deterministic backbone gives one all the same.
    samples: int
    # How many frames apart the observations are, or None for the default.
    stride: int | None
    seed: int


class ResidualRecord(ReplayRecord):
    """Everything that decides a residual dataset: the replayed chunks, and the threshold of contact."""

    # In N. A residual is zero wherever the force is no larger.
    contact_force: float

    @classmethod
    def of(
        cls,
        profile: Profile,
        backbone: str,
        samples: int = 4,
        stride: int | None = None,
        seed: int = 0,
        contact_force: float | None = None,
    ) -> "ResidualRecord":
        return cls(
            setting=Setting.of(profile),
            horizon=profile.policy.horizon,
            wrench_frame=profile.wrench.frame,
            wrench_sign=profile.wrench.sign,
            backbone=backbone,
            samples=samples,
            stride=stride,
            seed=seed,
            contact_force=profile.wrench.contact_force if contact_force is None else contact_force,
        )

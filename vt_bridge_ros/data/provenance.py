"""What datasets and checkpoints were made for, so that a mismatch is refused before anything moves."""

from enum import StrEnum
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from vt_bridge_ros.core.config.profile import CARTESIAN, ActionSpace, Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.system.records import Record, differences, read_record

RECORD = "vt_bridge.json"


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
    rate: int
    # Translational and rotational, or one for each joint.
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
        if changes := differences(self, Setting.of(profile)):
            raise UserError(f"{owner} was made for {changes}; use its profile, or train again")


class DatasetRecord(Record):
    """Kept in a dataset's meta folder, and copied into the backbones trained on it."""

    setting: Setting
    actions: Poses
    # The actions' statistics are those of their offsets from the state.
    relative: bool = False
    episodes: list[str]


def describe_dataset(dataset: Path) -> DatasetRecord:
    return read_record(DatasetRecord, dataset / "meta" / RECORD, "give a folder made by `vt-bridge dataset`")


class ReplayRecord(Record):
    """All that decides a backbone's replayed chunks. `samples` and `stride` are as asked for."""

    setting: Setting
    horizon: int
    wrench_frame: str
    wrench_sign: str
    backbone: str
    samples: int
    stride: int | None
    seed: int


class ResidualRecord(ReplayRecord):
    """With that, what turns the chunks into residuals."""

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

"""What datasets and checkpoints were made for, so that a mismatch is refused before anything moves."""

from enum import StrEnum
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from vt_bridge_ros.core.chunk import CARTESIAN
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.system.records import Record, differences

RECORD = "vt_bridge.json"


class Poses(StrEnum):
    """Where the tool went, or where the operator asked it to go. In contact they differ by force / stiffness."""

    EXECUTED = "executed"
    DESIRED = "desired"


class Setting(BaseModel):
    """The parts of a profile that give learned numbers their meaning."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    robot: str
    action_space: str
    base_frame: str
    rate: int
    stiffness: float
    rotational_stiffness: float

    @classmethod
    def of(cls, profile: Profile) -> "Setting":
        return cls(
            robot=profile.robot,
            action_space=CARTESIAN,
            base_frame=profile.base_frame,
            rate=profile.policy.rate,
            stiffness=profile.controller.stiffness,
            rotational_stiffness=profile.controller.rotational_stiffness,
        )

    def require(self, profile: Profile, owner: Path) -> None:
        if changes := differences(self, Setting.of(profile)):
            raise UserError(f"{owner} was made for {changes}; use its profile, or train again")


class DatasetRecord(Record):
    """Kept in a dataset's meta folder, and copied into the backbones trained on it."""

    setting: Setting
    actions: Poses
    episodes: list[str]


class ResidualRecord(Record):
    setting: Setting
    horizon: int
    wrench_frame: str
    wrench_sign: str
    backbone: str
    target: Poses
    contact_force: float
    stride: int
    seed: int

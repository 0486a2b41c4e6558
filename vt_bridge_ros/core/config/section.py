"""The building blocks of a profile."""

from functools import cache
from typing import Annotated, Literal, Self, get_args, get_origin

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationInfo, field_validator, model_validator

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.geometry import poses

type Point = tuple[float, float, float]
type Quaternion = tuple[float, float, float, float]
Topic = Annotated[str, StringConstraints(pattern=r"^(/[A-Za-z_][A-Za-z0-9_]*)+$")]
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _true_is_no_number(cls, value: object, info: ValidationInfo) -> object:
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation is not bool:
            raise ValueError("give a value")
        return value

    @field_validator("*", mode="before")
    @classmethod
    def _a_choice_has_no_case(cls, value: object, info: ValidationInfo) -> object:
        annotation = cls.model_fields[str(info.field_name)].annotation
        kinds = (getattr(annotation, "__value__", annotation), *get_args(annotation))
        return value.lower() if isinstance(value, str) and Literal in map(get_origin, kinds) else value


class Placement(Section):
    """The pose of one frame in another."""

    position: Point = Field(description="x y z, m")
    orientation: Quaternion = Field(description="Quaternion x y z w")

    @property
    def pose(self) -> Array:
        return _pose(self.position, self.orientation)

    @model_validator(mode="after")
    def _is_a_pose(self) -> Self:
        if not poses.are_valid(np.array([*self.position, *self.orientation])):
            raise ValueError("orientation must be a unit quaternion x y z w")
        return self


@cache
def _pose(position: Point, orientation: Quaternion) -> Array:
    pose = poses.normalised(np.array([*position, *orientation]))
    pose.flags.writeable = False
    return pose

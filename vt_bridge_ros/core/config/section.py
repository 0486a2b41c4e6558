"""The base class of all sections of a profile, and the types of value that several sections share."""

from functools import cache
from typing import Annotated, Literal, Self, get_args, get_origin

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationInfo, field_validator, model_validator

from vt_bridge_ros.core.arrays import Pose
from vt_bridge_ros.core.geometry import poses

# x y z, in m.
type Point = tuple[float, float, float]
# A quaternion x y z w.
type Orientation = tuple[float, float, float, float]
# An absolute ROS name.
Topic = Annotated[str, StringConstraints(pattern=r"^(/[A-Za-z_][A-Za-z0-9_]*)+$")]
# An identifier, such as the name of a robot or a camera.
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]


class Section(BaseModel):
    """An immutable group of settings from a YAML file. It refuses unknown keys, NaN and infinity."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_boolean_as_number(cls, value: object, info: ValidationInfo) -> object:
        """Refuse `true` for a key that is not boolean, since pydantic would read it as 1."""
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation is not bool:
            raise ValueError("give a value")
        return value

    @field_validator("*", mode="before")
    @classmethod
    def _ignore_case_of_choice(cls, value: object, info: ValidationInfo) -> object:
        if isinstance(value, str) and choices_of(cls.model_fields[str(info.field_name)].annotation):
            return value.lower()
        return value


def choices_of(annotation: object) -> tuple[str, ...]:
    """Return the values of the `Literal` that a field's annotation is, is an alias of, or holds. Empty if none."""
    unaliased = getattr(annotation, "__value__", annotation)
    for candidate in (unaliased, *get_args(annotation)):
        if get_origin(candidate) is Literal:
            return get_args(candidate)
    return ()


class Placement(Section):
    """The pose of one frame in another."""

    position: Point = Field(description="The position x y z, in m")
    orientation: Orientation = Field(description="The orientation, as a unit quaternion x y z w")

    @property
    def pose(self) -> Pose:
        """The pose as a read-only array, with its quaternion normalised."""
        return _read_only_pose(self.position, self.orientation)

    @model_validator(mode="after")
    def _check_quaternion(self) -> Self:
        if not poses.are_valid(np.array([*self.position, *self.orientation])):
            raise ValueError("orientation must be a unit quaternion x y z w")
        return self


@cache
def _read_only_pose(position: Point, orientation: Orientation) -> Pose:
    """Return a shared array, since some placements are read at every control tick."""
    pose = poses.normalised(np.array([*position, *orientation]))
    pose.flags.writeable = False
    return pose

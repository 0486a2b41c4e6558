"""The profile's `backbone` section: the inputs and outputs of a checkpoint or server that was made elsewhere.

A state or an action is declared as a list of parts, such as `[position, euler, gripper]`. `policy.layout` converts.
"""

from typing import Annotated, Final, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from vt_bridge_ros.core.config.section import Name, Section
from vt_bridge_ros.core.geometry.rotation_forms import FORMS

# lerobot's key for the robot's state.
STATE: Final = "observation.state"
# The rotations are those of `rotation_forms.FORMS`. `unused` is one ignored number, and `padding` all that remain.
type Part = Literal[
    "position",
    "quaternion",
    "quaternion_wxyz",
    "rotation_vector",
    "euler",
    "rotation_6d",
    "rotation_6d_rows",
    "joints",
    "gripper",
    "velocity",
    "unused",
    "padding",
]


def _parse_parts(value: object) -> object:
    """Accept parts in any letter case, and a list that was typed without its brackets."""
    if isinstance(value, str):
        value = value.replace(",", " ").split()
    if isinstance(value, list):
        return [word.lower() if isinstance(word, str) else word for word in value]
    return value


type Parts = Annotated[tuple[Part, ...], BeforeValidator(_parse_parts)]


class Declaration(Section):
    """What the numbers in a backbone's state and actions mean, and which camera feeds which of its inputs."""

    kind: Literal["absolute", "relative", "delta", "velocity"] = Field(
        description="Whether an action is a target, an offset from the observation or from the previous action, "
        "or a velocity"
    )
    action: Parts = Field(
        (), description="The parts of an action, in order. By default, those that `vt-bridge dataset` writes"
    )
    state: dict[str, Parts] = Field(
        {}, description="The parts of the state in order or, if there are several inputs, of each by its name"
    )
    cameras: dict[str, Name | None] = Field(
        {},
        description="The profile's camera for each image input, or null for an input that had none in training",
    )
    axes: Literal["base", "tool"] = Field("base", description="The axes of Cartesian offsets and velocities")
    scale: float = Field(
        1.0, gt=0, description="The metres or radians that one unit of an offset or a velocity stands for"
    )
    gripper: tuple[float, float] | None = Field(
        None,
        description="The backbone's gripper values when closed and when fully open, required if a part is `gripper`",
    )

    @field_validator("state", mode="before")
    @classmethod
    def _name_single_state(cls, value: object) -> object:
        """Take a bare list of parts as the input `observation.state`."""
        return {STATE: value} if isinstance(value, list | str) else value

    @property
    def state_parts(self) -> set[Part]:
        """The parts that occur in any of the state inputs."""
        return {part for parts in self.state.values() for part in parts}

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if any("padding" in parts[:-1] for parts in (self.action, *self.state.values())):
            raise ValueError("`padding` fills the end; write `unused` for each number before that")
        used = [part for part in self.action if part not in ("unused", "padding")]
        rotations = [part for part in used if part in FORMS]
        others = [part for part in used if part not in FORMS and part != "gripper"]
        is_pose = others == ["position"] and len(rotations) == 1
        is_joints = others == ["joints"] and not rotations
        has_repeats = len(used) > len(set(used))
        if self.action and (has_repeats or not (is_pose or is_joints)):
            raise ValueError("an action holds `position` and one rotation, or `joints`, and one `gripper` at most")
        if self.kind == "absolute" and (self.scale != 1 or self.axes != "base"):
            raise ValueError("`scale` and `axes` are for offsets and speeds; remove them, or change `kind`")
        can_be_scaled = is_joints or rotations in (["rotation_vector"], ["euler"])
        if (self.kind == "velocity" or self.scale != 1) and not can_be_scaled:
            raise ValueError("speeds and scaled offsets need an `action` with `rotation_vector`, `euler` or `joints`")
        if not self.gripper and "gripper" in {*self.action, *self.state_parts}:
            raise ValueError("say what its gripper's numbers mean: `gripper: [closed, open]`, in metres [0, 0.08]")
        if self.gripper and self.gripper[0] == self.gripper[1]:
            raise ValueError("`gripper` needs two different numbers, closed and open")
        return self

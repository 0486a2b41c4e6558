"""The profile's `backbone` section: what a checkpoint that was made elsewhere takes and gives."""

from typing import Annotated, Final, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from vt_bridge_ros.core.config.section import Name, Section
from vt_bridge_ros.core.geometry.rotation_forms import FORMS

STATE: Final = "observation.state"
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


def _words(value: object) -> object:
    """A list, also without its brackets."""
    words = value.replace(",", " ").split() if isinstance(value, str) else value
    return [each.lower() if isinstance(each, str) else each for each in words] if isinstance(words, list) else words


type Parts = Annotated[tuple[Part, ...], BeforeValidator(_words)]


class Declaration(Section):
    kind: Literal["absolute", "relative", "delta", "velocity"] = Field(
        description="An action is a target, an offset from the observation or from the last action, or a speed"
    )
    action: Parts = Field((), description="The parts of an action, in order. Default: those of `dataset`")
    state: dict[str, Parts] = Field({}, description="The parts of the state, or of each input by its name")
    cameras: dict[str, Name | None] = Field(
        {}, description="For each of its image inputs, the profile's camera, or null if it was trained without"
    )
    axes: Literal["base", "tool"] = Field("base", description="The axes of Cartesian offsets and speeds")
    scale: float = Field(1.0, gt=0, description="Metres or radians for each unit of an offset or speed")
    gripper: tuple[float, float] | None = Field(
        None, description="Its gripper number when closed and when fully open. Required where the parts hold `gripper`"
    )

    @field_validator("state", mode="before")
    @classmethod
    def _a_list_is_the_state(cls, value: object) -> object:
        return {STATE: value} if isinstance(value, list | str) else value

    @property
    def state_parts(self) -> set[Part]:
        return {part for parts in self.state.values() for part in parts}

    @model_validator(mode="after")
    def _is_unambiguous(self) -> Self:
        if any("padding" in parts[:-1] for parts in (self.action, *self.state.values())):
            raise ValueError("`padding` fills the end; write `unused` for each number before that")
        meant = [part for part in self.action if part not in ("unused", "padding")]
        turns = [part for part in meant if part in FORMS]
        moves = sorted(part for part in meant if part not in (*turns, "gripper"))
        if self.action and (
            (moves, len(turns)) not in ((["position"], 1), (["joints"], 0)) or len(meant) > len({*meant})
        ):
            raise ValueError("an action holds `position` and one rotation, or `joints`, and one `gripper` at most")
        if self.kind == "absolute" and (self.scale != 1 or self.axes != "base"):
            raise ValueError("`scale` and `axes` are for offsets and speeds; remove them, or change `kind`")
        additive = turns in (["rotation_vector"], ["euler"]) or moves == ["joints"]
        if (self.kind == "velocity" or self.scale != 1) and not additive:
            raise ValueError("speeds and scaled offsets need an `action` with `rotation_vector`, `euler` or `joints`")
        if not self.gripper and "gripper" in {*self.action, *self.state_parts}:
            raise ValueError("say what its gripper's numbers mean: `gripper: [closed, open]`, in metres [0, 0.08]")
        if self.gripper and self.gripper[0] == self.gripper[1]:
            raise ValueError("`gripper` needs two different numbers, closed and open")
        return self

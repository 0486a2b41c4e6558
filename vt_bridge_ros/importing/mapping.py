"""The mapping: which columns of a source hold what, and in which units and conventions."""

import re
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, PositiveFloat, model_validator

from vt_bridge_ros.core.config.section import Name, Section
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.system.settings_files import read_settings, validated

PAGE = "docs/import.md"
_SELECTOR = re.compile(
    r"(?:(?P<name>.*?)\s*\[)?\s*(?P<first>[0-9]{1,4})\s*(?::\s*(?P<after>[0-9]{1,4})\s*)?(?(name)\])"
)


class Column(NamedTuple):
    """`place` counts from zero, within a name's numbers or, with no name, within the row."""

    name: str
    place: int | None = None

    def __str__(self) -> str:
        return self.name if self.place is None else f"{self.name}[{self.place}]"


def _columns(value: object) -> tuple[Column, ...]:
    """`name`, `name[2]`, `name[0:3]`, `4` or `4:7`, or several of them, as a list or with commas."""
    found = []
    for word in value if isinstance(value, list) else value.split(",") if isinstance(value, str) else [value]:
        if isinstance(word, bool) or not isinstance(word, str | int) or not str(word).strip():
            raise ValueError("give columns, such as `x, y, z` or `pose[0:3]`")
        if match := _SELECTOR.fullmatch(str(word).strip()):
            first = int(match["first"])
            places = range(first, int(match["after"] or first + 1))
            if not 0 < len(places) < 10:
                raise ValueError(f"{word} names {len(places)} columns; in `0:3`, the end is the first one left out")
            found += [Column(match["name"] or "", place) for place in places]
        else:
            found.append(Column(str(word).strip()))
    if len({*found}) < len(found):
        raise ValueError("a column is named twice")
    return tuple(found)


type Columns = Annotated[tuple[Column, ...], BeforeValidator(_columns)]
type Length = Literal["m", "cm", "mm"]


class Time(Section):
    column: Columns
    unit: Literal["s", "ms", "us", "ns"]


class Pose(Section):
    position: Columns
    unit: Length
    orientation: Columns
    rotation: Literal["xyzw", "wxyz", "rotation_vector", "roll_pitch_yaw", "yaw_pitch_roll"]
    angle_unit: Literal["rad", "deg"] = "rad"


class Wrench(Section):
    force: Columns
    torque: Columns = ()
    unit: Literal["n", "kn", "lbf"]
    torque_unit: Literal["nm", "nmm", "ncm", "lbf_in"] = "nm"
    sign: Literal["on_robot", "by_robot"]
    axes: Literal["base", "tool"]
    max_bias: PositiveFloat | None = None


class Gripper(Section):
    width: Columns
    unit: Length


class Mapping(Section):
    robot: Name
    task: str = ""
    instruction: str = ""
    stiffness: PositiveFloat | None = None
    rotational_stiffness: PositiveFloat | None = None
    rate: float | None = Field(None, ge=1, le=100_000)
    time: Time | None = None
    pose: Pose
    desired: Pose | None = None
    wrench: Wrench
    gripper: Gripper | None = None
    cameras: dict[Name, str] = Field({})

    @property
    def columns(self) -> list[Column]:
        sections = filter(None, (self.time, self.pose, self.desired, self.wrench, self.gripper))
        named = (each for section in sections for _, value in section if isinstance(value, tuple) for each in value)
        return list(dict.fromkeys(named))

    @model_validator(mode="after")
    def _has_one_clock(self) -> Self:
        if self.rate and self.time:
            raise ValueError("`rate` is for data with no time column; remove it, or `time`")
        return self


def load_mapping(path: Path) -> Mapping:
    if not path.is_file():
        raise UserError(f"no mapping {path}; give a YAML file as {PAGE} describes it")
    return validated(Mapping, read_settings(path, "mapping", f"an example in {PAGE}"), path, PAGE)

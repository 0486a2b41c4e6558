"""The mapping: which columns of a source hold what, and in which units and conventions."""

import re
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, PositiveFloat, model_validator

from vt_bridge_ros.core.config.section import Name, Section
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.system.settings_files import read_settings, validated

DOCS_PAGE = "docs/import.md"
# No quantity needs more, so a longer range is a mistake.
MAX_RANGE_LENGTH = 9
# A number or a range of numbers, either alone or in brackets after a name.
_SELECTOR = re.compile(
    r"(?:(?P<name>.*?)\s*\[)?\s*(?P<first>[0-9]{1,4})\s*(?::\s*(?P<after>[0-9]{1,4})\s*)?(?(name)\])"
)


class Column(NamedTuple):
    """A column of a source, given by name, by number, or by its number within a named array."""

    name: str
    # It counts from zero: within the named array or, without a name, within the row.
    number: int | None = None

    def __str__(self) -> str:
        return self.name if self.number is None else f"{self.name}[{self.number}]"


def _parse_columns(value: object) -> tuple[Column, ...]:
    """Parse one selector, or several as a list or with commas between them."""
    if isinstance(value, list):
        selectors = value
    elif isinstance(value, str):
        selectors = value.split(",")
    else:
        selectors = [value]
    columns = [column for selector in selectors for column in _parse_selector(selector)]
    if len(set(columns)) < len(columns):
        raise ValueError("a column is named twice")
    return tuple(columns)


def _parse_selector(selector: object) -> list[Column]:
    """Parse `name`, `name[2]`, `name[0:3]`, `4` or `4:7`."""
    text = str(selector).strip()
    if isinstance(selector, bool) or not isinstance(selector, str | int) or not text:
        raise ValueError("give columns, such as `x, y, z` or `pose[0:3]`")
    match = _SELECTOR.fullmatch(text)
    if not match:
        return [Column(text)]
    first = int(match["first"])
    numbers = range(first, int(match["after"] or first + 1))
    if not 0 < len(numbers) <= MAX_RANGE_LENGTH:
        raise ValueError(f"{selector} names {len(numbers)} columns; in `0:3`, the end is the first one left out")
    return [Column(match["name"] or "", number) for number in numbers]


type Columns = Annotated[tuple[Column, ...], BeforeValidator(_parse_columns)]
type LengthUnit = Literal["m", "cm", "mm"]


class TimeSection(Section):
    """The column that holds the times, and its unit."""

    column: Columns
    unit: Literal["s", "ms", "us", "ns"]


class PoseSection(Section):
    """The columns of the tool's measured or desired pose in the base frame, and how they are written."""

    position: Columns
    unit: LengthUnit
    orientation: Columns
    rotation: Literal["xyzw", "wxyz", "rotation_vector", "roll_pitch_yaw", "yaw_pitch_roll"]
    angle_unit: Literal["rad", "deg"] = "rad"


class WrenchSection(Section):
    """The columns of the force and the torque, with their units, sign and axes."""

    force: Columns
    torque: Columns = ()
    unit: Literal["n", "kn", "lbf"]
    torque_unit: Literal["nm", "nmm", "ncm", "lbf_in"] = "nm"
    sign: Literal["on_robot", "by_robot"]
    axes: Literal["base", "tool"]
    max_bias: PositiveFloat | None = None


class GripperSection(Section):
    """The column of the gripper's opening, and its unit."""

    width: Columns
    unit: LengthUnit


class Mapping(Section):
    """A whole mapping file. docs/import.md describes each key."""

    robot: Name
    task: str = ""
    instruction: str = ""
    stiffness: PositiveFloat | None = None
    rotational_stiffness: PositiveFloat | None = None
    rate: float | None = Field(None, ge=1, le=100_000)
    time: TimeSection | None = None
    pose: PoseSection
    desired: PoseSection | None = None
    wrench: WrenchSection
    gripper: GripperSection | None = None
    cameras: dict[Name, str] = Field({})

    @property
    def columns(self) -> list[Column]:
        """All the columns that the mapping names, each once."""
        columns = list(self.time.column) if self.time else []
        columns += self.pose.position + self.pose.orientation
        if self.desired:
            columns += self.desired.position + self.desired.orientation
        columns += self.wrench.force + self.wrench.torque
        if self.gripper:
            columns += self.gripper.width
        return list(dict.fromkeys(columns))

    @model_validator(mode="after")
    def _has_one_clock(self) -> Self:
        if self.rate and self.time:
            raise ValueError("`rate` is for data with no time column; remove it, or `time`")
        return self


def load_mapping(path: Path) -> Mapping:
    """Read and validate a mapping file."""
    if not path.is_file():
        raise UserError(f"no mapping {path}; give a YAML file as {DOCS_PAGE} describes it")
    return validated(Mapping, read_settings(path, "mapping", f"an example in {DOCS_PAGE}"), path, DOCS_PAGE)

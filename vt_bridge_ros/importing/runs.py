"""One recording as a source holds it."""

import difflib
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.importing.mapping import Column

# Of a table, or of the arrays in a file once unpacked.
MAX_BYTES = 2 * 10**9


@dataclass(frozen=True)
class Run:
    """`values` has a row for each sample. `times`, `instruction` and `images` are what a LeRobot dataset knows itself.

    `name` tells a source's runs apart. `images` gives a camera's frames as JPEG or PNG files.
    """

    values: dict[Column, Array]
    name: str = ""
    times: Array | None = None
    instruction: str = ""
    images: Callable[[str], Iterator[bytes]] | None = None
    notes: list[str] = field(default_factory=list)


def find(name: str, names: Collection[str], noun: str) -> str:
    """Letter case counts only where it tells two names apart."""
    alike = [each for each in names if each.casefold() == name.casefold()]
    if name in alike or len(alike) == 1:
        return name if name in alike else alike[0]
    close = alike or difflib.get_close_matches(name, names, 3) or list(names)[:12]
    raise UserError(f"it has no {noun} {name!r}; correct the mapping, perhaps to one of: {', '.join(close)}")


def select(columns: Collection[Column], arrays: Mapping[str, Array]) -> dict[Column, Array]:
    """From arrays with a row for each sample, by the mapping's names."""
    if len(lengths := {name: len(each) for name, each in arrays.items()}) and len({*lengths.values()}) > 1:
        raise UserError(f"its arrays differ in length ({lengths}); give arrays that share their times")
    values = {}
    for column in columns:
        array = np.asarray(arrays[column.name], np.float64).reshape(lengths[column.name], -1)
        if column.place is not None and column.place >= array.shape[1]:
            raise UserError(f"it has no {column}, only {array.shape[1]} numbers there, from 0; correct the mapping")
        values[column] = array if column.place is None else array[:, column.place, None]
    return values

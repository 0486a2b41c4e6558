"""A run, which is one recording as a source holds it, and what the readers of all sources share."""

import difflib
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.importing.mapping import Column

# The largest table, and the largest array of an archive once it is decompressed.
MAX_BYTES = 2 * 10**9
# If no name is similar to a missing one, an error lists this many of those that there are.
MAX_LISTED_NAMES = 12


@dataclass(frozen=True)
class Run:
    """The mapping's columns of one recording with N samples, in the source's own units and conventions."""

    # Of shape (N, 1), or wider for a column that names a whole array.
    values: dict[Column, Array]
    # Tells the runs of one source apart. Only a LeRobot dataset has this and the next three.
    name: str = ""
    # (N,), in s.
    times: Array | None = None
    instruction: str = ""
    # Given a camera's feature, it yields N images as the bytes of JPEG or PNG files.
    images: Callable[[str], Iterator[bytes]] | None = None
    # Lines for the user about what the reader left out.
    notes: list[str] = field(default_factory=list)


def find_name(name: str, names: Collection[str], noun: str) -> str:
    """Return a name as the source spells it, or raise an error that suggests similar ones and calls it a `noun`.

    Letter case counts only where it tells two names apart.
    """
    if name in names:
        return name
    matches = [other for other in names if other.casefold() == name.casefold()]
    if len(matches) == 1:
        return matches[0]
    suggestions = matches or difflib.get_close_matches(name, names, 3) or list(names)[:MAX_LISTED_NAMES]
    raise UserError(f"it has no {noun} {name!r}; correct the mapping, perhaps to one of: {', '.join(suggestions)}")


def select_columns(columns: Collection[Column], arrays: Mapping[str, Array]) -> dict[Column, Array]:
    """Take columns from arrays that have a row for each sample, and that are named as the mapping names them."""
    lengths = {name: len(array) for name, array in arrays.items()}
    if len(set(lengths.values())) > 1:
        raise UserError(f"its arrays differ in length ({lengths}); give arrays that share their times")
    values = {}
    for column in columns:
        array = np.asarray(arrays[column.name], np.float64).reshape(lengths[column.name], -1)
        if column.number is None:
            values[column] = array
        elif column.number < array.shape[1]:
            values[column] = array[:, column.number, None]
        else:
            raise UserError(f"it has no {column}, only {array.shape[1]} numbers there, from 0; correct the mapping")
    return values

"""Finding the layout of a text table: its separator, its header below any title lines, and the mapping's columns."""

import csv
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.importing.mapping import Column
from vt_bridge_ros.importing.runs import find_name

# As a separator, this stands for any run of white space.
WHITE_SPACE = " "
# In the order in which they are tried. A comma comes last, since it may be the decimal mark.
SEPARATORS = (";", "\t", "|", WHITE_SPACE, ",")
# The header, or the first row of a table without one, must be among this many lines.
MAX_PREAMBLE_LINES = 200
# The spellings of a missing value, in lower case.
MISSING_VALUES = ("", "na", "n/a", "#n/a", "null", "none")
_INDEXED_NAME = re.compile(r"(?P<name>.*?)\s*[_.\[ ](?P<index>[0-9]+)\]?")


class Layout(NamedTuple):
    """Where the numbers are in a table."""

    # The number of lines above the data: titles and the header.
    skipped_lines: int
    separator: str
    # For each of the mapping's columns, its index in a row.
    indices: list[int]
    # The number of cells in a row, without empty ones at its end that the mapping does not name.
    width: int
    # Whether a quoted cell may go on in the next line.
    multiline: bool


def find_layout(lines: Sequence[str], columns: Sequence[Column], *, multiline: bool) -> Layout:
    """Find the layout from a table's first lines.

    The header is the first line that names all the columns. If the mapping gives all columns by number, no header is
    needed, and the data begins at the first line that has numbers in them.
    """
    if not any(line.strip() for line in lines):
        raise UserError("it is empty; give a table")
    named = [column for column in columns if column.name]
    if named:
        # A header may be written as a comment.
        lines = [line.lstrip("#%") for line in lines]
    best_score = (0, 0)
    best_header: list[str] = []
    for start in range(len(lines)):
        for separator in SEPARATORS:
            cells, line_count = _first_row(lines[start:], separator, multiline=multiline)
            candidates = [_index_of(column, cells) for column in columns]
            indices = [index for index in candidates if index is not None]
            if len(indices) == len(columns) and (named or _has_numbers(cells, indices)):
                skipped_lines = start + line_count if named else start
                width = max(filled_width(cells), max(indices) + 1)
                return Layout(skipped_lines, separator, indices, width, multiline)
            score = (len(indices), len(cells))
            if score > best_score:
                best_score = score
                best_header = cells
    for column in named:
        if _index_of(column, best_header) is None:
            # This raises an error that suggests similar names.
            find_name(str(column), [cell for cell in best_header if cell], "column")
    raise UserError(
        f"none of its first {MAX_PREAMBLE_LINES} lines has numbers in the mapping's columns, which count from 0"
    )


def filled_width(cells: Sequence[str]) -> int:
    """Count a row's cells, without the empty ones at its end."""
    return max((count for count, cell in enumerate(cells, 1) if cell.strip()), default=0)


def unquoted_words(line: str) -> list[str]:
    """Split a line at white space, and remove the quotes around each word."""
    return [word.strip('"') for word in line.split()]


def to_number(cell: str) -> float:
    """Read one cell, which may have a decimal comma. A missing value is NaN, and other text raises ValueError."""
    if cell.casefold() in MISSING_VALUES:
        return math.nan
    return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))


def is_number(cell: str) -> bool:
    try:
        to_number(cell)
    except ValueError:
        return False
    return True


def _has_numbers(cells: list[str], indices: list[int]) -> bool:
    return any(cells) and all(is_number(cells[index]) for index in indices)


def _first_row(lines: Sequence[str], separator: str, *, multiline: bool) -> tuple[list[str], int]:
    """Return the cells of the row that begins in the first line, and the number of lines that it takes."""
    if not multiline:
        if separator == WHITE_SPACE:
            return unquoted_words(lines[0]), 1
        lines = lines[:1]
    texts = (" ".join(line.split()) + "\n" if separator == WHITE_SPACE else line for line in lines)
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True)
    cells = next(reader, None) or [""]
    return [cell.strip().replace("\n", " ") for cell in cells], reader.line_num


def _index_of(column: Column, header: list[str]) -> int | None:
    """Find a column in a header, which may write `name[2]` as name_2, name.2 or name 2."""
    if not column.name:
        return column.number if (column.number or 0) < len(header) else None
    names = header if column.number is None else [_with_brackets(cell) for cell in header]
    wanted = str(column)
    matches = [index for index, name in enumerate(names) if name == wanted]
    if not matches:
        matches = [index for index, name in enumerate(names) if name.casefold() == wanted.casefold()]
    if len(matches) > 1:
        raise UserError(f"its header has {wanted!r} in columns {matches}; give one of these numbers in the mapping")
    return matches[0] if matches else None


def _with_brackets(name: str) -> str:
    match = _INDEXED_NAME.fullmatch(name)
    return f"{match['name']}[{int(match['index'])}]" if match else name

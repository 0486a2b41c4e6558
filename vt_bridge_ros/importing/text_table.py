"""Tables of text, as loggers and spreadsheets save them."""

import csv
import math
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.importing.mapping import Column
from vt_bridge_ros.importing.runs import MAX_BYTES, Run, find

# A comma comes last, since it may be the decimal mark. None is any white space.
SEPARATORS = (";", "\t", "|", None, ",")
# The header, or the first row of a table without one, is among so many lines.
PREAMBLE = 200
_EMPTY = {"", "na", "n/a", "#n/a", "null", "none"}
# Unlike a spreadsheet's #N/A, #DIV/0! or #NAME?.
_COMMENT = re.compile(r"%|#(?!N/A$|[A-Z/0]+[!?]$)", re.IGNORECASE)
_NUMBERED = re.compile(r"(.*?)\s*[_.\[ ]([0-9]+)\]?")


class Layout(NamedTuple):
    """`line` is the index of the first line of data, and `width` the number of cells in each."""

    line: int
    separator: str | None
    places: list[int]
    width: int


def read_table(path: Path, columns: Sequence[Column]) -> Run:
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"it is larger than {MAX_BYTES} bytes; split it")
    notes: list[str] = []
    try:
        with path.open(encoding="utf-8-sig") as file:
            head = list(islice(file, PREAMBLE))
            layout = _layout(head, columns)
            numbers = _numbers(_rows(chain(head[layout.line :], file), layout, notes), layout, columns)
    except UnicodeDecodeError:
        raise UserError("it is not UTF-8 text; save it as CSV in UTF-8") from None
    except csv.Error as error:
        raise UserError(f"it is no table ({error}); save it as CSV") from None
    table = np.frombuffer(numbers).reshape(-1, len(columns))
    return Run({column: table[:, [place]] for place, column in enumerate(columns)}, notes=notes)


def _layout(lines: Sequence[str], columns: Sequence[Column]) -> Layout:
    """The first line that names all the columns or, if they are all numbered, that has numbers in them."""
    if not any(map(str.strip, lines)):
        raise UserError("it is empty; give a table")
    named = [column for column in columns if column.name]
    nearest: tuple[int, int, list[str]] = (0, 0, [])
    for line, text in enumerate(lines):
        for separator in SEPARATORS:
            cells = _cells(text.strip("\n").lstrip("#%") if named else text, separator)
            places = [_place(column, cells) for column in columns]
            found = [place for place in places if place is not None]
            nearest = max(nearest, (len(found), len(cells), cells), key=lambda each: each[:2])
            if len(found) == len(columns) and (named or all(_is_number(cells[place]) for place in found)):
                return Layout(line + bool(named), separator, found, _filled(cells))
    for column in named:
        if _place(column, nearest[2]) is None:
            find(str(column), [cell for cell in nearest[2] if cell], "column")
    raise UserError(f"none of its first {PREAMBLE} lines has numbers in the mapping's columns, which count from 0")


def _place(column: Column, cells: list[str]) -> int | None:
    """A header may write `name[2]` as name_2, name.2 or name 2."""
    if not column.name:
        return column.place if (column.place or 0) < len(cells) else None
    spelt = [f"{match[1]}[{int(match[2])}]" if (match := _NUMBERED.fullmatch(cell)) else cell for cell in cells]
    names, wanted = cells if column.place is None else spelt, str(column)
    places = [place for place, name in enumerate(names) if name == wanted]
    places = places or [place for place, name in enumerate(names) if name.casefold() == wanted.casefold()]
    if len(places) > 1:
        raise UserError(f"its header has {wanted!r} in columns {places}; give one of these numbers in the mapping")
    return places[0] if places else None


def _cells(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return [cell.strip('"') for cell in line.split()]
    cells = (
        next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if '"' in line else line.split(separator)
    )
    return [cell.strip() for cell in cells]


def _filled(cells: list[str]) -> int:
    """Their number without the empty ones at the end."""
    return next((count for count in range(len(cells), 0, -1) if cells[count - 1]), 0)


def _rows(lines: Iterable[str], layout: Layout, notes: list[str]) -> Iterator[tuple[int, list[str]]]:
    """With their line numbers. A row with other cells than the first would put numbers in the wrong columns."""
    for number, line in enumerate(lines, layout.line + 1):
        cells = _cells(line, layout.separator)
        if not any(cells) or _COMMENT.match(cells[0]):
            continue
        if len(cells) < layout.width and not line.endswith("\n"):
            notes.append(f"its last line, {number}, is cut short, and was left out")
        elif len(cells) < layout.width or _filled(cells) > layout.width:
            count = _filled(cells)
            raise UserError(f"line {number} has {count} cells, and the table {layout.width}; correct or remove it")
        else:
            yield number, cells


def _numbers(rows: Iterable[tuple[int, list[str]]], layout: Layout, columns: Sequence[Column]) -> "array[float]":
    numbers = array("d")
    marks: dict[str, int] = {}
    for line, cells in rows:
        texts = [cells[place] for place in layout.places]
        joined = "".join(texts)
        marks |= {mark: line for mark in ".," if mark in joined and mark not in marks}
        if len(marks) > 1:
            where = f"line {marks['.']} has a point in a number, and line {marks[',']} a comma"
            raise UserError(f"{where}; save it with one decimal mark, and no separator of thousands")
        try:
            numbers.extend([_number(text) for text in texts])
        except ValueError:
            # A row of units under the header has no digit.
            if numbers or any(map(str.isdigit, joined)):
                column, text = next((c, t) for c, t in zip(columns, texts, strict=True) if not _is_number(t))
                raise UserError(f"line {line} has {text[:40]!r} for {column}; put a number there, or nothing") from None
    return numbers


def _number(text: str) -> float:
    return math.nan if text.casefold() in _EMPTY else float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))


def _is_number(text: str) -> bool:
    with suppress(ValueError):
        _number(text)
        return True
    return False

"""Reading a text table, as loggers and spreadsheets save it.

pyarrow parses the rows and the numbers. It knows neither comments, nor runs of spaces, nor line numbers, so it reads
a temporary copy of the data lines that has none of the first two, and each line's number as an extra first cell.
"""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TextIO

import numpy as np
import pyarrow
import pyarrow.csv
from pyarrow import compute

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.errors import UserError, first_line
from vt_bridge_ros.importing.mapping import Column
from vt_bridge_ros.importing.runs import MAX_BYTES, Run
from vt_bridge_ros.importing.table_layout import (
    MAX_PREAMBLE_LINES,
    MISSING_VALUES,
    WHITE_SPACE,
    Layout,
    filled_width,
    find_layout,
    is_number,
    to_number,
    unquoted_words,
)

# pyarrow reads this much at a time, and no row may be longer.
BLOCK_BYTES = 2**26
# The name of the column of line numbers. The table's own columns are named by their indices.
_LINE = "line"


@dataclass
class _CopiedLines:
    """What copying the data lines has shown about them."""

    count: int = 0
    # The number of the file's last line, if that has no line break.
    unterminated: int | None = None
    # The numbers of the lines that have enough separators for a whole row. Only for a `multiline` layout.
    whole_rows: list[int] = field(default_factory=list)


def read_table(path: Path, columns: Sequence[Column]) -> Run:
    """Read these columns of a table. An error names the line, the cause and the remedy."""
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"it is larger than {MAX_BYTES} bytes; split it")
    try:
        # Each line is first taken as a row, so that a stray quote, such as a ditto mark, cannot swallow later rows.
        try:
            return _read(path, columns, multiline=False)
        except UserError:
            if not _has_quotes(path):
                raise
        return _read(path, columns, multiline=True)
    except UnicodeDecodeError:
        raise UserError("it is not UTF-8 text; save it as CSV in UTF-8") from None
    except (csv.Error, pyarrow.ArrowInvalid) as error:
        raise UserError(f"it is no table ({first_line(error)}); save it as CSV") from None


def _has_quotes(path: Path) -> bool:
    with path.open("rb") as file:
        return any(b'"' in line for line in file)


def _read(path: Path, columns: Sequence[Column], *, multiline: bool) -> Run:
    with path.open(encoding="utf-8-sig") as file, TemporaryDirectory() as folder:
        layout = find_layout(list(islice(file, MAX_PREAMBLE_LINES)), columns, multiline=multiline)
        file.seek(0)
        copy = Path(folder) / "table.csv"
        with copy.open("w", encoding="utf-8") as out:
            copied = _copy_data_lines(file, layout, out)
        if not copied.count:
            return Run({column: np.empty((0, 1)) for column in columns})
        table, notes = _read_rows(copy, layout, copied)
    lines = table[_LINE].to_numpy()
    cells = [compute.utf8_trim_whitespace(table[str(index)]) for index in layout.indices]
    first = _count_unit_rows(cells)
    lines = lines[first:]
    cells = [column_cells[first:] for column_cells in cells]
    _refuse_mixed_decimal_marks(cells, lines)
    values = {column: _numbers(texts, lines, column)[:, None] for column, texts in zip(columns, cells, strict=True)}
    return Run(values, notes=notes)


def _copy_data_lines(lines: Iterable[str], layout: Layout, out: TextIO) -> _CopiedLines:
    """Copy the lines below the header, each after its number, without comments, empty rows and padding."""
    separator = re.escape(layout.separator)
    empty_row = re.compile(rf'(?:[\s{separator}]|"\s*")*+')
    padding = rf"[^\S{separator}]*"
    # A spreadsheet's #N/A, #DIV/0! or #NAME? is a cell, and no comment.
    error_value = rf'(N/A|[A-Z/0]+[!?]){padding}"?{padding}({separator}|$)'
    comment = re.compile(rf'{padding}"?{padding}(%|#(?!{error_value}))', re.IGNORECASE)
    padded_quote = re.compile(rf'(^|{separator}) +"')
    quoted_text = r'"(?:[^"]|"")*+'
    ends_inside_quotes = re.compile(rf'(?:(?:{quoted_text}"|(?!"))[^{separator}]*+{separator})*+{quoted_text}')

    copied = _CopiedLines()
    for number, line in islice(enumerate(lines, 1), layout.skipped_lines, None):
        if not line.endswith("\n"):
            copied.unterminated = number
        text = line.removesuffix("\n")
        if layout.separator == WHITE_SPACE:
            text = " ".join(text.split() if layout.multiline else unquoted_words(text))
        if '"' in text:
            text = padded_quote.sub(r'\1"', text)
            if not layout.multiline and ends_inside_quotes.fullmatch(text):
                text += '"'
        # A line that looks like a comment may be the end of a quoted cell.
        may_close_quote = layout.multiline and text.count('"') % 2 == 1
        if empty_row.fullmatch(text) or (comment.match(text) and not may_close_quote):
            continue
        if layout.multiline and text.count(layout.separator) + 1 >= layout.width:
            copied.whole_rows.append(number)
        out.write(f"{number}{layout.separator}{text}\n")
        copied.count += 1
    return copied


def _read_rows(copy: Path, layout: Layout, copied: _CopiedLines) -> tuple[Any, list[str]]:
    """Return a pyarrow table of the line numbers and the mapping's cells as text, and notes for the user.

    A row may have extra cells only if they are empty. Any other width would put numbers in the wrong columns.
    """
    rows_by_width: dict[int, list[str]] = defaultdict(list)

    def set_aside(row: Any) -> str:
        rows_by_width[row.actual_columns - 1].append(f"{row.text}\n")
        return "skip"

    tables = [_parse(copy, layout, layout.width, layout.indices, set_aside)]
    names = tables[0].column_names
    notes = []
    # The line and the number of cells of each row that does not fit.
    misfits: list[tuple[int, int]] = []
    for width, rows in rows_by_width.items():
        table = _parse(io.BytesIO("".join(rows).encode()), layout, width, range(width))
        if width > layout.width:
            tables.append(table.select(names))
            extra_cells = compute.binary_join_element_wise(*table.columns[1 + layout.width :], "")
            table = table.filter(compute.not_equal(compute.utf8_trim_whitespace(extra_cells), ""))
        for row in table[:1].to_pylist():
            line, *cells = row.values()
            if width < layout.width and line == copied.unterminated:
                notes.append(f"its last line, {line}, is cut short, and was left out")
            else:
                misfits.append((line, filled_width(cells)))
    if misfits:
        line, count = min(misfits)
        raise UserError(f"line {line} has {count} cells, and the table {layout.width}; correct or remove it")
    table = pyarrow.concat_tables(tables).sort_by(_LINE) if len(tables) > 1 else tables[0]
    _refuse_swallowed_rows(table[_LINE].to_numpy(), copied.whole_rows)
    return table, notes


def _parse(
    source: Path | io.BytesIO,
    layout: Layout,
    width: int,
    indices: Iterable[int],
    on_other_width: Callable[[Any], str] | None = None,
) -> Any:
    """Parse rows of a line number and `width` cells into a pyarrow table. Keep the cells at `indices`, as text."""
    names = [_LINE, *map(str, range(width))]
    types = {_LINE: pyarrow.int64()} | {str(index): pyarrow.string() for index in indices}
    return pyarrow.csv.read_csv(
        source,
        pyarrow.csv.ReadOptions(column_names=names, block_size=BLOCK_BYTES, use_threads=False),
        pyarrow.csv.ParseOptions(
            delimiter=layout.separator, newlines_in_values=True, invalid_row_handler=on_other_width
        ),
        pyarrow.csv.ConvertOptions(column_types=types, include_columns=list(types)),
    )


def _refuse_swallowed_rows(first_lines: Array, whole_rows: list[int]) -> None:
    """Refuse a row that takes several lines, if more than one of them could be a row by itself."""
    rows = first_lines.searchsorted(whole_rows, "right") - 1
    repeated = rows[1:][np.diff(rows) == 0]
    if len(repeated):
        raise UserError(f"line {first_lines[repeated[0]]} opens a quote that encloses further rows; close or remove it")


def _count_unit_rows(cells: list[Any]) -> int:
    """Count the rows of units under the header. They hold text that has no digit."""
    for row in range(len(cells[0])):
        texts = [column_cells[row].as_py() for column_cells in cells]
        if all(map(is_number, texts)) or any(character.isdigit() for character in "".join(texts)):
            return row
    return len(cells[0])


def _refuse_mixed_decimal_marks(cells: list[Any], lines: Array) -> None:
    first_lines = []
    for mark in ".,":
        rows = [compute.index(compute.match_substring(column_cells, mark), True).as_py() for column_cells in cells]
        first_lines.append(min((lines[row] for row in rows if row >= 0), default=None))
    point_line, comma_line = first_lines
    if point_line and comma_line:
        cause = f"line {point_line} has a point in a number, and line {comma_line} a comma"
        raise UserError(f"{cause}; save it with one decimal mark, and no separator of thousands")


def _numbers(cells: Any, lines: Array, column: Column) -> Array:
    """Convert a column of text into numbers, with NaN for missing values."""
    missing = compute.is_in(compute.utf8_lower(cells), pyarrow.array(MISSING_VALUES))
    texts = compute.if_else(missing, "nan", compute.replace_substring(cells, ",", "."))
    try:
        return np.array(texts.cast(pyarrow.float64()))
    except pyarrow.ArrowInvalid:
        pass
    # pyarrow does not say which cell it refuses. Python also reads rarer spellings, such as a typographic minus.
    numbers = []
    for line, text in zip(lines, cells.to_pylist(), strict=True):
        try:
            numbers.append(to_number(text))
        except ValueError:
            raise UserError(f"line {line} has {text[:40]!r} for {column}; put a number there, or nothing") from None
    return np.array(numbers)

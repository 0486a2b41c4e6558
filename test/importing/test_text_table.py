"""A table gives the same numbers however it was saved, or is refused with its line and the cause."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.importing import text_table
from vt_bridge_ros.importing.mapping import Column
from vt_bridge_ros.importing.text_table import read_table

FINITE = st.floats(allow_nan=False, allow_infinity=False)


def read(tmp_path, text):
    """Read the columns `a` and `b` of a table with this text."""
    (tmp_path / "table.csv").write_text(text, newline="")
    return read_table(tmp_path / "table.csv", [Column("a"), Column("b")])


def numbers(run):
    return np.hstack(list(run.values.values())).tolist()


@given(
    st.lists(st.lists(FINITE, min_size=3, max_size=3), min_size=1, max_size=5),
    st.sampled_from([",", ", ", ";", "\t", " ", "   ", "|"]),
    st.sampled_from(["", "Press 3, 2 kg\n\n", "sep=;\n", "# a; b\n"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sets(st.sampled_from(["comma", "bom", "upper", "quotes", "blank", "trailing", "units", "headless"])),
)
def test_a_table_as_people_save_it_gives_the_same_numbers(tmp_path_factory, rows, separator, title, newline, habits):
    def line(values):
        cells = [str(value) for value in values]
        if "comma" in habits and ("," not in separator or "quotes" in habits):
            cells = [cell.replace(".", ",") for cell in cells]
        if "quotes" in habits:
            cells = [f'"{cell}"' for cell in cells]
        if "trailing" in habits:
            cells.append("")
        return separator.join(cells) + ("\n\n" if "blank" in habits else "\n")

    if "headless" in habits:
        head = []
        columns = [Column("", index) for index in range(3)]
    else:
        head = [["TIME", "F_0", "F_1"] if "upper" in habits else ["time", "f_0", "f_1"]]
        if "units" in habits:
            head.append(["s", "N", "N"])
        columns = [Column("time"), Column("f", 0), Column("f", 1)]
    path = tmp_path_factory.getbasetemp() / "table.csv"
    encoding = "utf-8-sig" if "bom" in habits else "utf-8"
    path.write_text(title + "".join(map(line, head + rows)), encoding, newline=newline)
    assert numbers(read_table(path, columns)) == rows


@pytest.mark.parametrize(
    "text",
    [
        'a,b,note\n1,2,"first try\nsecond line"\n3,4,first try\n',
        'a,b,note\r\n1,2,"first try\r\n\r\n# 2, or ""third"""\r\n3,4,\r\n',
        'note;a;b\n"first\nsecond";1;2\nthird;3;4',
        'a, note, b\n1, "first\nsecond", 2\n3, "third\n", 4, \n',
        'a,"Note\n(text)",b\n1,first,2\n3,second,4\n',
        'a  b  note\n1  2  "first try\nsecond line"\n3  4  third\n',
    ],
)
def test_a_quoted_cell_may_hold_a_line_break(text, tmp_path):
    assert numbers(read(tmp_path, text)) == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    "text",
    [
        'a,b,note\n1,2,"\n3,4,"\n',
        'a,b,note\n1,2,5" pipe\n# see,"below\n3,4,\n',
        "a;b\n1;2;;\n;\n% pause\n3;4\n",
        "a,b\n +1 ,2e0\n3,0_4\n",
    ],
)
def test_stray_quotes_comments_and_empty_cells_at_the_end_cost_no_row(text, tmp_path):
    assert numbers(read(tmp_path, text)) == [[1, 2], [3, 4]]


def test_missing_values_are_nan(tmp_path):
    run = read(tmp_path, "a,b\n#N/A,\N{MINUS SIGN}2\n3,\nNone,4\n")
    assert_array_equal(numbers(run), [[math.nan, -2], [3, math.nan], [math.nan, 4]])


def test_a_last_line_that_is_cut_short_is_left_out_with_a_note(tmp_path):
    run = read(tmp_path, "a,b\n1,2\n3")
    assert numbers(run) == [[1, 2]]
    assert run.notes == ["its last line, 3, is cut short, and was left out"]


def test_a_table_over_the_size_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(text_table, "MAX_BYTES", 7)
    with pytest.raises(UserError, match="larger than 7 bytes"):
        read(tmp_path, "a,b\n1,2\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;b\n1.5;2\n1,234;3\n", "line 2 has a point in a number, and line 3 a comma"),
        ("a,b\n1,5,2,5\n", "line 2 has 4 cells, and the table 2"),
        ("a,b\n1\n3,4\n", "line 2 has 1 cells, and the table 2"),
        ("a,b\n1,2\n3 N,4\n", "line 3 has '3 N' for a"),
        ("a,b\n1,2\n3 N,4 N\n", "line 3 has '3 N' for a"),
        ("a,b\n#DIV/0!,2\n", "line 2 has '#DIV/0!' for a"),
        ("a,b,a\n1,2,3\n", r"has 'a' in columns \[0, 2\]"),
        ('Title\na,b,note\n1,2,"first\nsecond"\n\n3,x,\n', "line 6 has 'x' for b"),
        ('a,b,note\n1,2,"open\n3,x,\n5,6,\n', "line 2 opens a quote that encloses further rows"),
    ],
)
def test_an_ambiguous_table_is_refused_by_its_line(text, message, tmp_path):
    with pytest.raises(UserError, match=message):
        read(tmp_path, text)

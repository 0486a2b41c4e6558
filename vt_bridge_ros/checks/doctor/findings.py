"""The result of one of the doctor's checks."""

from enum import StrEnum
from typing import NamedTuple


class Level(StrEnum):
    OK = "ok"
    WARN = "WARN"
    FAIL = "FAIL"


class Finding(NamedTuple):
    """One line of the doctor's output. The `text` of a warning or a failure ends with its remedy."""

    level: Level
    subject: str
    text: str

    def __str__(self) -> str:
        return f"{self.level:4}  {self.subject:11}  {self.text}"


def verdict(subject: str, problem: str | None, ok_text: str, level: Level = Level.FAIL) -> Finding:
    """Return a finding of `level` that states the problem, or an OK with `ok_text` if there is no problem."""
    if problem:
        return Finding(level, subject, problem)
    return Finding(Level.OK, subject, ok_text)

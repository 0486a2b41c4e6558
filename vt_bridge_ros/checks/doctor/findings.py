"""What the doctor says."""

from enum import StrEnum
from typing import NamedTuple


class Level(StrEnum):
    OK = "ok"
    WARN = "WARN"
    FAIL = "FAIL"


class Finding(NamedTuple):
    """Unless it is ok, `text` ends with the remedy."""

    level: Level
    subject: str
    text: str

    def __str__(self) -> str:
        return f"{self.level:4}  {self.subject:11}  {self.text}"


def verdict(subject: str, problem: str | None, fine: str, level: Level = Level.FAIL) -> Finding:
    return Finding(level, subject, problem) if problem else Finding(Level.OK, subject, fine)

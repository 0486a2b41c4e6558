"""What can be wrong with a recording, and what that rules out."""

from enum import Flag, auto
from typing import NamedTuple


class Use(Flag):
    DATASET = auto()
    # A dataset whose actions are the desired poses.
    DESIRED = auto()
    RESIDUALS = auto()
    DUAL_RATE = auto()


NOTHING, EVERYTHING = Use(0), ~Use(0)
NEEDS_IMAGES, NEEDS_DESIRED = ~Use.DUAL_RATE, ~Use.DATASET


class Problem(NamedTuple):
    text: str
    bars: Use = NOTHING


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (int(count) != 1)}"

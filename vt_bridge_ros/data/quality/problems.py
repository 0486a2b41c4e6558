"""What can be wrong with a recording, and which uses of it that rules out."""

from enum import Flag, auto
from typing import NamedTuple


class Use(Flag):
    """What a recording can be used for. The flags combine into sets of uses."""

    # A LeRobot dataset whose actions are the executed poses.
    DATASET = auto()
    # A LeRobot dataset whose actions are the desired poses.
    DESIRED = auto()
    # A residual dataset, which trains a corrector for one backbone.
    RESIDUALS = auto()
    # Training `dual-rate` straight from bags, with no backbone.
    DUAL_RATE = auto()


NO_USE = Use(0)
ALL_USES = ~NO_USE
# The uses that need cameras.
NEEDS_IMAGES = ~Use.DUAL_RATE
# The uses that need the desired poses.
NEEDS_DESIRED = ~Use.DATASET


class Problem(NamedTuple):
    """A line for the user about a recording. A problem that rules out no use is only a warning."""

    text: str
    rules_out: Use = NO_USE


def counted(count: int, noun: str) -> str:
    """Return "1 sample" or "2 samples", for example."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"

"""What every method's trainer is given, and what it returns."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from vt_bridge_ros.core.arrays import Floats
from vt_bridge_ros.correctors.checkpoint import Architecture, Normalisation
from vt_bridge_ros.data.datasets.residuals import ResidualEpisode
from vt_bridge_ros.data.provenance import ResidualRecord
from vt_bridge_ros.training.curves import Curves


@dataclass(frozen=True)
class Job:
    method: str
    data: ResidualRecord
    training: list[ResidualEpisode]
    validation: list[ResidualEpisode]
    scales: Normalisation
    sizes: Architecture
    steps: int
    seed: int
    curves: Curves
    out: Path


class Trained(NamedTuple):
    """With the errors on the held-out episodes, of the model and of one that says zero."""

    weights: dict[str, Floats]
    error: float
    zero_error: float

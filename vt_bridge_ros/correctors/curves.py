"""A training run's curves: always in the checkpoint, and on Weights & Biases on request."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from vt_bridge_ros.core.errors import UserError, first_line

CURVES = "curves.csv"
COLUMNS = ("step", "training_loss", "validation_loss")
PERIOD = 50


class Curves:
    def __init__(self, run: Any = None) -> None:
        self.rows: list[list[float]] = []
        self._run = run

    def add(self, step: int, training_loss: float, validation_loss: float) -> None:
        self.rows.append([step, training_loss, validation_loss])
        if self._run:
            self._run.log(dict(zip(COLUMNS[1:], self.rows[-1][1:], strict=True)), step=step)

    def csv(self) -> str:
        return "\n".join([",".join(COLUMNS), *(f"{step:.0f},{a:.5g},{b:.5g}" for step, a, b in self.rows), ""])


@contextmanager
def logged(project: str, settings: Mapping[str, object]) -> Iterator[Curves]:
    """Nothing leaves this computer without a `project`, and then only the curves and these settings."""
    if not project:
        yield Curves()
        return
    try:
        import wandb
    except ImportError:
        raise UserError("--wandb needs the wandb package; install it with `pip install wandb`") from None
    private = wandb.Settings(console="off", disable_git=True, x_disable_meta=True, x_disable_stats=True)
    try:
        run = wandb.init(project=project, config=dict(settings), settings=private)
    except wandb.Error as error:
        raise UserError(f"Weights & Biases refuses the run ({first_line(error)}); run `wandb login`") from None
    with run:
        yield Curves(run)

"""A training run's loss curves: always in the checkpoint, and on Weights & Biases on request."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from vt_bridge_ros.core.errors import UserError, first_line

INTERVAL_STEPS = 50


class Curves:
    """Rows of step, training loss and validation loss."""

    def __init__(self, wandb_run: Any = None) -> None:
        self.rows: list[list[float]] = []
        self._wandb_run = wandb_run

    @staticmethod
    def is_due(steps_done: int, steps: int) -> bool:
        """Whether a trainer should add a row now: at regular intervals, and after its last step."""
        return steps_done % INTERVAL_STEPS == 0 or steps_done == steps

    def add(self, step: int, training_loss: float, validation_loss: float) -> None:
        self.rows.append([step, training_loss, validation_loss])
        if self._wandb_run:
            self._wandb_run.log({"training_loss": training_loss, "validation_loss": validation_loss}, step=step)

    def csv(self) -> str:
        lines = [f"{step:.0f},{training:.5g},{validation:.5g}\n" for step, training, validation in self.rows]
        return "".join(["step,training_loss,validation_loss\n", *lines])


@contextmanager
def logged(wandb_project: str, settings: Mapping[str, object]) -> Iterator[Curves]:
    """Give new curves. Nothing leaves this computer without a project, and then only the curves and `settings`."""
    if not wandb_project:
        yield Curves()
        return
    try:
        import wandb
    except ImportError:
        raise UserError("--wandb needs the wandb package; install it with `pip install wandb`") from None
    private = wandb.Settings(console="off", disable_git=True, x_disable_meta=True, x_disable_stats=True)
    try:
        run = wandb.init(project=wandb_project, config=dict(settings), settings=private)
    except wandb.Error as error:
        raise UserError(f"Weights & Biases refuses the run ({first_line(error)}); run `wandb login`") from None
    with run:
        yield Curves(run)

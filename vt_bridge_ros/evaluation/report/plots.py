"""The report's figure: for each method, the desired and the executed tool height over time, and the force below."""

import io
import math
from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure

from vt_bridge_ros.evaluation.report.results import Rollout, Row

ORANGE = "#d55e00"
BLUE = "#0072b2"
BLACK = "#222222"
GREY = "#bbbbbb"

# More methods than this go on in a further row.
MAX_COLUMNS = 4
# The room for one method's two panels.
METHOD_WIDTH_IN = 4.6
METHOD_HEIGHT_IN = 4.8
MIN_FIGURE_WIDTH_IN = 6
MAX_FIGURE_WIDTH_IN = 13


def height_and_force_plot(rows: Sequence[Row], examples: Sequence[Rollout]) -> bytes:
    """Return a PNG of one example for each row, with the forces of the row's other trials behind it."""
    grid_columns = min(len(rows), MAX_COLUMNS)
    grid_rows = math.ceil(len(rows) / grid_columns)
    width = max(min(METHOD_WIDTH_IN * grid_columns, MAX_FIGURE_WIDTH_IN), MIN_FIGURE_WIDTH_IN)
    figure = Figure(figsize=(width, METHOD_HEIGHT_IN * grid_rows), dpi=130, layout="constrained")
    axes = figure.subplots(2 * grid_rows, grid_columns, sharex=True, squeeze=False)
    # Each method has a panel for the height, and one for the force below it.
    height_panels = axes[0::2].ravel()
    force_panels = axes[1::2].ravel()

    for index, (row, example) in enumerate(zip(rows, examples, strict=True)):
        height_panels[index].sharey(height_panels[0])
        force_panels[index].sharey(force_panels[0])
        _plot_heights(height_panels[index], row, example)
        _plot_forces(force_panels[index], row, example)
    for unused in (*height_panels[len(rows) :], *force_panels[len(rows) :]):
        unused.set_visible(False)

    for panel in height_panels[::grid_columns]:
        panel.set_ylabel("Tool height (mm)")
    for panel in force_panels[::grid_columns]:
        panel.set_ylabel("Contact force (N)")
    height_panels[0].legend(frameon=False, loc="upper right")
    force_panels[0].legend(frameon=False, loc="upper left")
    for panel in axes.flat:
        style_panel(panel)
    png = io.BytesIO()
    figure.savefig(png, format="png")
    return png.getvalue()


def style_panel(panel: Any) -> None:
    """Give a panel a light grid, and no frame at the top and right."""
    panel.spines[["top", "right"]].set_visible(False)
    panel.grid(alpha=0.25)


def _plot_heights(panel: Any, row: Row, example: Rollout) -> None:
    panel.set_title(f"{row.method}\n{row.strict.successes} of {row.strict.trials} strict", parse_math=False)
    panel.plot(example.time, 1000 * example.desired_height, color=ORANGE, linestyle="--", label="desired")
    panel.plot(example.time, 1000 * example.executed_height, color=BLUE, label="executed")


def _plot_forces(panel: Any, row: Row, example: Rollout) -> None:
    others = [rollout for rollout in row.rollouts if rollout is not example]
    for index, other in enumerate(others):
        panel.plot(other.time, other.force, color=GREY, linewidth=0.7, label="other trials" if index == 0 else None)
    panel.plot(example.time, example.force, color=BLACK, label="this trial")
    panel.set_xlabel("Time (s)")
    panel.tick_params(labelbottom=True)

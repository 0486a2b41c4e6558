"""Desired against executed height, and force, over time: one column for each method."""

import io
from collections.abc import Sequence

from matplotlib.figure import Figure

from vt_bridge_ros.evaluation.report.results import Rollout, Row

DESIRED, EXECUTED, FORCE = "#d55e00", "#0072b2", "#222222"
COLUMNS = 4


def press_plot(rows: Sequence[Row], examples: Sequence[Rollout]) -> bytes:
    """A PNG of each row's example, over the forces of its other trials."""
    columns = min(len(rows), COLUMNS)
    bands = -(-len(rows) // columns)
    figure = Figure(figsize=(max(min(4.6 * columns, 13), 6), 4.8 * bands), dpi=130, layout="constrained")
    axes = figure.subplots(2 * bands, columns, sharex=True, squeeze=False)
    panels = axes.reshape(bands, 2, columns).transpose(0, 2, 1).reshape(-1, 2)
    for spare in panels[len(rows) :].flat:
        spare.set_visible(False)
    for (height, force), row, shown in zip(panels, rows, examples, strict=False):
        height.sharey(panels[0, 0])
        force.sharey(panels[0, 1])
        height.set_title(f"{row.method}\n{row.strict.successes} of {row.strict.trials} strict", parse_math=False)
        height.plot(shown.time, 1000 * shown.desired_height, color=DESIRED, linestyle="--", label="desired")
        height.plot(shown.time, 1000 * shown.executed_height, color=EXECUTED, label="executed")
        for number, other in enumerate(each for each in row.rollouts if each is not shown):
            force.plot(
                other.time, other.force, color="#bbbbbb", linewidth=0.7, label=None if number else "other trials"
            )
        force.plot(shown.time, shown.force, color=FORCE, label="this trial")
        force.set_xlabel("Time (s)")
        force.tick_params(labelbottom=True)
    for first, label in zip(axes[:, 0], ("Tool height (mm)", "Contact force (N)") * bands, strict=True):
        first.set_ylabel(label)
    for each, corner in zip(panels[0], ("upper right", "upper left"), strict=True):
        each.legend(frameon=False, loc=corner)
    for each in axes.flat:
        each.spines[["top", "right"]].set_visible(False)
        each.grid(alpha=0.25)
    image = io.BytesIO()
    figure.savefig(image, format="png")
    return image.getvalue()

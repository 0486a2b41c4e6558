"""Desired against executed height, and force, over time: one column for each method."""

import io
from collections.abc import Sequence

from matplotlib.figure import Figure

from vt_bridge_ros.evaluation.results import Rollout, Row

DESIRED, EXECUTED, FORCE = "#d55e00", "#0072b2", "#222222"


def press_plot(rows: Sequence[Row], examples: Sequence[Rollout]) -> bytes:
    """A PNG of each row's example, over the forces of its other trials."""
    figure = Figure(figsize=(max(4.6 * len(rows), 6), 4.8), dpi=130, layout="constrained")
    axes = figure.subplots(2, len(rows), sharex=True, sharey="row", squeeze=False)
    for (height, force), row, shown in zip(axes.T, rows, examples, strict=True):
        height.set_title(f"{row.method}: {row.strict.successes} of {row.strict.trials} strict", parse_math=False)
        height.plot(shown.time, 1000 * shown.desired_height, color=DESIRED, linestyle="--", label="desired")
        height.plot(shown.time, 1000 * shown.executed_height, color=EXECUTED, label="executed")
        for number, other in enumerate(each for each in row.rollouts if each is not shown):
            force.plot(
                other.time, other.force, color="#bbbbbb", linewidth=0.7, label=None if number else "other trials"
            )
        force.plot(shown.time, shown.force, color=FORCE, label="this trial")
        force.set_xlabel("Time (s)")
    for line, label in zip(axes, ("Tool height (mm)", "Contact force (N)"), strict=True):
        line[0].set_ylabel(label)
        line[0].legend(frameon=False, loc="upper right")
        for each in line:
            each.spines[["top", "right"]].set_visible(False)
            each.grid(alpha=0.25)
    image = io.BytesIO()
    figure.savefig(image, format="png")
    return image.getvalue()

"""An episode's curves as one SVG, whose panels share the time axis."""

import io
from itertools import cycle
from typing import Any

from matplotlib.figure import Figure

from vt_bridge_ros.core.robot.stamps import runs
from vt_bridge_ros.evaluation.episode_page.curves import PERCENTILES, Band, Curves
from vt_bridge_ros.evaluation.report.plots import DESIRED, EXECUTED, FORCE

# Where the time axis begins and ends, as shares of the width. The page's cursor runs between them.
LEFT, RIGHT = 0.085, 0.99
CONTACT, GAP, BAND, CLIPPED = "#f6e7b4", "#e9c4d8", "#a9cbe3", "#b00020"
_POSITIONS: dict[str, dict[str, Any]] = {
    "nominal": {"color": "#009e73", "linestyle": ":", "linewidth": 2},
    "corrected": {"color": DESIRED, "linewidth": 2.6, "alpha": 0.55},
    "the operator's": {"color": DESIRED, "linewidth": 2.6, "alpha": 0.55},
    "sent to the controller": {"color": FORCE, "linestyle": "--", "linewidth": 1},
    "measured": {"color": EXECUTED},
}


def target_plot(curves: Curves) -> bytes:
    clipping = curves.clipping is not None
    figure, axes = _panels(curves, [*(f"{axis} (mm)" for axis in "xyz"), *["Clipped (mm)"] * clipping])
    for name, style in _POSITIONS.items():
        for panel, values in zip(axes, curves.positions[name].T if name in curves.positions else (), strict=False):
            panel.plot(curves.time, 1000 * values, label=name, **style)
    if curves.clipping is not None:
        axes[3].fill_between(curves.time, 1000 * curves.clipping, color=CLIPPED, linewidth=0)
        axes[3].set_ylim(0, max(1100 * curves.clipping.max(), 1))
    return _svg(figure, axes)


def correction_plot(curves: Curves) -> bytes:
    figure, axes = _panels(curves, [f"{axis} (mm)" for axis in "xyz"])
    colours = cycle([FORCE, DESIRED, EXECUTED, "#009e73", "#cc79a7"])
    for (name, rows), colour in zip(curves.corrections.items(), colours, strict=False):
        for panel, values in zip(axes, rows.T, strict=True):
            panel.plot(curves.time, 1000 * values, color=colour, label=name)
            panel.sharey(axes[0])
    return _svg(figure, axes)


def wrench_plot(curves: Curves, band: Band | None) -> bytes:
    figure, axes = _panels(curves, [*(f"F{axis} (N)" for axis in "xyz"), *(f"T{axis} (Nm)" for axis in "xyz")])
    for column, panel in enumerate(axes):
        panel.plot(curves.time, curves.wrench[:, column], color=FORCE, linewidth=1.2, label="this episode")
        panel.sharey(axes[column - column % 3])
        if band:
            label = f"{band.episodes} demonstrations, percentiles {PERCENTILES[0]} to {PERCENTILES[1]}"
            time = band.time + (-band.time[0] if curves.touched is None else curves.touched)
            panel.fill_between(time, band.low[:, column], band.high[:, column], color=BAND, linewidth=0, label=label)
    return _svg(figure, axes)


def _panels(curves: Curves, labels: list[str]) -> tuple[Figure, Any]:
    height = 1.1 * len(labels) + 0.9
    figure = Figure(figsize=(10, height))
    axes = figure.subplots(len(labels), sharex=True)
    figure.subplots_adjust(LEFT, 0.45 / height, RIGHT, 1 - 0.4 / height, hspace=0.15)
    for panel, label in zip(axes, labels, strict=True):
        for flags, colour, name in ((curves.contact, CONTACT, "contact"), (curves.unknown, GAP, "gap")):
            if flags.any():
                spans = [
                    (curves.time[first], curves.time[after - 1] - curves.time[first]) for first, after in runs(flags)
                ]
                across = panel.get_xaxis_transform()
                panel.broken_barh(spans, (0, 1), transform=across, color=colour, alpha=0.6, linewidth=0, label=name)
        panel.set_ylabel(label)
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
    axes[-1].set(xlabel="Time (s)", xlim=(0, curves.time[-1]))
    return figure, axes


def _svg(figure: Figure, axes: Any) -> bytes:
    legend = figure.legend(*axes[0].get_legend_handles_labels(), loc="upper right", ncols=6, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    figure.align_ylabels()
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Creator": None, "Date": None})
    return image.getvalue()

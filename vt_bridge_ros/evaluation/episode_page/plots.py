"""The episode page's three figures. Each is an SVG of stacked panels that share the time axis."""

import io
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.robot.stamps import runs
from vt_bridge_ros.evaluation.episode_page.curves import (
    BAND_PERCENTILES,
    CORRECTED,
    MEASURED,
    NOMINAL,
    OPERATOR,
    SENT,
    Curves,
    WrenchBand,
)
from vt_bridge_ros.evaluation.report.plots import BLACK, BLUE, ORANGE, style_panel

# Where the time axis begins and ends, as fractions of the figure's width. The page's cursor runs between them.
AXIS_LEFT = 0.085
AXIS_RIGHT = 0.99

FIGURE_WIDTH_IN = 10
PANEL_HEIGHT_IN = 1.1
# What the figure's height has beside its panels. The margins hold the legend above, and the time axis below.
EXTRA_HEIGHT_IN = 0.9
TOP_MARGIN_IN = 0.4
BOTTOM_MARGIN_IN = 0.45

GREEN = "#009e73"
PINK = "#cc79a7"
CONTACT_COLOUR = "#f6e7b4"
GAP_COLOUR = "#e9c4d8"
BAND_COLOUR = "#a9cbe3"
CLIPPING_COLOUR = "#b00020"

_POSITION_LABELS = ("x (mm)", "y (mm)", "z (mm)")
_WRENCH_LABELS = ("Fx (N)", "Fy (N)", "Fz (N)", "Tx (Nm)", "Ty (Nm)", "Tz (Nm)")
# In the order of drawing.
_POSITION_STYLES: dict[str, dict[str, Any]] = {
    NOMINAL: {"color": GREEN, "linestyle": ":", "linewidth": 2},
    CORRECTED: {"color": ORANGE, "linewidth": 2.6, "alpha": 0.55},
    OPERATOR: {"color": ORANGE, "linewidth": 2.6, "alpha": 0.55},
    SENT: {"color": BLACK, "linestyle": "--", "linewidth": 1},
    MEASURED: {"color": BLUE},
}


def target_plot(curves: Curves) -> bytes:
    """Plot the tool's position and its targets, and below them how far the guard clipped the target."""
    labels = list(_POSITION_LABELS)
    if curves.clipping is not None:
        labels.append("Clipped (mm)")
    figure, panels = _new_figure(curves, labels)
    for name, style in _POSITION_STYLES.items():
        if name in curves.positions:
            for panel, values in zip(panels[:3], curves.positions[name].T, strict=True):
                panel.plot(curves.time, 1000 * values, label=name, **style)
    if curves.clipping is not None:
        panels[3].fill_between(curves.time, 1000 * curves.clipping, color=CLIPPING_COLOUR, linewidth=0)
        # In mm, with a tenth to spare.
        panels[3].set_ylim(0, max(1100 * curves.clipping.max(), 1))
    return _to_svg(figure, panels)


def correction_plot(curves: Curves) -> bytes:
    """Plot how far each corrector moves the target."""
    figure, panels = _new_figure(curves, list(_POSITION_LABELS))
    colours = cycle([BLACK, ORANGE, BLUE, GREEN, PINK])
    for (name, displacements), colour in zip(curves.corrections.items(), colours, strict=False):
        for panel, values in zip(panels, displacements.T, strict=True):
            panel.plot(curves.time, 1000 * values, color=colour, label=name)
            panel.sharey(panels[0])
    return _to_svg(figure, panels)


def wrench_plot(curves: Curves, band: WrenchBand | None) -> bytes:
    """Plot the six components of the wrench, over the demonstrations' band if there is one."""
    figure, panels = _new_figure(curves, list(_WRENCH_LABELS))
    for column, panel in enumerate(panels):
        panel.plot(curves.time, curves.wrench[:, column], color=BLACK, linewidth=1.2, label="this episode")
        # The forces share one scale, and the torques another.
        panel.sharey(panels[0] if column < 3 else panels[3])
        if band:
            # Align the first touches. If this episode has none, the band starts with it.
            shift_s = -band.time[0] if curves.first_touch_s is None else curves.first_touch_s
            panel.fill_between(
                band.time + shift_s,
                band.low[:, column],
                band.high[:, column],
                color=BAND_COLOUR,
                linewidth=0,
                label=f"{band.episodes} demonstrations, percentiles {BAND_PERCENTILES[0]} to {BAND_PERCENTILES[1]}",
            )
    return _to_svg(figure, panels)


def _new_figure(curves: Curves, labels: list[str]) -> tuple[Figure, Any]:
    """Return a figure and its panels, one for each label, with contact and gaps shaded."""
    height = PANEL_HEIGHT_IN * len(labels) + EXTRA_HEIGHT_IN
    figure = Figure(figsize=(FIGURE_WIDTH_IN, height))
    panels = figure.subplots(len(labels), sharex=True)
    figure.subplots_adjust(
        left=AXIS_LEFT, bottom=BOTTOM_MARGIN_IN / height, right=AXIS_RIGHT, top=1 - TOP_MARGIN_IN / height, hspace=0.15
    )
    for panel, label in zip(panels, labels, strict=True):
        _shade(panel, curves.time, curves.in_contact, CONTACT_COLOUR, "contact")
        _shade(panel, curves.time, curves.in_gap, GAP_COLOUR, "gap")
        panel.set_ylabel(label)
        style_panel(panel)
    panels[-1].set(xlabel="Time (s)", xlim=(0, curves.time[-1]))
    return figure, panels


def _shade(panel: Any, time: Array, flags: NDArray[np.bool_], colour: str, label: str) -> None:
    """Shade the panel's full height wherever `flags` is true."""
    if not flags.any():
        return
    spans = [(time[first], time[after - 1] - time[first]) for first, after in runs(flags)]
    transform = panel.get_xaxis_transform()
    panel.broken_barh(spans, (0, 1), transform=transform, color=colour, alpha=0.6, linewidth=0, label=label)


def _to_svg(figure: Figure, panels: Any) -> bytes:
    legend = figure.legend(*panels[0].get_legend_handles_labels(), loc="upper right", ncols=6, frameon=False)
    for text in legend.get_texts():
        # A label holds names from the user, in which a dollar sign is no formula.
        text.set_parse_math(False)
    figure.align_ylabels()
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Creator": None, "Date": None})
    return svg.getvalue()

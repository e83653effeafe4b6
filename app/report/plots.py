"""The report's plots, as SVG data URLs."""

from base64 import b64encode
from collections.abc import Iterable
from io import BytesIO
from math import ceil
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from spades_app.report.data import BehaviourColumn, ReportData

ROLE_COLOURS = {"agent": "#1f6fb2", "opponent": "#d9772b", "partner": "#2e9467"}
GREY = "#6b7480"
WIDTH_INCHES, NARROW_WIDTH_INCHES = 10.5, 4.0
LEGEND_ROW_INCHES = 0.2
MIN_BID_COUNT = 5  # A mean over fewer bids is too noisy to plot.
STYLE: Any = {
    "axes.edgecolor": "#c9ced6",
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "grid.color": "#edf0f3",
    "legend.frameon": False,
    "svg.hashsalt": "spades",  # Makes element ids, and so the file, reproducible.
    "text.parse_math": False,  # A name may contain dollar signs.
}


@matplotlib.rc_context(STYLE)
def plot_training_curves(data: ReportData, is_narrow: bool) -> str:
    """Plot `data.curves` against training time. `is_narrow` selects the layout for a phone."""
    narrow_size = NARROW_WIDTH_INCHES, 2.8 + LEGEND_ROW_INCHES * len(data.curves)
    figure = Figure(narrow_size if is_narrow else (WIDTH_INCHES, 3.3))
    axes, minutes = figure.subplots(), data.read_training_minutes()
    lines = []
    for curve in data.curves.values():
        times = [minutes[checkpoint] for checkpoint in curve]
        values, lows, highs, _ = zip(*curve.values(), strict=True)
        lines += axes.plot(times, values, "o-", markersize=4, clip_on=False)
        axes.fill_between(times, lows, highs, color=lines[-1].get_color(), alpha=0.15, linewidth=0)
    if data.ratings:
        for name, rating in data.ratings.items():
            if name not in minutes:
                _draw_reference_line(axes, rating.value, data.labels[name])
        axes.set_ylabel("Rating")
    else:
        _draw_reference_line(axes, data.even_share, "even")
        axes.set(ylabel="Games won", ylim=(0, 1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlabel="Training (core-minutes)", xlim=(0, None))
    figure.legend(
        lines, data.curves, loc="outside lower left" if is_narrow else "outside right upper"
    )
    return _encode_data_url(figure)


@matplotlib.rc_context(STYLE)
def plot_bid_calibration(data: ReportData, is_narrow: bool) -> str:
    """Plot mean tricks against the bid, with one panel per column group.

    With `is_narrow`, the panels are in one column.
    """
    groups = data.column_groups
    column_count = 1 if is_narrow else min(len(groups), 4)
    row_count = ceil(len(groups) / column_count)
    width, height = WIDTH_INCHES, (3.6 if column_count == 1 else 2.9) * row_count
    legend_options: dict[str, Any] = {"loc": "lower right"}
    if len(groups) == 1 and is_narrow:  # A tournament's legend may list many agents.
        width, height = NARROW_WIDTH_INCHES, 3.2 + LEGEND_ROW_INCHES * ceil(len(groups[0]) / 2)
        legend_options = {"loc": "upper center", "bbox_to_anchor": (0.45, -0.2), "ncols": 2}
    elif len(groups) == 1:
        legend_options = {"loc": (1.01, 0), "ncols": ceil(len(groups[0]) / 16)}
    elif is_narrow:
        width, height = NARROW_WIDTH_INCHES, 2.6 * row_count
    figure = Figure((width, height))
    panels = figure.subplots(row_count, column_count, sharey=True, squeeze=False).flatten()
    for axes, columns in zip(panels, groups, strict=False):
        _draw_calibration_panel(axes, columns, data, legend_options)
    for unused_axes in panels[len(groups) :]:
        unused_axes.remove()
    for axes in panels[::column_count]:
        axes.set_ylabel("Average tricks taken")
    return _encode_data_url(figure)


def _draw_calibration_panel(
    axes: Axes, columns: list[BehaviourColumn], data: ReportData, legend_options: dict[str, Any]
) -> None:
    lines = []
    for column, colour in zip(columns, _select_colours(columns, data), strict=True):
        counts = column.behaviour.calibration
        bids = np.flatnonzero(counts.sum(axis=1) >= MIN_BID_COUNT)
        bid_counts = counts[bids].sum(axis=1)
        mean_tricks = counts[bids] @ np.arange(len(counts)) / bid_counts
        lines += axes.plot(bids, mean_tricks, color=colour, linewidth=1.3)
        axes.scatter(bids, mean_tricks, 4 + 200 * bid_counts / counts.sum(), color=colour, zorder=3)
    axes.axline((0, 0), slope=1, color=GREY, linestyle="--", linewidth=0.8)
    axes.set(title=columns[0].group, xlabel="Bid")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(lambda bid, _: f"{bid:.0f}" if bid else "Nil")
    labels = [data.labels[column.name] for column in columns]
    axes.legend(lines, labels, **legend_options)


def _select_colours(columns: list[BehaviourColumn], data: ReportData) -> Iterable[Any]:
    if not data.ratings:
        return [ROLE_COLOURS[column.role] for column in columns]
    if len(columns) <= 10:
        return matplotlib.colormaps["tab10"](range(len(columns)))
    return matplotlib.colormaps["viridis"](np.linspace(0, 0.95, len(columns)))


def _draw_reference_line(axes: Axes, value: float, label: str) -> None:
    axes.axhline(value, color=GREY, linestyle="--", linewidth=0.8)
    transform = axes.get_yaxis_transform()
    axes.text(1, value, label, color=GREY, ha="right", va="bottom", transform=transform)


def _encode_data_url(figure: Figure) -> str:
    image = BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{b64encode(image.getvalue()).decode()}"

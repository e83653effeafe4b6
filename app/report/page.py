"""Renders a report as one HTML page, with no external resource or script."""

from collections.abc import Callable
from math import isfinite
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from spades_agents.arena.behaviour.metrics import METRICS
from spades_agents.evaluation import Estimate
from spades_app.report import plots
from spades_app.report.data import ReportData
from spades_app.report.formatting import (
    POINTS_FORMAT,
    RATE_FORMAT,
    RATING_FORMAT,
    format_interval,
    format_number,
)


class Bar(NamedTuple):
    """The origin, an estimate and its interval, as percentages of the axis width."""

    zero: float
    value: float
    low: float
    high: float


class Plot(NamedTuple):
    """The data URLs of one plot, for a wide and for a narrow viewport."""

    wide: str
    narrow: str


def render_page(data: ReportData) -> bytes:
    templates = Environment(
        loader=PackageLoader("spades_app.report", "static"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("report.html").render(
        data=data,
        labels=data.labels,
        training_plot=data.curves and _create_plot(plots.plot_training_curves, data),
        calibration_plot=data.columns and _create_plot(plots.plot_bid_calibration, data),
        colours=plots.ROLE_COLOURS,
        METRICS=METRICS,
        RATE_FORMAT=RATE_FORMAT,
        POINTS_FORMAT=POINTS_FORMAT,
        RATING_FORMAT=RATING_FORMAT,
        format_interval=format_interval,
        format_number=format_number,
        compute_bar=_compute_bar,
        compute_axis_limits=_compute_axis_limits,
    )
    return page.encode(errors="replace")


def _create_plot(draw_plot: Callable[[ReportData, bool], str], data: ReportData) -> Plot:
    return Plot(wide=draw_plot(data, False), narrow=draw_plot(data, True))


def _compute_axis_limits(estimates: list[Estimate | None]) -> tuple[float, float]:
    """The limits of an axis that includes 0 and every value."""
    values = [0, *(estimate.value for estimate in estimates if estimate)]
    padding = (max(values) - min(values)) * 0.1 or 1
    return min(values) - padding * (min(values) < 0), max(values) + padding


def _compute_bar(estimate: Estimate, start: float, end: float) -> Bar:
    values = (value if isfinite(value) else estimate.value for value in (0, *estimate[:3]))
    fractions = ((value - start) / (end - start) for value in values)
    return Bar(*(round(100 * min(max(fraction, 0), 1), 1) for fraction in fractions))

"""Kaplan-Meier curves with their bands, and the numbers at risk below them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from glandwise import Floats
from glandwise.report import COLOURS, chart
from glandwise_plugins.analyses.plotting import shorten_label, wrap_label

WIDTH, PLOT_HEIGHT = 5, 3.3  # inches: on a phone, text is then about 10 px high
TITLE_LETTERS, MOST_INTERVALS = 52, 6
AXIS, ROW = 40, 13  # points below the plot
MOST_VECTOR_TIMES = 100  # a report can hold a dozen of these figures


def curves_figure(
    curves: pd.DataFrame, time_title: str, heading: str = "", statistics: Sequence[str] = ()
) -> Figure:
    """`curves` holds one predictor's groups, from the lowest risk up.

    `heading` names the predictor, and `statistics`, such as the p, stand below it.
    """
    groups = {str(name): curve for name, curve in curves.groupby("group", sort=False)}
    heading, subtitle = wrap_label(heading, TITLE_LETTERS - 6), _join_into_lines(statistics)
    rows = 2 * len(groups) + 3 + heading.count("\n") + subtitle.count("\n")
    size = WIDTH, PLOT_HEIGHT + ROW * rows / 72
    figure, axes = chart(time_title, "share without the event", size=size)
    last = curves["time"].max() if (curves["time"] > 0).any() else 1.0
    ticks = choose_times(last)
    axes.set(xticks=ticks, xlim=(-0.04 * last, 1.03 * last), ylim=(0, 1.03))
    figure.suptitle(heading, fontsize="medium", fontweight="bold")
    axes.set_title(subtitle, fontsize="medium")
    blue, red, *others = COLOURS
    colours = [blue, *np.resize(others, max(len(groups) - 2, 0)), red]
    if len(groups) == 1:  # blue would say that its risk is low
        colours = ["black"]
    _write_below(axes, 0, "Number at risk")
    lines = []
    for number, ((name, curve), colour) in enumerate(zip(groups.items(), colours, strict=False)):
        lines.append(_add_curve(axes, curve, colour))
        _write_below(axes, 2 * number + 1, shorten_label(name, 44), colour)
        for tick, count in zip(ticks, count_at_risk(curve, ticks), strict=True):
            _write_below(axes, 2 * number + 2, str(count), time=tick)
    if lines:
        axes.legend(lines, [wrap_label(name, 30) for name in groups], loc="best", frameon=False)
    return figure


def choose_times(last: float) -> Floats:
    """Round times from 0, few enough for their numbers at risk to stand apart."""
    times = np.array(MaxNLocator(MOST_INTERVALS, steps=[1, 2, 2.5, 5, 10]).tick_values(0, last))
    return times[times <= last]


def _join_into_lines(parts: Sequence[str]) -> str:
    """No part is broken, so that a number stays beside its name."""
    lines: list[str] = []
    for part in parts:
        if lines and len(lines[-1]) + len(part) + 2 <= TITLE_LETTERS:
            lines[-1] += f"; {part}"
        else:
            lines.append(part)
    return "\n".join(lines)


def _add_curve(axes: Axes, curve: pd.DataFrame, colour: str) -> Line2D:
    look: dict[str, Any] = {"color": colour, "rasterized": len(curve) > MOST_VECTOR_TIMES}
    steps = curve[(curve["events"] > 0) | (curve["time"] == curve["time"].max())]
    # Where the curve has reached 0 the band is undefined: it closes there.
    band = steps[steps["survival"] < 1].fillna(0)
    low, high = band["survival_low"], band["survival_high"]
    axes.fill_between(band["time"], low, high, step="post", alpha=0.15, linewidth=0, **look)
    censored = curve[curve["censored"] > 0]
    axes.plot(censored["time"], censored["survival"], "|", **look)
    [line] = axes.step([0, *steps["time"]], [1, *steps["survival"]], where="post", color=colour)
    return line


def count_at_risk(curve: pd.DataFrame, times: Floats) -> list[int]:
    return list(map(int, np.append(curve["at_risk"], 0)[np.searchsorted(curve["time"], times)]))


def _write_below(
    axes: Axes, row: int, text: str, colour: str = "black", time: float | None = None
) -> None:
    """Under a time, or else as a heading. Names get a row of their own, to leave the plot wide."""
    axes.annotate(
        text,
        (time or 0, 0),
        (0, -AXIS - ROW * row),
        xycoords="axes fraction" if time is None else ("data", "axes fraction"),
        textcoords="offset points",
        annotation_clip=False,
        ha="left" if time is None else "center",
        va="top",
        color=colour,
        fontweight="normal" if row else "bold",
    )

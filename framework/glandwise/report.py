"""One look for the report's figures and tables. Importing this module loads matplotlib."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from glandwise.evaluation.intervals import with_intervals as with_intervals

COLOURS = ["#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#000000", "#999999"]
"""Okabe and Ito's colours, which colour-blind readers can tell apart."""
MOST_VECTOR_DOTS = 300
"""A figure's scatter plots are rasterised if they have more dots, to keep the report small."""
LEVEL_LETTERS = 60  # group names of more letters than this, together, are slanted


def chart(x_title: str, y_title: str, size: tuple[float, float] = (7, 4)) -> tuple[Figure, Axes]:
    """Make an empty figure for an `Exhibit`, and return it with its axes.

    Args:
        x_title: The title of the x axis, with its unit.
        y_title: The title of the y axis.
        size: The width and height in inches.
    """
    figure = Figure(size, layout="constrained")
    return figure, style_axes(figure.add_subplot(), x_title, y_title)


def style_axes(axes: Axes, x_title: str = "", y_title: str = "") -> Axes:
    """Give `axes` the report's colours and grid, and the titles `x_title` and `y_title`."""
    axes.set_prop_cycle(color=COLOURS)
    axes.set(xlabel=escape_dollars(x_title), ylabel=escape_dollars(y_title), axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e8e8e8")
    return axes


def escape_dollars(text: str) -> str:
    """Protect a user's `text` from matplotlib, which would read `$...$` as a formula."""
    return text.replace("$", r"\$")


def add_boxes(axes: Axes, series: Mapping[str, Mapping[str, ArrayLike]]) -> None:
    """Draw box plots with a dot for each value. NaN is left out.

    Args:
        axes: Where to draw, such as the axes from `chart`.
        series: The values, as `{series: {group: values}}`. Groups lie along the x axis. Several
            series get a colour each, and a legend.
    """
    groups = list(dict.fromkeys(group for boxes in series.values() for group in boxes))
    width, rng = 0.8 / max(len(series), 1), np.random.default_rng(0)
    for index, (boxes, colour) in enumerate(zip(series.values(), cycle(COLOURS))):
        samples = [np.asarray(values, float) for values in boxes.values()]
        samples = [sample[np.isfinite(sample)] for sample in samples]
        places = [groups.index(group) - 0.4 + (index + 0.5) * width for group in boxes]
        if not samples:
            continue
        lines = {f"{part}props": {"color": colour} for part in ("box", "whisker", "cap", "median")}
        axes.boxplot(samples, positions=places, widths=0.8 * width, showfliers=False, **lines)  # type: ignore[arg-type]
        xs = np.repeat(places, [len(sample) for sample in samples])
        xs = xs + rng.uniform(-width / 4, width / 4, len(xs))
        axes.scatter(xs, np.concatenate(samples), 8, colour, alpha=0.5, lw=0)
    axes.set_xticks(range(len(groups)), [escape_dollars(group) for group in groups])
    axes.grid(False, axis="x")
    if len(groups) * max(map(len, groups), default=0) > LEVEL_LETTERS:
        for label in axes.get_xticklabels():
            label.set(rotation=35, ha="right", rotation_mode="anchor")
    if len(series) > 1:
        keys = [Patch(color=colour) for _, colour in zip(series, cycle(COLOURS))]
        names = [escape_dollars(name) for name in series]
        axes.legend(keys, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def add_scale_bar(axes: Axes) -> None:
    """A bar of a round length at the lower left of `axes` whose unit is the um."""
    from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

    from glandwise.tissue.contours import choose_scale_bar

    length, label = choose_scale_bar(float(np.ptp(axes.get_xlim())))
    bar = AnchoredSizeBar(axes.transData, length, label, "lower left", pad=0.3, sep=3)
    bar.size_bar.get_children()[0].set_linewidth(2)
    bar.patch.set_linewidth(0)
    axes.add_artist(bar)

"""What the built-in analyses' figures share."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from glandwise import Floats
from glandwise.report import COLOURS, add_boxes, chart, escape_dollars

LETTERS_AN_INCH, LINE_INCHES = 12, 0.21  # of a legend's text
MARKERS = "os^Dv<>PXph"  # with the colours, these tell 88 series apart


def wrap_label(text: object, width: int) -> str:
    """A user's text in up to three lines, so that it cannot squeeze the plot away."""
    return escape_dollars(textwrap.fill(str(text), width, max_lines=3, placeholder=" …"))


def shorten_label(text: object, width: int) -> str:
    """A user's text in one line. A long one loses its middle, as names often differ at the end."""
    whole, half = " ".join(str(text).split()), width // 2
    return escape_dollars(whole if len(whole) <= width else f"{whole[: half - 1]}…{whole[-half:]}")


def add_legend(figure: Figure, handles: Sequence[Artist], labels: Sequence[str]) -> None:
    """Below the plot, where it hides nothing. The figure grows to make room."""
    if not labels:
        return
    room = int(LETTERS_AN_INCH * figure.get_figwidth())
    texts = [wrap_label(label, room - 6) for label in labels]
    columns = max(room // (max(map(len, labels)) + 8), 1)
    lines = sum(text.count("\n") + 1 for text in texts)
    figure.legend(handles, texts, loc="outside lower center", ncols=columns, frameon=False)
    figure.set_figheight(figure.get_figheight() + LINE_INCHES * -(-lines // columns))


def series_style(number: int) -> dict[str, Any]:
    """A colour and a marker, which also tell series apart in grey print."""
    colour, marker = COLOURS[number % len(COLOURS)], MARKERS[number % len(MARKERS)]
    return {"color": colour, "marker": marker, "markersize": 4}


def group_values(values: "pd.Series[float]", groups: "pd.Series[str]") -> dict[str, Floats]:
    """One series for `box_chart`, with its groups in the order in which they first appear."""
    return {str(name): np.asarray(part, float) for name, part in values.groupby(groups, sort=False)}


def box_chart(
    series: Mapping[str, Mapping[str, Floats]], x_title: str, y_title: str, title: str = ""
) -> tuple[Figure, Axes]:
    """Box plots that stay wide on a phone: names are short, and the legend lies below."""
    figure, axes = chart(x_title, y_title, size=(6, 4))
    add_boxes(axes, series)
    if any(dots.get_rasterized() for dots in axes.collections):
        for line in axes.lines:  # a crowd of dots would hide a box of its own colour
            line.set(color="black", linewidth=0.7)
    groups = dict.fromkeys(group for boxes in series.values() for group in boxes)
    axes.set_xticks(range(len(groups)), [shorten_label(group, 28) for group in groups])
    axes.set_title(wrap_label(title, 60), fontsize="medium")
    if legend := axes.get_legend():
        legend.remove()
        add_legend(figure, [key for key in legend.legend_handles if key], list(series))
    return figure, axes


def add_level(axes: Axes, level: float) -> None:
    """A dotted line, for chance or a threshold."""
    axes.axhline(level, color="black", linestyle=":", linewidth=1)

"""One look for all of the report's figures."""

import html
from collections.abc import Iterable
from typing import Any

import pandas as pd
import plotly.graph_objects as go

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#000000", "#999999"]


def plain(text: str) -> str:
    """A user's text for a figure, where plotly would otherwise read tags in it."""
    return html.escape(text, quote=False)


def with_intervals(table: pd.DataFrame, name: str) -> list[str | None]:
    """A column as `0.81 (0.75 to 0.86)`, from `NAME`, `NAME_low` and `NAME_high`."""
    digits = 0 if name.endswith("_um") else 2
    rows = table.reindex(columns=[name, f"{name}_low", f"{name}_high"]).itertuples(index=False)
    return [
        None
        if pd.isna(value)
        else f"{value:.{digits}f}" + f" ({low:.{digits}f} to {high:.{digits}f})" * pd.notna(low)
        for value, low, high in rows
    ]


def chart(x_title: str, y_title: str) -> Any:
    """An empty plotly figure."""
    axis = {"gridcolor": "#e8e8e8", "zeroline": False, "automargin": True}
    return go.Figure(
        layout={
            "template": "none",
            "colorway": COLOURS,
            "height": 420,
            "margin": {"l": 60, "r": 20, "t": 20, "b": 50},
            "font": {"family": "system-ui, sans-serif", "size": 13},
            "xaxis": axis | {"title": {"text": plain(x_title)}},
            "yaxis": axis | {"title": {"text": plain(y_title)}},
        }
    )


def add_boxes(
    figure: Any, name: str, groups: Iterable[str], values: Iterable[float], dots: Iterable[str]
) -> None:
    """One series of box plots, a box for each group, with a named dot for each value."""
    figure.update_layout(boxmode="group", xaxis_type="category")
    figure.add_box(
        name=plain(name),
        x=[plain(group) for group in groups],
        y=list(values),
        text=[plain(dot) for dot in dots],
        boxpoints="all",
        pointpos=0,
        jitter=0.6,
        marker_size=4,
        line_width=1,
        hoveron="points",
    )

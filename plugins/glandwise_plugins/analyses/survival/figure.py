"""Kaplan-Meier curves with their bands, and the numbers at risk below them."""

from typing import Any

import numpy as np
import pandas as pd

from glandwise import Floats, chart, plain

ROW_PX, AXIS_PX, PLOT_PX = 20, 70, 330


def curves_figure(curves: pd.DataFrame, time_title: str, prefix: str = "") -> Any:
    """`curves` holds one predictor's groups, from the lowest risk up. `prefix` starts each name."""
    figure, last = chart(time_title, "share without the event"), curves["time"].max() or 1.0
    groups, ticks = list(curves.groupby("group", sort=False)), _ticks(last)
    blue, red, *others = figure.layout.colorway
    colours = [blue, *np.resize(others, max(len(groups) - 2, 0)), red]
    _write_below(figure, 0, "<b>at risk</b>", "black")
    for row, ((group, curve), colour) in enumerate(zip(groups, colours, strict=False), 1):
        name = plain(f"{prefix}{group}")
        _add_curve(figure, name, curve, colour)
        _write_below(figure, row, name, colour)
        at_risk = np.append(curve["at_risk"], 0)[np.searchsorted(curve["time"], ticks)]
        for tick, count in zip(ticks, at_risk, strict=True):
            _write_below(figure, row, str(count), colour, tick)
    below = AXIS_PX + ROW_PX * (len(groups) + 1)
    return figure.update_layout(
        height=PLOT_PX + below,
        margin={"l": 120, "b": below},
        showlegend=True,
        xaxis={"tickvals": ticks, "range": [0, 1.02 * last], "title_standoff": 8},
        yaxis_range=[0, 1.03],
    )


def _add_curve(figure: Any, name: str, curve: pd.DataFrame, colour: str) -> None:
    shared = {"legendgroup": name, "mode": "lines", "line_shape": "hv"}
    quiet = shared | {"showlegend": False, "hoverinfo": "skip"}
    # Where the curve has reached 0 the band is undefined: it closes there.
    band = curve[curve["survival"] < 1].fillna(0)
    fill = f"rgba({', '.join(map(str, bytes.fromhex(colour[1:])))}, 0.15)"
    figure.add_scatter(x=band["time"], y=band["survival_low"], line_width=0, **quiet)
    figure.add_scatter(
        x=band["time"],
        y=band["survival_high"],
        line_width=0,
        fill="tonexty",
        fillcolor=fill,
        **quiet,
    )
    figure.add_scatter(
        x=[0, *curve["time"]], y=[1, *curve["survival"]], name=name, line_color=colour, **shared
    )
    censored = curve[curve["censored"] > 0]
    mark = {"symbol": "line-ns-open", "size": 7, "color": colour}
    figure.add_scatter(
        x=censored["time"], y=censored["survival"], marker=mark, **quiet | {"mode": "markers"}
    )


def _write_below(figure: Any, row: int, text: str, colour: str, time: float | None = None) -> None:
    """Under a time, or else as the row's heading."""
    heading = {"xref": "paper", "x": 0, "xanchor": "right", "xshift": -20}
    figure.add_annotation(
        text=text,
        font_color=colour,
        showarrow=False,
        yref="paper",
        y=0,
        yanchor="middle",
        yshift=-AXIS_PX + ROW_PX * (1 - row),
        **(heading if time is None else {"x": time}),
    )


def _ticks(last: float) -> Floats:
    """Up to nine round times."""
    steps = np.array([1.0, 2, 5, 10]) * 10 ** np.floor(np.log10(last / 9))
    step = steps[steps > last / 9][0]
    return np.array(np.round(np.arange(last // step + 1) * step, 10), float)

"""Curves against the strength of a perturbation."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from glandwise import chart, plain

PANELS = {"icc": "ICC", "change_sd": "change, sd"}
ACROSS = 5  # perturbations side by side
EXTREMES = 3
NOISE_PERCENT = 1e-9


def family_curves(changes: pd.DataFrame, units: Mapping[str, str]) -> Any:
    """A column for each perturbation, with ICC above change."""
    figure = chart("", "")
    look, colours = figure.layout.xaxis, figure.layout.colorway
    axis = {"gridcolor": look.gridcolor, "zeroline": False, "automargin": True}
    columns, rows = min(len(units), ACROSS), len(PANELS) * -(-len(units) // ACROSS)
    figure.set_subplots(rows, columns, shared_yaxes=True, vertical_spacing=0.12 / (rows - 1))
    families = changes["family"].unique().tolist()
    for number, (name, unit) in enumerate(units.items()):
        band, column = divmod(number, ACROSS)
        medians = changes[changes["perturbation"] == name].groupby(["family", "strength"])
        for row, (score, title) in enumerate(PANELS.items(), start=1 + band * len(PANELS)):
            curves = medians[score].median()
            for order, family in enumerate(families):
                figure.add_scatter(
                    x=curves[family].index.tolist(),
                    y=curves[family].round(4).tolist(),
                    name=plain(family),
                    legendgroup=family,
                    showlegend=number == 0 and row == 1,
                    mode="lines+markers",
                    line={"color": colours[order % len(colours)], "width": 1.5},
                    marker={"symbol": order, "size": 5},
                    row=row,
                    col=column + 1,
                )
            figure.update_yaxes(title_text=title, row=row, col=1)
        label = {"text": f"<b>{plain(name)}</b><br>{plain(unit)}", "font_size": 12}
        figure.update_xaxes(title=label, row=row, col=column + 1)
    legend = {"orientation": "h", "y": 1.02, "yanchor": "bottom"}
    return (
        figure.update_xaxes(axis).update_yaxes(axis).update_layout(height=260 * rows, legend=legend)
    )


def leo_figure(changes: pd.DataFrame, unit: str) -> Any:
    curves = changes.pivot(index="strength", columns="feature", values="change_percent")
    means = curves.mean().sort_values(kind="stable")
    ranked = means.index[means > NOISE_PERCENT].tolist()
    least, most = ranked[:EXTREMES], ranked[EXTREMES:][-EXTREMES:]
    figure = chart(unit, "mean change, %").update_layout(showlegend=True)
    # A feature that is near 0 in one region changes by thousands of percent.
    figure.update_yaxes(type="log", dtick=1)
    curves = curves.where(curves > NOISE_PERCENT)  # 0 has no place on that axis
    for feature in [*least, *most][::-1]:
        figure.add_scatter(
            x=curves.index.tolist(),
            y=curves[feature].tolist(),
            name=plain(feature),
            line_dash="dash" if feature in most else "solid",
            marker_size=4,
            mode="lines+markers",
        )
    return figure

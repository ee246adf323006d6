"""Curves against the strength of a perturbation."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from glandwise.report import chart, style_axes
from glandwise_plugins.analyses.plotting import add_legend, series_style, wrap_label

PANELS = {"icc": "median ICC", "change_sd": "median change (SD)"}
EXTREMES = 3
NOISE_PERCENT = 1e-9


def family_curves(medians: pd.DataFrame, units: Mapping[str, str]) -> Figure:
    """A row for each perturbation, with ICC beside change. `medians` are over each family."""
    figure = Figure((6, 0.2 + 2.1 * len(units)), layout="constrained")
    rows = figure.subplots(len(units), len(PANELS), sharey="col", squeeze=False)
    families, lines = medians["family"].unique().tolist(), {}
    for row, (name, unit) in zip(rows, units.items(), strict=True):
        own = medians[medians["perturbation"] == name]
        for axes, (score, title) in zip(row, PANELS.items(), strict=True):
            style_axes(axes, y_title=title).set_xlabel(wrap_label(unit, 32))
            worst = f"lowest ICC {own['icc'].min():.2f}"
            if score != "icc":
                worst = f"largest change {own[score].max():.2f} SD"
            if own[score].isna().all():
                worst = "no score"
            axes.set_title(f"{wrap_label(name, 28)}\n{worst}", fontsize="medium")
            axes.ticklabel_format(useOffset=False)
            for family, curve in own.round({score: 4}).groupby("family"):
                style = series_style(families.index(family))
                [line] = axes.plot(curve["strength"], curve[score], linewidth=1.2, **style)
                lines[str(family)] = line
    shown = [family for family in families if family in lines]
    add_legend(figure, [lines[family] for family in shown], shown)
    return figure


def extreme_changes(changes: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Strengths by the features that change most and least, and which of those change most."""
    curves = changes.pivot(index="strength", columns="feature", values="change_percent")
    means = curves.mean().sort_values(kind="stable")
    ranked = means.index[means > NOISE_PERCENT].tolist()
    least, most = ranked[:EXTREMES], ranked[EXTREMES:][-EXTREMES:]
    return curves[[*least, *most][::-1]], most


def leo_figure(changes: pd.DataFrame, unit: str) -> Figure:
    """The features that change most, dashed, and those that change least."""
    curves, most = extreme_changes(changes)
    figure, axes = chart(unit, "mean change (%)", size=(6, 3.6))
    if not (features := curves.columns.tolist()):
        axes.set_title("No feature changes", fontsize="medium")
        return figure
    curves = curves.where(curves > NOISE_PERCENT)  # 0 has no place on a log axis
    for number, feature in enumerate(features):
        axes.plot(
            curves[feature], linestyle="--" if feature in most else "-", **series_style(number)
        )
    # A feature that is near 0 in one region changes by thousands of percent.
    axes.set_yscale("log")
    axes.set_title(f"Largest mean change: {curves.max().max():,.1f}%", fontsize="medium")
    add_legend(figure, list(axes.lines), features)
    return figure

"""Curves against the strength of a perturbation."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from glandwise.report import chart, style_axes
from glandwise_plugins.analyses.plotting import add_legend, series_style, wrap_label

PANELS = {"icc": "ICC", "change_sd": "change, sd"}
EXTREMES = 3
NOISE_PERCENT = 1e-9


def family_curves(changes: pd.DataFrame, units: Mapping[str, str]) -> Figure:
    """A row for each perturbation, with ICC beside change."""
    figure = Figure((6, 0.2 + 1.9 * len(units)), layout="constrained")
    rows = figure.subplots(len(units), len(PANELS), sharey="col", squeeze=False)
    families, lines = changes["family"].unique().tolist(), {}
    for row, (name, unit) in zip(rows, units.items(), strict=True):
        own = changes[changes["perturbation"] == name]
        medians = own.groupby(["family", "strength"])[list(PANELS)].median()
        for axes, (score, title) in zip(row, PANELS.items(), strict=True):
            style_axes(axes, y_title=title).set_xlabel(wrap_label(unit, 32))
            axes.set_title(wrap_label(name, 28), fontsize="medium", fontweight="bold")
            axes.ticklabel_format(useOffset=False)
            for family, curve in medians[score].round(4).groupby("family"):
                style = series_style(families.index(family))
                strengths = curve.index.get_level_values("strength")
                [lines[str(family)]] = axes.plot(strengths, curve, linewidth=1.2, **style)
    shown = [family for family in families if family in lines]
    add_legend(figure, [lines[family] for family in shown], shown)
    return figure


def leo_figure(changes: pd.DataFrame, unit: str) -> Figure:
    """The features that change most, dashed, and those that change least."""
    curves = changes.pivot(index="strength", columns="feature", values="change_percent")
    means = curves.mean().sort_values(kind="stable")
    ranked = means.index[means > NOISE_PERCENT].tolist()
    least, most = ranked[:EXTREMES], ranked[EXTREMES:][-EXTREMES:]
    figure, axes = chart(unit, "mean change, %", size=(6, 3.6))
    if not ranked:
        axes.set_title("No feature changes", fontsize="medium")
        return figure
    curves = curves.where(curves > NOISE_PERCENT)  # 0 has no place on a log axis
    features = [*least, *most][::-1]
    for number, feature in enumerate(features):
        axes.plot(
            curves[feature], linestyle="--" if feature in most else "-", **series_style(number)
        )
    # A feature that is near 0 in one region changes by thousands of percent.
    axes.set_yscale("log")
    add_legend(figure, list(axes.lines), features)
    return figure

"""What the report says about single features."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from glandwise import Exhibit, Result, Study, Variant
from glandwise.report import MOST_VECTOR_DOTS, chart
from glandwise_plugins.analyses.discriminability.corners import corner_table
from glandwise_plugins.analyses.plotting import (
    add_legend,
    add_level,
    series_style,
    shorten_label,
)
from glandwise_plugins.analyses.stability.analysis import Stability

BEST = 10


def describe(result: Result, study: Study, classes: list[str]) -> None:
    for variant in study.variants:
        scores = study.rows_of(variant, result.tables["scores"]).dropna(subset="auc")
        if scores.empty:
            result.findings.append(study.about(variant, "No feature has an AUC: see the notes."))
            continue
        scores, metric, below = _with_instability(
            scores[["feature", "family", "auc", "sites"]], study, variant
        )
        best = scores.sort_values("auc", ascending=False, kind="stable").head(BEST)
        best = best.assign(rank=range(1, len(best) + 1))
        finding = (
            f"The best single feature for {classes[1]} against {classes[0]} is "
            f"{best['feature'].iloc[0]}, with a within-site AUC of {best['auc'].iloc[0]:.2f}. "
            f"The median of the {len(scores)} features is {scores['auc'].median():.2f}."
        )
        result.findings.append(study.about(variant, finding))
        if metric:
            caption = (
                "Each dot is a feature: the best lie at the top left. Those left of the dashed "
                "line are stable, and the dotted line is chance. Numbers are ranks in the table "
                "of the best single features. Both axes use all sites, so choosing features from "
                "this plot would bias a held-out AUC."
            )
            if missing := (~np.isfinite(scores["instability"])).sum():
                caption += f" Features without a finite {metric}, which are not drawn: {missing}."
            title = study.about(variant, f"AUC against {metric}")
            result.exhibits.append(Exhibit(title, caption, _scatter(scores, best, metric, below)))
            caption = (
                "The stable and the unstable features in the highest and lowest third of the "
                "AUCs, the highest AUC first."
            )
            title = study.about(variant, "The plot's corners")
            result.exhibits.append(Exhibit(title, caption, corner_table(scores, metric, below)))
        caption = "The highest of many AUCs is optimistic. 'sites' counts the sites that gave one."
        best = best.rename(columns={"instability": metric})
        result.exhibits.append(Exhibit(study.about(variant, "Best single features"), caption, best))


def _with_instability(
    scores: pd.DataFrame, study: Study, variant: Variant
) -> tuple[pd.DataFrame, str, float]:
    """Add the first metric of the first stability analysis, if any. Also give its threshold."""
    for analysis, result in study.finished.values():
        if isinstance(analysis, Stability):
            table = study.rows_of(variant, result.tables["scores"])
            metric = table["metric"].iloc[0]
            values = table[table["metric"] == metric].set_index("feature")["value"]
            if values.notna().any():
                instability = scores["feature"].map(values)
                return scores.assign(instability=instability), metric, analysis.below
    return scores, "", np.nan


def _scatter(scores: pd.DataFrame, best: pd.DataFrame, metric: str, below: float) -> Figure:
    figure, axes = chart(f"{metric} (instability across sites)", "AUC within sites", size=(6, 4))
    families, many = scores.groupby("family", sort=False), len(scores) > MOST_VECTOR_DOTS
    for number, (_, part) in enumerate(families):
        style = series_style(number)
        if many:  # small, solid dots compress best
            style.update(rasterized=True, antialiased=False, markersize=3)
        axes.plot(part["instability"], part["auc"], linestyle="", markeredgewidth=0, **style)
    add_legend(figure, list(axes.lines), [str(family) for family, _ in families])
    add_level(axes, 0.5)
    axes.axvline(below, color="black", linestyle="--", linewidth=1)
    _number_dots(axes, best[np.isfinite(best["instability"])])
    title = f"Highest AUC: {best['auc'].iloc[0]:.2f}, {shorten_label(best['feature'].iloc[0], 40)}"
    axes.set_title(title, fontsize="medium", pad=26)
    return figure


def _number_dots(axes: Axes, dots: pd.DataFrame) -> None:
    """The best dots crowd together, so their numbers stand in a row above the plot."""
    dots = dots.sort_values("instability", kind="stable")
    left, right = axes.get_xlim()
    gap, steps = 0.045, np.arange(len(dots))
    places = (dots["instability"].to_numpy() - left) / (right - left) - gap * steps
    places = np.minimum(np.maximum.accumulate(places), 1 - gap * len(dots)) + gap * steps
    for place, dot in zip(places, dots.to_dict("records"), strict=True):
        axes.annotate(
            str(dot["rank"]),
            (dot["instability"], dot["auc"]),
            (place, 1.04),
            textcoords="axes fraction",
            ha="center",
            arrowprops={"arrowstyle": "-", "color": "grey", "linewidth": 0.5, "relpos": (0.5, 0)},
        )

"""What the report says about single features."""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from glandwise import Exhibit, Result, Study, Variant
from glandwise.report import MOST_VECTOR_DOTS, chart
from glandwise_plugins.analyses.discriminability.corners import corner_table
from glandwise_plugins.analyses.phrases import count_of, find_meanings, span_variants
from glandwise_plugins.analyses.plotting import (
    add_legend,
    add_level,
    box_chart,
    group_values,
    series_style,
    shorten_label,
)
from glandwise_plugins.analyses.stability.analysis import Stability
from glandwise_plugins.analyses.stability.naming import name_metric

BEST = 10


def describe(result: Result, study: Study, contrast: str) -> None:
    """`contrast` follows "to tell", as in "cancer from benign"."""
    scores = result.tables["scores"].sort_values("auc", ascending=False, kind="stable")
    parts = [study.rows_of(variant, scores).dropna(subset="auc") for variant in study.variants]
    result.answer = _answer(study, [part["auc"].max() for part in parts], contrast)
    leader = study.variants[int(np.argmax([max(part["auc"], default=0) for part in parts]))]
    for variant, part in zip(study.variants, parts, strict=True):
        if part.empty:
            result.findings.append(study.about(variant, "No feature has an AUC: see the notes."))
            continue
        result.findings.append(study.about(variant, _state_best(part, contrast)))
        result.exhibits += [
            replace(
                exhibit,
                title=study.about(variant, exhibit.title),
                shows_answer=exhibit.shows_answer and variant == leader,
            )
            for exhibit in _exhibits(part, study, variant)
        ]


def _answer(study: Study, highest: list[float], contrast: str) -> str:
    if np.isnan(highest).all():
        return f"It could not be measured how well single features tell {contrast}."
    span = span_variants(study, highest, ".2f", best_is_low=False)
    within = " within sites" if study.cohort.rows["site"].nunique() > 1 else ""
    text = f"The best single feature tells {contrast}{within} with an AUC of {span.values}"
    text += span.remark
    if (count := len(study.cohort.features)) > 1:
        return f"{text}, but the best of {count:,} always looks better than it is."
    return f"{text}."


def _state_best(ranked: pd.DataFrame, contrast: str) -> str:
    best, aucs = ranked.iloc[0], ranked["auc"]
    text = f"The feature that best tells {contrast} is {best['feature']}, with an AUC of "
    text += f"{best['auc']:.2f}"
    if best["sites"] > 1:
        text += f" on average within {best['sites']} sites"
    if tied := (aucs.round(2) == round(best["auc"], 2)).sum() - 1:
        text += f", tied with {count_of(tied, 'other feature')}"
    return f"{text}. The median AUC of the {count_of(len(aucs), 'feature')} is {aucs.median():.2f}."


def _exhibits(ranked: pd.DataFrame, study: Study, variant: Variant) -> list[Exhibit]:
    scores = ranked.assign(rank=range(1, len(ranked) + 1))
    scores, measure, below = _with_instability(scores, study, variant)
    best = _show_best(scores.head(BEST), study.cohort.features, measure)
    if not measure:
        caption = "Each dot is a feature, and the dotted line is chance."
        return [Exhibit("The AUC of each feature alone", caption, _boxes(scores), True), best]
    caption = (
        "Each dot is a feature: the best lie at the top left. Those left of the dashed line are "
        "stable, and the dotted line is chance. Numbers are ranks in the table of the best single "
        "features. Both axes use all sites, so choosing features from this plot would bias a "
        "held-out AUC."
    )
    if missing := (~np.isfinite(scores["instability"])).sum():
        caption += f" It leaves out {count_of(missing, 'feature')} without a finite {measure}."
    corners = Exhibit(
        "The plot's corners",
        "The stable and the unstable features in the highest and lowest third of the AUCs, the "
        "highest AUC first.",
        corner_table(scores, measure, below),
    )
    figure = _scatter(scores.sort_index(), scores.head(BEST), measure, below)
    return [Exhibit(f"AUC against {measure}", caption, figure, shows_answer=True), best, corners]


def _show_best(best: pd.DataFrame, features: pd.DataFrame, measure: str) -> Exhibit:
    headings = {"rank": "rank", "feature": "feature", "auc": "AUC"}
    if measure:
        headings["instability"] = measure
    if (best["sites"] > 1).any():
        headings["sites"] = "sites with an AUC"
    table = best[list(headings)].rename(columns=headings)
    if (meanings := find_meanings(features, best["feature"])) != list(best["feature"]):
        table["meaning"] = meanings
    return Exhibit("Best single features", "The highest of many AUCs is optimistic.", table)


def _with_instability(
    scores: pd.DataFrame, study: Study, variant: Variant
) -> tuple[pd.DataFrame, str, float]:
    """Add the first metric of the first stability analysis. Also give its name and threshold."""
    for analysis, result in study.finished.values():
        if isinstance(analysis, Stability):
            table = study.rows_of(variant, result.tables["scores"])
            metric = table["metric"].iloc[0]
            values = table[table["metric"] == metric].set_index("feature")["value"]
            if values.notna().any():
                instability = scores["feature"].map(values)
                return scores.assign(instability=instability), name_metric(metric), analysis.below
    return scores, "", np.nan


def _name_highest(ranked: pd.DataFrame) -> str:
    best = ranked.iloc[0]
    return f"Highest AUC: {best['auc']:.2f}, {shorten_label(best['feature'], 40)}"


def _boxes(ranked: pd.DataFrame) -> Figure:
    scores = ranked.sort_index()
    series = {"": group_values(scores["auc"], scores["family"])}
    figure, axes = box_chart(series, "family of features", "AUC")
    axes.set_title(_name_highest(ranked), fontsize="medium")
    add_level(axes, 0.5)
    return figure


def _scatter(scores: pd.DataFrame, best: pd.DataFrame, measure: str, below: float) -> Figure:
    figure, axes = chart(f"instability ({measure})", "AUC within sites", size=(6, 4))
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
    axes.set_title(_name_highest(best), fontsize="medium", pad=26)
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

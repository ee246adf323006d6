"""What the report says about stability."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from glandwise import Bools, Exhibit, Floats, Instability, Result, Study, Variant
from glandwise_plugins.analyses.phrases import (
    count_of,
    head_in_words,
    label_variants,
    span_variants,
)
from glandwise_plugins.analyses.plotting import add_level, box_chart, group_values
from glandwise_plugins.analyses.stability.naming import name_metric

MOVERS = 10


@dataclass(frozen=True)
class Criterion:
    """What makes a feature stable."""

    metric: str
    below: float
    across: str
    """It follows "keep their values", as in "from site to site in benign tissue"."""

    @property
    def name(self) -> str:
        return name_metric(self.metric)


def score_table(found: dict[str, Instability], features: pd.DataFrame) -> pd.DataFrame:
    tables = [
        pd.DataFrame(
            {
                "feature": features.index,
                "family": features["family"].to_numpy(),
                "metric": metric,
                "value": each.values,
                "worst_site": "" if each.worst_sites is None else each.worst_sites,
            }
        )
        for metric, each in found.items()
    ]
    return pd.concat(tables, ignore_index=True)


def mostly_one_value(matrix: Floats) -> Bools:
    """The features that have one value in over two thirds of their rows: it is then the median."""
    values = pd.DataFrame(matrix)
    return np.asarray(3 * values.eq(values.median()).sum() > 2 * values.count(), bool)


def with_change(scores: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """Each variant's scores with their change from the first variant's."""
    return [table.assign(change=table["value"] - scores[0]["value"]) for table in scores]


def describe(result: Result, study: Study, criterion: Criterion) -> None:
    parts = [study.rows_of(variant, result.tables["scores"]) for variant in study.variants]
    result.tables["families"] = study.tidy([_by_family(part, criterion.below) for part in parts])
    shown = [part[part["metric"] == criterion.metric] for part in parts]
    if not any(part["value"].notna().any() for part in shown):
        result.answer = (
            f"It could not be measured whether features keep their values {criterion.across}."
        )
        result.findings.append(f"No feature has a score ({criterion.name}): see the notes.")
        return
    counts = [_count_stable(part["value"], criterion.below) for part in shown]
    span = span_variants(study, counts, ",.0f", best_is_low=False)
    stable = f"{span.values} of {count_of(len(shown[0]), 'feature')}"
    result.answer = f"{stable} keep their values {criterion.across}{span.remark}."
    for variant, part in zip(study.variants, shown, strict=True):
        result.findings.append(study.about(variant, _state_counts(part, criterion)))
    result.exhibits += [
        _draw_boxes(study, shown, criterion, stable),
        _show_families(study, result.tables["families"], criterion.below),
    ]
    for variant, part in zip(study.variants[1:], shown[1:], strict=True):
        _compare_with_baseline(result, study, variant, part.dropna(subset="change"), criterion.name)


def _count_stable(values: "pd.Series[float]", below: float) -> float:
    return (values < below).sum() if values.notna().any() else np.nan


def _by_family(scores: pd.DataFrame, below: float) -> pd.DataFrame:
    groups = scores.assign(stable=scores["value"] < below).groupby(["metric", "family"], sort=False)
    return groups.agg(
        features=("value", "size"),
        scored=("value", "count"),
        stable=("stable", "sum"),
        mean=("value", "mean"),
        median=("value", "median"),
        change=("change", "mean"),
    ).reset_index()


def _state_counts(scores: pd.DataFrame, criterion: Criterion) -> str:
    values = scores["value"]
    text = (
        f"{(values < criterion.below).sum():,} of {count_of(len(values), 'feature')} are stable, "
        f"which means that their {criterion.name} is under {criterion.below:g}."
    )
    if unscored := values.isna().sum():
        text += f" {count_of(unscored, 'feature')} could not be scored."
    means = values.groupby(scores["family"]).mean().dropna().sort_values()
    if means.round(2).nunique() < 2:
        return text
    return (
        f"{text} The most stable family of features is {means.index[0]} (mean {criterion.name} "
        f"{means.iloc[0]:.2f}), and the least stable is {means.index[-1]} ({means.iloc[-1]:.2f})."
    )


def _draw_boxes(
    study: Study, scores: list[pd.DataFrame], criterion: Criterion, stable: str
) -> Exhibit:
    caption = (
        f"Each dot is a feature, and those under the dotted line at {criterion.below:g} are stable."
    )
    if infinite := sum(np.isinf(part["value"]).sum() for part in scores):
        caption += f" The figure leaves out {count_of(infinite, 'infinite score')}."
    parts = zip(label_variants(study), scores, strict=True)
    series = {name: group_values(part["value"], part["family"]) for name, part in parts}
    title = f"{stable} are stable ({criterion.name} under {criterion.below:g})"
    y_title = f"instability ({criterion.name})"
    figure, axes = box_chart(series, "family of features", y_title, title)
    add_level(axes, criterion.below)
    return Exhibit("How much each feature differs between sites", caption, figure, True)


def _show_families(study: Study, families: pd.DataFrame, below: float) -> Exhibit:
    caption = (
        f"A feature is stable if its score is under {below:g}. One that is constant or mostly "
        "missing has no score."
    )
    if "li" in set(families["metric"]):
        caption += " Any feature passes LI, which is only a baseline."
    headings = {
        "metric": "measure",
        "family": "family",
        "features": "features",
        "scored": "with a score",
        "stable": "stable",
        "mean": "mean score",
        "median": "median score",
    }
    if len(study.variants) > 1:
        headings["change"] = "mean change"
        caption += (
            f" The change is from the score with {study.cohort.name_variant(study.variants[0])}, "
            "over the features that have both scores."
        )
    named = families.assign(metric=families["metric"].map(name_metric))
    return Exhibit("Stability by family", caption, head_in_words(study, named, headings))


def _compare_with_baseline(
    result: Result, study: Study, variant: Variant, scores: pd.DataFrame, measure: str
) -> None:
    if scores.empty:
        return
    old, new = (study.cohort.name_variant(each) for each in (study.variants[0], variant))
    table = scores.assign(before=scores["value"] - scores["change"], after=scores["value"])
    table = table[["feature", "before", "after", "change"]].sort_values("change", kind="stable")
    fell, rose = table[table["change"] < 0], table[table["change"] > 0][::-1]
    result.findings.append(
        f"The mean {measure} is {table['before'].mean():.3f} with {old}, and "
        f"{table['after'].mean():.3f} with {new}. Of the {len(table):,} features that have both "
        f"scores, {len(fell):,} become more stable and {len(rose):,} less."
    )
    headings = {"before": f"with {old}", "after": f"with {new}"}
    for effect, movers in (("gain", fell), ("lose", rose)):
        if len(movers):
            title = f"Features that {effect} most stability with {new}"
            caption = f"Each feature's {measure}. Lower is more stable."
            shown = movers.head(MOVERS).rename(columns=headings)
            result.exhibits.append(Exhibit(title, caption, shown))

"""What the report says about stability."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from glandwise import Bools, Exhibit, Floats, Instability, Result, Study, Variant
from glandwise_plugins.analyses.plotting import add_level, box_chart, group_values

MOVERS = 10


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


def describe(result: Result, study: Study, metric: str, below: float) -> None:
    scores = result.tables["scores"]
    parts = [study.rows_of(variant, scores) for variant in study.variants]
    families = result.tables["families"] = study.tidy([_by_family(part, below) for part in parts])
    shown = [part[part["metric"] == metric] for part in parts]
    if not any(part["value"].notna().any() for part in shown):
        result.findings.append(f"No feature has a {metric} score: see the notes.")
        return
    for variant, part in zip(study.variants, shown, strict=True):
        result.findings.append(study.about(variant, _headline(part, metric, below)))
    caption = f"Lower is more stable, and the dotted line is at {below:g}. Each dot is a feature."
    if infinite := sum(np.isinf(part["value"]).sum() for part in shown):
        caption += f" Infinite scores, which are not drawn: {infinite}."
    result.exhibits += [
        Exhibit(f"{metric} by family", caption, _boxes(study.variants, shown, metric, below)),
        Exhibit(
            "Stability by family",
            f"'stable' counts features under {below:g}. A constant or mostly missing feature is "
            "not scored."
            + " Any feature passes li, which is only a baseline." * ("li" in set(scores["metric"]))
            + " 'change' is the mean over features that both variants score." * (len(parts) > 1),
            families
            if len(parts) > 1
            else families.drop(columns=[*study.variants[0].names, "change"]),
        ),
    ]
    for variant, part in zip(study.variants[1:], shown[1:], strict=True):
        _compare(result, variant, study.variants[0], part.dropna(subset="change"), metric)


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


def _headline(scores: pd.DataFrame, metric: str, below: float) -> str:
    values = scores["value"]
    stable = (values < below).sum()
    text = f"{stable} of {len(values)} features are stable across sites ({metric} < {below:g})"
    if unscored := values.isna().sum():
        text += f", and {unscored} have no score"
    means = values.groupby(scores["family"]).mean().dropna().sort_values()
    if len(means) < 2:
        return text + "."
    return (
        f"{text}. Mean {metric} is lowest in {means.index[0]} ({means.iloc[0]:.2f}) and highest in "
        f"{means.index[-1]} ({means.iloc[-1]:.2f})."
    )


def _boxes(
    variants: list[Variant], scores: list[pd.DataFrame], metric: str, below: float
) -> Figure:
    parts = dict(zip(map(str, variants), scores, strict=True))
    series = {name: group_values(part["value"], part["family"]) for name, part in parts.items()}
    values, title = scores[0]["value"], ""
    if len(scores) == 1:
        title = (
            f"{(values < below).sum()} of {len(values)} features are stable ({metric} < {below:g})"
        )
    figure, axes = box_chart(series, "family", f"{metric} (instability across sites)", title)
    add_level(axes, below)
    return figure


def _compare(
    result: Result, variant: Variant, baseline: Variant, scores: pd.DataFrame, metric: str
) -> None:
    if scores.empty:
        return
    table = scores.assign(before=scores["value"] - scores["change"], after=scores["value"])
    table = table[["feature", "before", "after", "change"]].sort_values("change", kind="stable")
    fell, rose = table[table["change"] < 0], table[table["change"] > 0][::-1]
    result.findings.append(
        f"From {baseline} to {variant}, mean {metric} goes from {table['before'].mean():.3f} to "
        f"{table['after'].mean():.3f} over the {len(table)} features that both score: it falls for "
        f"{len(fell)} and rises for {len(rose)}."
    )
    for verb, movers in (("stabilised", fell), ("destabilised", rose)):
        caption = f"{metric} under {baseline} (before) and {variant} (after)."
        result.exhibits.append(Exhibit(f"Most {verb} by {variant}", caption, movers.head(MOVERS)))

"""The tables that compare segmenters."""

from collections.abc import Callable, Iterator, Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from glandwise import Study, Variant
from glandwise.evaluation import Overlap, icc, pooled_scores

Found = Mapping[str, Mapping[str, NDArray[Any]]]
"""What `Overlaps` gave, by region."""

SAME_OUTLINES_ONLY = ("pixel_dice", "detection_f1", "object_dice", "object_hausdorff_um")
RANK_BY = ("object_dice", "location_f1", "auc", "agreement")
"""The first that every ranked variant has."""
RANKED_DIGITS = 2  # scores that the report shows as equal are a tie


def tabulate(
    study: Study, found: Found, truth_outlines: str, truth: str
) -> dict[str, pd.DataFrame]:
    regions = list(found)
    outlines = found[regions[0]]["outlines"].tolist()
    tables = {
        "counts": study.tidy([_counts(study, variant, regions) for variant in study.variants]),
        "time": _time(study, found),
    }
    copies = [
        _reads_the_truth(study, *each, truth) for each in zip(study.variants, outlines, strict=True)
    ]
    columns = [_sizes(study, regions).assign(outlines=outlines, is_truth=copies)]
    if truths := {id: arrays["truth"] for id, arrays in found.items() if "truth" in arrays}:
        comparable = [kind == truth_outlines for kind in outlines]
        scores = Overlap.nucleus_scores if truth_outlines == "nuclei" else Overlap.scores
        accuracy, tables["regions"] = _accuracy(study, truths, comparable, scores)
        tables["accuracy"] = study.tidy([accuracy.iloc[[n]] for n in range(len(outlines))])
        columns.append(accuracy.rename(columns={"regions": "regions_with_truth"}))
    if len(study.variants) > 1:
        tables["agreement"] = _agreement(study, found)
        tables["feature_agreement"] = _feature_agreement(study, regions)
        columns.append(_mean_agreement(study, tables["agreement"]))
    summary = pd.concat([*columns, *_stability(study), *_auc(study)], axis=1)
    summary = study.tidy([summary.iloc[[n]] for n in range(len(summary))])
    return {"summary": rank_variants(summary), **tables}


def _reads_the_truth(study: Study, variant: Variant, layer: str, truth: str) -> bool:
    """Whether the layer comes from the same files as the true outlines, under whatever column."""
    step = study.recipe and study.recipe.source_of(variant, layer)
    if not step or not (true_files := study.cohort.paths(truth)):
        return False
    return any(
        true_files.items() <= study.cohort.paths(column).items() for column in step.plugin.columns()
    )


def rank_variants(table: pd.DataFrame) -> pd.DataFrame:
    """The truth would always come first against itself, so it has no rank."""
    rivals = table[~table["is_truth"]]
    first = ["location_f1"] if (rivals["outlines"] == "nuclei").all() else []
    complete = (
        name for name in (*first, *RANK_BY) if name in rivals and rivals[name].notna().all()
    )
    by = next(complete, "")
    if rivals.empty or (by == "agreement" and len(table) < 3):
        by = ""  # each of two agrees with the other equally well
    ranks = (
        rivals[by]
        .map(lambda score: round(score, RANKED_DIGITS))
        .rank(method="min", ascending=False)
        if by
        else np.nan
    )
    table = table.assign(rank=ranks)[["rank", *table.columns]]
    table = table.astype({"rank": "Int64"}).assign(ranked_by=by)
    return table.sort_values("rank", kind="stable", ignore_index=True)


def _sizes(study: Study, regions: list[str]) -> pd.DataFrame:
    totals = [
        study.values(variant).loc[regions, ["glands", "area_um2"]].sum()
        for variant in study.variants
    ]
    density = [total["glands"] / total["area_um2"] * 1e6 for total in totals]
    return pd.DataFrame({"regions": len(regions), "glands_per_mm2": density})


def _counts(study: Study, variant: Variant, regions: list[str]) -> pd.DataFrame:
    values = study.values(variant).loc[regions]
    values = pd.DataFrame({"glands": values["glands"].astype(int), "mm2": values["area_um2"] / 1e6})
    by_site = values.groupby(study.cohort.rows["site"])
    counts = by_site["glands"].agg(
        regions="size", glands="sum", median_glands="median", without_glands=lambda n: sum(n == 0)
    )
    counts["glands_per_mm2"] = counts["glands"] / by_site["mm2"].sum()
    return pd.DataFrame(counts).reset_index()


def _time(study: Study, found: Found) -> pd.DataFrame:
    """Medians, as the first region of each worker pays for loading code."""
    seconds = np.array([arrays["seconds"] for arrays in found.values()])
    mm2 = study.values(study.variants[0]).loc[list(found), "area_um2"].to_numpy() / 1e6
    return study.tidy(
        [
            pd.DataFrame({"seconds": [np.median(own)], "seconds_per_mm2": [np.median(own / mm2)]})
            for own in seconds.T
        ]
    )


def _accuracy(
    study: Study,
    truths: Mapping[str, NDArray[Any]],
    comparable: list[bool],
    score: Callable[[Overlap], dict[str, Any]],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Over all regions, with one row a variant; and region by region."""
    rows, pooled, by_region = study.cohort.rows.loc[list(truths)], [], []
    for sums, alike in zip(np.stack(list(truths.values()), axis=1), comparable, strict=True):

        def scores(overlap: Overlap, alike: bool = alike) -> dict[str, Any]:
            return {
                name: value if alike or name not in SAME_OUTLINES_ONLY else value * np.nan
                for name, value in score(overlap).items()
            }

        patients = rows["patient"].to_numpy(str)
        pooled.append({"regions": len(rows)} | pooled_scores(sums, patients, study.seed, scores))
        each = Overlap(*sums.T)
        counts = {"glands": each.found.astype(int), "true_glands": each.true.astype(int)}
        by_region.append(rows[["region", "site"]].assign(**counts, **scores(each)))
    return pd.DataFrame(pooled), study.tidy(by_region)


def _pairs(study: Study) -> Iterator[tuple[Variant, Variant, dict[str, str]]]:
    for first, second in combinations(study.variants, 2):
        versus = {f"versus_{column}": name for column, name in second.names.items()}
        yield first, second, first.names | versus


def _agreement(study: Study, found: Found) -> pd.DataFrame:
    patients = study.cohort.rows.loc[list(found), "patient"].to_numpy(str)
    sums = np.stack([arrays["pairs"] for arrays in found.values()], axis=1)
    return pd.DataFrame(
        names | pooled_scores(own, patients, study.seed, Overlap.agreement)
        for (_, _, names), own in zip(_pairs(study), sums, strict=True)
    )


def _mean_agreement(study: Study, agreement: pd.DataFrame) -> pd.DataFrame:
    pairs = np.array(list(combinations(range(len(study.variants)), 2)))
    means = [agreement["paired"][(pairs == n).any(axis=1)].mean() for n in np.unique(pairs)]
    return pd.DataFrame({"agreement": means})


def _feature_agreement(study: Study, regions: list[str]) -> pd.DataFrame:
    features, tables = study.cohort.features, []
    for first, second, names in _pairs(study):
        one, other = (
            study.values(v).loc[regions, features.index].to_numpy(float) for v in (first, second)
        )
        columns = {
            "feature": features.index,
            "family": features["family"].to_numpy(),
            "icc": icc(one, other),
            "regions": np.sum(~np.isnan(one + other), axis=0),
        }
        tables.append(pd.DataFrame(names | columns))
    return pd.concat(tables, ignore_index=True)


def _stability(study: Study) -> Iterator[pd.DataFrame]:
    """The first metric's mean, over the features that every variant scores."""
    for result in study.results_of("stability")[:1]:
        scores = result.tables["scores"]
        if len(scores):
            metric = scores["metric"].iloc[0]
            scores = scores[scores["metric"] == metric]
            values = [study.rows_of(v, scores)["value"].to_numpy() for v in study.variants]
            yield pd.DataFrame(values).dropna(axis=1).mean(axis=1).to_frame(f"mean_{metric}")


def _auc(study: Study) -> Iterator[pd.DataFrame]:
    """That of the median model: the best of many would be optimistic."""
    for result in study.results_of("classification")[:1]:
        rows = []
        for variant in study.variants:
            models = study.rows_of(variant, result.tables["summary"])
            models = models[models["classifier"] != "none"].dropna(subset="auc")
            models = models[models["folds"] == models["folds"].max()].sort_values("auc")
            rows.append(models.iloc[(len(models) - 1) // 2].to_dict() if len(models) else {})
        yield pd.DataFrame(rows, columns=["auc", "auc_low", "auc_high"])

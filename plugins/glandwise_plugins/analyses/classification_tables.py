"""The tables of one variant. An AUC is computed in each test fold, and only then averaged."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from glandwise import Floats, auc, bootstrap_weights, holm, two_sided_p, weighted_auc
from glandwise_plugins.analyses.classification_fold import Choice, ModelName, Outcome

MODEL, SPLIT = list(ModelName._fields), ["repeat", "fold"]
TEST = "paired patient bootstrap, Holm-adjusted"

Draws = dict[ModelName, dict[int, Floats]]
"""By model and by fold that has an AUC: that AUC, followed by its bootstrap draws."""


def tabulate(outcomes: list[Outcome], classes: list[str], seed: int) -> dict[str, pd.DataFrame]:
    performance, draws = _performance(outcomes, classes[1]), _draws(outcomes, classes[1], seed)
    return {
        "performance": performance,
        "summary": _summary(performance, draws),
        "comparisons": _comparisons(draws),
        "selected": _selected(outcomes),
        "predictions": _predictions(outcomes, classes),
    }


def _performance(outcomes: list[Outcome], positive: str) -> pd.DataFrame:
    rows = []
    for outcome in outcomes:
        labels, split = outcome.test.of_class(positive), outcome.split
        for model, found in outcome.predictions.items():
            measures = (
                (auc(labels, found[0]), np.mean(found[1] == labels)) if found else (np.nan,) * 2
            )
            rows.append((*model, split.repeat, split.fold, *measures, len(labels)))
    return pd.DataFrame(rows, columns=[*MODEL, *SPLIT, "auc", "accuracy", "regions"])


def _draws(outcomes: list[Outcome], positive: str, seed: int) -> Draws:
    draws: Draws = defaultdict(dict)
    for fold, outcome in enumerate(outcomes):
        labels = outcome.test.of_class(positive)
        if labels.any() and not labels.all():
            drawn = bootstrap_weights(
                labels, outcome.test.groups, np.random.default_rng([seed, fold])
            )
            weights = np.asfortranarray(np.vstack([np.ones(len(labels)), drawn]))
            for model, found in outcome.predictions.items():
                if found:
                    draws[model][fold] = weighted_auc(labels, found[0], weights)
    return dict(draws)


def _mean(by_fold: dict[int, Floats], folds: Iterable[int]) -> Floats:
    mean: Floats = np.mean([by_fold[fold] for fold in folds], axis=0)
    return mean


def _with_and_without(model: ModelName, draws: Draws) -> tuple[Floats, Floats] | None:
    """A filtered model's mean AUC and its unfiltered twin's, over the folds that both have."""
    own, twin = draws.get(model, {}), draws.get(model._replace(stable=False), {})
    shared = sorted(set(own) & set(twin))
    return (_mean(own, shared), _mean(twin, shared)) if model.stable and shared else None


def _summary(performance: pd.DataFrame, draws: Draws) -> pd.DataFrame:
    summary = performance.groupby(MODEL, sort=False, as_index=False).agg(
        auc=("auc", "mean"),
        auc_sd=("auc", "std"),
        accuracy=("accuracy", "mean"),
        folds=("auc", "count"),
    )
    extra = np.full((len(summary), 3), np.nan)
    for row, model in enumerate(map(ModelName._make, summary[MODEL].itertuples(index=False))):
        if model in draws:
            extra[row, :2] = np.percentile(_mean(draws[model], draws[model])[1:], [2.5, 97.5])
        if (pair := _with_and_without(model, draws)) and pair[1][0] > 0:
            extra[row, 2] = 100 * (pair[0][0] / pair[1][0] - 1)
    summary[["auc_low", "auc_high", "improvement_percent"]] = extra
    return summary[
        [*MODEL, "auc", "auc_sd", "auc_low", "auc_high", "accuracy", "improvement_percent", "folds"]
    ]


def _comparisons(draws: Draws) -> pd.DataFrame:
    rows = []
    for model in draws:
        if pair := _with_and_without(model, draws):
            difference = pair[0] - pair[1]
            p = two_sided_p(difference[0], difference[1:])
            rows.append((*model, *model._replace(stable=False), difference[0], p))
    columns = [*MODEL, *(f"versus_{name}" for name in MODEL), "auc_difference", "p_unadjusted"]
    table = pd.DataFrame(rows, columns=columns)
    return table.assign(p=holm(table["p_unadjusted"].to_numpy(float)), test=TEST)


def _selected(outcomes: list[Outcome]) -> pd.DataFrame:
    rows = [
        (*choice, outcome.split.repeat, outcome.split.fold, rank, feature)
        for outcome in outcomes
        for choice, features in outcome.selected.items()
        for rank, feature in enumerate(features, 1)
    ]
    return pd.DataFrame(rows, columns=[*Choice._fields, *SPLIT, "rank", "feature"])


def _predictions(outcomes: list[Outcome], classes: list[str]) -> pd.DataFrame:
    rows: list[tuple[Any, ...]] = []
    for outcome in outcomes:
        test, split = outcome.test, outcome.split
        labels = np.take(classes, test.of_class(classes[1])).tolist()
        who = list(zip(test.regions.tolist(), test.patients.tolist(), labels, strict=True))
        for model, found in outcome.predictions.items():
            if found:
                said = zip(found[0].tolist(), np.take(classes, found[1]).tolist(), strict=True)
                rows += [
                    (*model, split.repeat, split.fold, *a, *b)
                    for a, b in zip(who, said, strict=True)
                ]
    return pd.DataFrame(
        rows, columns=[*MODEL, *SPLIT, "region", "patient", "label", "score", "prediction"]
    )

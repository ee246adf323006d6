"""The tables that only classes have: ROC and calibration curves, and what is taken for what."""

from itertools import product

import numpy as np
import pandas as pd

from glandwise import Bools, Floats
from glandwise.evaluation import (
    MODEL,
    Measures,
    ModelName,
    TestedFold,
    TwoClasses,
    Validated,
    auc,
    positive_share,
)

RATES = np.linspace(0, 1, 101).round(2)
BINS = 5


def tabulate(validated: Validated) -> dict[str, pd.DataFrame]:
    target, confusion = validated.target, _confusion(validated)
    if isinstance(target, TwoClasses):
        curves = calibration(validated.folds, target.names[1], target.times)
        return {"roc": mean_roc(validated.measures), "calibration": curves, "confusion": confusion}
    return {"confusion": confusion, "classes": _by_class(validated.measures)}


def add_rank_sums(validated: Validated) -> None:
    """Lee's test of the repeats' AUCs and accuracies."""
    from scipy.stats import mannwhitneyu

    table, versus = validated.tables["comparisons"], [f"versus_{part}" for part in MODEL]
    sides = (map(ModelName._make, table[side].itertuples(index=False)) for side in (MODEL, versus))
    pairs = list(zip(*sides, strict=True))
    for measure, column in enumerate(("p_rank_sum", "accuracy_p_rank_sum")):
        found = (validated.measures.compare(model, other, measure) for model, other in pairs)
        table[column] = [float(mannwhitneyu(c.own, c.other).pvalue) if c else np.nan for c in found]


def _confusion(validated: Validated) -> pd.DataFrame:
    """Regions by their label and their predicted class, as the mean over repeats."""
    predictions, names = validated.tables["predictions"], validated.target.names
    rows = []
    for model, own in predictions[predictions["prediction"] != ""].groupby(MODEL, sort=False):
        counts = own.groupby(["label", "prediction"]).size() / own["repeat"].nunique()
        rows += [(*model, *pair, counts.get(pair, 0.0)) for pair in product(names, names)]
    return pd.DataFrame(rows, columns=[*MODEL, "label", "prediction", "regions"])


def _by_class(measures: Measures) -> pd.DataFrame:
    """Each class against the rest, averaged over the folds that hold it."""
    rows = []
    for fold in measures.tested:
        labels = measures.target.labels(fold.rows)
        for (model, found), number in product(fold.predictions.items(), np.unique(labels)):
            if found:
                own, name = labels == number, measures.target.names[number]
                recall = np.mean(found.classes[own] == number)
                rows.append((*model, name, auc(own, found.scores[:, number]), recall))
    table = pd.DataFrame(rows, columns=[*MODEL, "label", "auc", "sensitivity"])
    return table.groupby([*MODEL, "label"], sort=False, as_index=False).mean()


def mean_roc(measures: Measures) -> pd.DataFrame:
    """The folds' curves, averaged at each false positive rate. Scores are never pooled."""
    rows = []
    for model in measures.models:
        curves = [
            _sensitivities(measures.target.labels(measures.tested[fold].rows), found.scores)
            for fold in measures.folds(model)
            if (found := measures.tested[fold].predictions[model])
        ]
        if curves:
            rows += [(*model, *point) for point in zip(RATES, np.mean(curves, axis=0), strict=True)]
    return pd.DataFrame(rows, columns=[*ModelName._fields, "false_positive_rate", "sensitivity"])


def _sensitivities(labels: Bools, scores: Floats) -> Floats:
    levels = np.unique(-scores, return_inverse=True)[1]
    hits, alarms = (
        np.r_[0, np.bincount(levels, side).cumsum()] / side.sum() for side in (labels, ~labels)
    )
    return np.asarray(np.interp(RATES + 1e-12, alarms, hits))  # the top of each vertical step


def calibration(
    folds: list[TestedFold], positive: str, times: "pd.Series[float] | None"
) -> pd.DataFrame:
    """The share of positives in each fifth of the predicted probabilities, over all folds.

    With a horizon, the rows that were censored before it count too, by Kaplan and Meier's method.
    """
    table = []
    for model in folds[0].predictions if folds else []:
        tested = [
            (fold.rows, found.probabilities)
            for fold in folds
            if (found := fold.predictions[model]) and not np.isnan(found.probabilities).any()
        ]
        if not tested:
            continue
        rows, predicted = (
            tested[0][0].joined(*(own for own, _ in tested[1:])),
            np.hstack([p for _, p in tested]),
        )
        bins = np.searchsorted(np.quantile(predicted, np.arange(1, BINS) / BINS), predicted)
        for members in (bins == n for n in np.unique(bins)):
            own = rows.take(members)
            plain = float(own.of_class(positive).mean())
            observed = plain if times is None else positive_share(own, times, positive)
            table.append((*model, predicted[members].mean(), observed, members.sum()))
    return pd.DataFrame(table, columns=[*ModelName._fields, "predicted", "observed", "predictions"])

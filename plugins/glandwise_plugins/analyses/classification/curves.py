"""ROC and calibration curves, as tables."""

from dataclasses import fields

import numpy as np
import pandas as pd

from glandwise import Bools, Floats, Samples
from glandwise_plugins.analyses.classification.censoring import positive_share
from glandwise_plugins.analyses.classification.learner import ModelName
from glandwise_plugins.analyses.classification.measures import Measures
from glandwise_plugins.analyses.classification.trials import Outcome

RATES = np.linspace(0, 1, 101).round(2)
BINS = 5


def mean_roc(measures: Measures) -> pd.DataFrame:
    """The folds' curves, averaged at each false positive rate. Scores are never pooled."""
    rows = []
    for model in measures.models:
        curves = [
            _sensitivities(measures.labels[fold], found.scores)
            for fold in measures.folds(model)
            if (found := measures.outcomes[fold].predictions[model])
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
    outcomes: list[Outcome], positive: str, times: "pd.Series[float] | None"
) -> pd.DataFrame:
    """The share of positives in each fifth of the predicted probabilities, over all folds.

    With a horizon, the rows that were censored before it count too, by Kaplan and Meier's method.
    """
    table = []
    for model in outcomes[0].predictions if outcomes else []:
        tested = [
            (outcome.rows, found.probabilities)
            for outcome in outcomes
            if (found := outcome.predictions[model]) and not np.isnan(found.probabilities).any()
        ]
        if not tested:
            continue
        rows, predicted = _join([own for own, _ in tested]), np.hstack([p for _, p in tested])
        bins = np.searchsorted(np.quantile(predicted, np.arange(1, BINS) / BINS), predicted)
        for members in (bins == n for n in np.unique(bins)):
            own = rows.take(members)
            plain = float(own.of_class(positive).mean())
            observed = plain if times is None else positive_share(own, times, positive)
            table.append((*model, predicted[members].mean(), observed, members.sum()))
    return pd.DataFrame(table, columns=[*ModelName._fields, "predicted", "observed", "predictions"])


def _join(parts: list[Samples]) -> Samples:
    return Samples(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(Samples)))

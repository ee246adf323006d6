"""ROC and calibration curves, as tables."""

import numpy as np
import pandas as pd

from glandwise import Bools, Floats
from glandwise_plugins.analyses.classification.learner import ModelName
from glandwise_plugins.analyses.classification.measures import Measures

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


def calibration(measures: Measures) -> pd.DataFrame:
    """The share of positives in each fifth of the predicted probabilities, over all folds."""
    rows = []
    for model in measures.models:
        tested = [
            np.stack([found.probabilities, labels])
            for outcome, labels in zip(measures.outcomes, measures.labels, strict=True)
            if (found := outcome.predictions[model]) and not np.isnan(found.probabilities).any()
        ]
        if tested:
            predicted, observed = np.hstack(tested)
            bins = np.searchsorted(np.quantile(predicted, np.arange(1, BINS) / BINS), predicted)
            for members in (bins == n for n in np.unique(bins)):
                rows.append(
                    (*model, predicted[members].mean(), observed[members].mean(), members.sum())
                )
    return pd.DataFrame(rows, columns=[*ModelName._fields, "predicted", "observed", "predictions"])

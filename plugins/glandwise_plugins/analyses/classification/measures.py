"""Each model's measures in each test fold, and how sure their means are."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from glandwise import (
    Bools,
    Estimate,
    Floats,
    Prediction,
    Texts,
    bootstrap_weights,
    delong,
    weighted_auc,
)
from glandwise_plugins.analyses.classification.analysis import Classification
from glandwise_plugins.analyses.classification.learner import NONE, ModelName
from glandwise_plugins.analyses.classification.trials import Outcome
from glandwise_plugins.analyses.classification.uncertainty import (
    of_cross_validation,
    of_held_out,
    unbiased,
)

MEASURES = ("auc", "accuracy", "sensitivity", "specificity")


class Measures:
    """An AUC is computed in each test fold, and only then averaged."""

    def __init__(self, outcomes: list[Outcome], settings: Classification, seed: int) -> None:
        self.outcomes, self.settings = outcomes, settings
        self.models = list(outcomes[0].predictions) if outcomes else []
        self.labels = [outcome.rows.of_class(settings.classes[1]) for outcome in outcomes]
        self._values: dict[ModelName, dict[int, Floats]] = {model: {} for model in self.models}
        """By fold, of shape (measures, 1 + draws): the value, then any bootstrap draws."""
        for fold, (outcome, labels) in enumerate(zip(outcomes, self.labels, strict=True)):
            weights = np.ones((1, len(labels)))
            if not settings.repeated:
                rng = np.random.default_rng([seed, fold])
                drawn = bootstrap_weights(labels, outcome.rows.groups, rng)
                weights = np.asfortranarray(np.vstack([weights, drawn]))
            patients = min(len(set(outcome.rows.patients[side])) for side in (labels, ~labels))
            for model, found in outcome.predictions.items():
                if found:
                    values = _measured(labels, found, weights)
                    self._values[model][fold] = unbiased(values, patients or len(labels))
        negatives: set[str] = set()
        positives: set[str] = set()
        for outcome, labels in zip(outcomes, self.labels, strict=True):
            negatives.update(outcome.rows.patients[~labels])
            positives.update(outcome.rows.patients[labels])
        fewer = min(len(negatives), len(positives))
        self._patients = fewer, len(negatives | positives), len(positives), len(negatives)
        """How many each measure rests on."""

    def of_fold(self, model: ModelName, fold: int) -> Floats:
        values = self._values[model].get(fold)
        return np.full(len(MEASURES), np.nan) if values is None else values[:, 0]

    def folds(self, model: ModelName, measure: int = 0) -> list[int]:
        """Those in which the measure exists."""
        return [n for n, values in self._values[model].items() if not np.isnan(values[measure, 0])]

    def interval(self, model: ModelName, measure: int) -> tuple[float, float]:
        if not (folds := self.folds(model, measure)):
            return math.nan, math.nan
        estimate = self._estimate(self._stacked(model, folds, measure), measure, model)
        return estimate.interval(self._patients[measure])

    def compare(self, model: ModelName, versus: ModelName, measure: int = 0) -> "Comparison | None":
        """On the folds that both have."""
        folds = sorted(set(self.folds(model, measure)) & set(self.folds(versus, measure)))
        if not folds:
            return None
        own, other = (self._stacked(each, folds, measure) for each in (model, versus))
        rows, test = self.outcomes[folds[0]].rows, "paired patient bootstrap"
        difference = self._estimate(own - other, measure, model, versus)
        if self.settings.repeated:
            test = "corrected resampled t-test"
        elif len(folds) > 1:
            test = "paired t-test over held-out sites"
        elif MEASURES[measure] == "auc" and len(set(rows.patients)) == len(rows):
            found = (self.outcomes[folds[0]].predictions[each] for each in (model, versus))
            scores = [each.scores for each in found if each]
            exact = delong(self.labels[folds[0]], *scores)
            difference, test = replace(exact, freedom=difference.freedom), "DeLong"
        repeats = [self.outcomes[fold].split.repeat for fold in folds]
        return Comparison(difference, test, _by_repeat(own, repeats), _by_repeat(other, repeats))

    def _stacked(self, model: ModelName, folds: Iterable[int], measure: int) -> Floats:
        return np.array([self._values[model][fold][measure] for fold in folds])

    def _estimate(self, values: Floats, measure: int, *models: ModelName) -> Estimate:
        patients, fitted = self._patients[measure], any(m.classifier != NONE for m in models)
        if repeated := self.settings.repeated:
            if 2 * len(values) < len(self.outcomes):  # they may all test the same few patients
                return Estimate(values[:, 0].mean(), math.nan)
            return of_cross_validation(values[:, 0], repeated.folds, patients, fitted)
        return of_held_out(values, patients, fitted)


@dataclass(frozen=True)
class Comparison:
    difference: Estimate
    test: str
    own: Floats
    other: Floats
    """The mean of each repeat."""


def within_site_auc(labels: Bools, scores: Floats, sites: Texts) -> float:
    """Over the pairs of a positive and a negative from one site."""
    of_site = sites == np.unique(sites)[:, None]
    pairs = (of_site & labels).sum(axis=1) * (of_site & ~labels).sum(axis=1)
    areas = weighted_auc(labels, scores, of_site.astype(float))
    return float(np.nansum(areas * pairs) / pairs.sum()) if pairs.any() else math.nan


def _measured(labels: Bools, found: Prediction, weights: Floats) -> Floats:
    right = 1 - np.abs(found.classes - labels)  # NaN for a risk score, which predicts no class
    with np.errstate(invalid="ignore"):
        shares = [
            weights @ (right * rows) / (weights @ rows.astype(float))
            for rows in (np.ones(len(labels), bool), labels, ~labels)
        ]
    return np.array([weighted_auc(labels, found.scores, weights), *shares])


def _by_repeat(values: Floats, repeats: list[int]) -> Floats:
    groups = np.unique(repeats, return_inverse=True)[1]
    return np.bincount(groups, values[:, 0]) / np.bincount(groups)

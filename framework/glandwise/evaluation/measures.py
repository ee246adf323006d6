"""Each model's measures in each test fold, and how sure their means are."""

import math
from dataclasses import dataclass, replace

import numpy as np

from glandwise.arrays import Bools, Floats, Texts
from glandwise.evaluation import uncertainty
from glandwise.evaluation.intervals import Estimate, estimate_over_folds
from glandwise.evaluation.learner import ModelName
from glandwise.evaluation.modelling import NONE, Modelling
from glandwise.evaluation.roc_area import weighted_auc
from glandwise.evaluation.targets import Target
from glandwise.evaluation.trials import TestedFold
from glandwise.evaluation.uncertainty import Measured

ENOUGH_FOR_NORMAL = 30
"""Patients of the smaller class. With fewer, a holdout's test takes Student's t."""


@dataclass(frozen=True)
class Comparison:
    difference: Estimate
    test: str
    p_published: float
    published_test: str
    own: Floats
    other: Floats
    """The mean of each repeat."""


class Measures:
    """A measure is computed in each test fold, and only then averaged."""

    def __init__(self, folds: list[TestedFold], settings: Modelling, target: Target) -> None:
        self.tested = [fold.part(censored=False) for fold in folds]
        self.settings, self.target, self.names = settings, target, target.measures
        self.models = list(folds[0].predictions) if folds else []
        self._measured: dict[ModelName, dict[int, list[Measured]]] = {m: {} for m in self.models}
        for number, fold in enumerate(self.tested):
            odds = target.odds_factor(folds[number].rows)  # it corrects accuracy for censoring
            for model, found in fold.predictions.items():
                if found:
                    self._measured[model][number] = target.measure(fold.rows, found, odds)
        first = [fold.rows for fold in self.tested if fold.split.repeat == 0]
        self._patients = target.patients(first[0].joined(*first[1:])) if first else []

    def of_fold(self, model: ModelName, fold: int) -> list[float]:
        """A model's measures in one test fold, in the order of `names`."""
        measured = self._measured[model].get(fold)
        return [each.value for each in measured] if measured else [math.nan] * len(self.names)

    def folds(self, model: ModelName, measure: int = 0) -> list[int]:
        """Those in which the measure exists."""
        return [n for n, own in self._measured[model].items() if not math.isnan(own[measure].value)]

    def interval(self, model: ModelName, measure: int) -> tuple[float, float]:
        """The 95% interval of a model's mean over the folds. `measure` is a place in `names`."""
        if not (folds := self.folds(model, measure)):
            return math.nan, math.nan
        measured = [self._measured[model][fold][measure] for fold in folds]
        estimate = self._estimate(measured, measure, self._noise(folds, measure, model))
        if self.names[measure] != "kappa":
            return estimate.interval(self._patients[measure])
        as_share = replace(estimate, value=(estimate.value + 1) / 2, error=estimate.error / 2)
        low, high = as_share.interval(self._patients[measure])
        return 2 * low - 1, 2 * high - 1

    def compare(self, model: ModelName, versus: ModelName, measure: int = 0) -> Comparison | None:
        """On the folds that both have."""
        folds = sorted(set(self.folds(model, measure)) & set(self.folds(versus, measure)))
        if not folds:
            return None
        own, other = ([self._measured[m][n][measure] for n in folds] for m in (model, versus))
        changes = [a - b for a, b in zip(own, other, strict=True)]
        noise = self._noise(folds, measure, model, versus)
        fitted = [side for m, side in ((model, own), (versus, other)) if _is_fitted(m, measure)]
        if len(fitted) == 1:
            # A risk score cannot score the probes, but all the noise is the model's.
            whole, part = (np.nansum([m.variance for m in each]) for each in (changes, fitted[0]))
            noise = min(noise * part / whole, 1) if whole else noise
        difference = self._estimate(changes, measure, noise)
        published, name, holds = self._published(changes, measure, folds[0], not fitted)
        repeats = [self.tested[fold].split.repeat for fold in folds]
        return Comparison(
            published if holds else difference,
            name if holds else self._adjusted_test(len(folds)),
            published.p(),
            name,
            *(_by_repeat(each, repeats) for each in (own, other)),
        )

    def _published(
        self, changes: list[Measured], measure: int, fold: int, unfitted: bool
    ) -> tuple[Estimate, str, bool]:
        """The usual test, its name, and whether it holds its error rate here."""
        values, rows = np.array([each.value for each in changes]), self.tested[fold].rows
        if repeated := self.settings.repeated:
            return estimate_over_folds(values, repeated.folds), "corrected resampled t-test", False
        if len(changes) > 1:
            return uncertainty.paired_t(values), "paired t-test over held-out sites", unfitted
        patients = self._patients[measure]
        normal = replace(uncertainty.of_holdout(changes[0], patients), freedom=math.inf)
        name = "DeLong" if len(set(rows.patients)) == len(rows) else "Obuchowski"
        if self.target.kind != "two_classes":
            name = "z-test over patients"
        return normal, name, patients >= ENOUGH_FOR_NORMAL

    def _adjusted_test(self, folds: int) -> str:
        if self.settings.repeated:
            return "adjusted test over patients within folds"
        return "adjusted test over " + ("held-out sites" if folds > 1 else "held-out patients")

    def _noise(self, folds: list[int], measure: int, *models: ModelName) -> float:
        """Of one model, or of the difference between two."""
        if any(model.classifier == NONE and _is_fitted(model, measure) for model in models):
            return 1  # the probes have no risk score, so the most is assumed
        from scipy.stats import rankdata

        ranks = [
            rankdata([self.tested[fold].probed[model] for fold in folds], axis=1)
            for model in models
            if model.classifier != NONE
        ]
        repeats = [self.tested[fold].split.repeat for fold in folds]
        return uncertainty.noise_share(ranks[0] - sum(ranks[1:]), repeats) if ranks else 0

    def _estimate(self, measured: list[Measured], measure: int, noise: float) -> Estimate:
        patients = self._patients[measure]
        if repeated := self.settings.repeated:
            if 2 * len(measured) < len(self.tested):  # they may all test the same few patients
                return Estimate(float(np.mean([each.value for each in measured])), math.nan)
            return uncertainty.of_cross_validation(measured, repeated.folds, patients, noise)
        return uncertainty.of_held_out_sites(measured, patients, noise)


def _is_fitted(model: ModelName, measure: int) -> bool:
    """A risk score's first measure is its own. The others rest on classes that were learnt."""
    return model.classifier != NONE or measure > 0


def within_site_auc(labels: Bools, scores: Floats, sites: Texts) -> float:
    """Over the pairs of a positive and a negative from one site."""
    of_site = sites == np.unique(sites)[:, None]
    pairs = (of_site & labels).sum(axis=1) * (of_site & ~labels).sum(axis=1)
    areas = weighted_auc(labels, scores, of_site.astype(float))
    return float(np.nansum(areas * pairs) / pairs.sum()) if pairs.any() else math.nan


def _by_repeat(measured: list[Measured], repeats: list[int]) -> Floats:
    groups = np.unique(repeats, return_inverse=True)[1]
    return np.bincount(groups, [each.value for each in measured]) / np.bincount(groups)

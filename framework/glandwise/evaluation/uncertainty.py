"""The standard error of a mean over test folds, for each kind of validation.

Fitted models make folds depend on each other: if patient A in training helps to classify B, then B
in training helps with A. That doubles the part of the variance that comes from the noise in the
fitted models, and no published method allows for it. How far the folds' models disagree shows how
large that part is. benchmarks/calibration.py measures the outcome.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from glandwise.arrays import Bools, Floats, Ints, Texts
from glandwise.evaluation.intervals import Estimate

PROBES = 100


@dataclass(frozen=True)
class Measured:
    """A measure in one test fold, with each patient's part in its error."""

    value: float
    terms: Floats
    """Of shape (kinds of row, patients). An AUC has positive and negative rows."""
    scales: Floats
    """The n / (n - 1) of the terms' covariances. NaN where there is one patient."""

    def __sub__(self, other: Self) -> Self:
        return replace(self, value=self.value - other.value, terms=self.terms - other.terms)

    @property
    def variance(self) -> float:
        return max(float(np.sum(self.scales * (self.terms @ self.terms.T))), 0)


def measure_auc(labels: Bools, scores: Floats, groups: Ints) -> Measured:
    """With DeLong's variance, in Obuchowski's form for patients with several rows."""
    if labels.all() or not labels.any() or np.isnan(scores).any():
        return UNDEFINED
    won = np.empty(len(labels))
    won[labels] = _share_below(scores[labels], scores[~labels])
    won[~labels] = 1 - _share_below(scores[~labels], scores[labels])
    positive, negative = (measure_share(won, side, groups) for side in (labels, ~labels))
    scales = np.full((2, 2), _scale(groups))
    np.fill_diagonal(scales, [positive.scales.item(), negative.scales.item()])
    return Measured(positive.value, np.vstack([positive.terms, negative.terms]), scales)


def measure_share(values: Floats, weights: Bools | Floats, groups: Ints) -> Measured:
    """A weighted mean. A patient's rows count as one observation in its variance."""
    if not weights.any():
        return UNDEFINED
    mean = float(np.average(values, weights=weights))
    terms = np.bincount(groups, weights * (values - mean)) / weights.sum()
    return Measured(mean, terms[None], np.array([[_scale(groups[weights > 0])]]))


def measure_by_terms(value: float, terms: Floats, groups: Ints) -> Measured:
    """From each row's part in the error of a measure."""
    return Measured(
        value, np.bincount(groups, terms).astype(float)[None], np.array([[_scale(groups)]])
    )


def measure_mean_auc(labels: Ints, scores: Floats, groups: Ints) -> Measured:
    """Each class against the rest, averaged over the classes that occur."""
    parts = [measure_auc(labels == n, scores[:, n], groups) for n in np.unique(labels)]
    if math.isnan(value := float(np.mean([part.value for part in parts] or math.nan))):
        return UNDEFINED
    terms = np.mean([part.terms.sum(axis=0) for part in parts], axis=0)
    return Measured(value, terms[None], np.array([[_scale(groups)]]))


def measure_kappa(labels: Ints, predicted: Ints, ordered: bool, groups: Ints) -> Measured:
    """Cohen's, with quadratic weights for ordered classes, and the delta method's variance."""
    numbers = np.arange(max(labels.max(initial=0), predicted.max(initial=0)) + 1)
    gaps = numbers[:, None] - numbers
    costs = (gaps**2 if ordered else gaps != 0).astype(float)
    true, said = (
        np.bincount(each, minlength=len(numbers)) / max(len(labels), 1)
        for each in (labels, predicted)
    )
    if len(set(labels)) < 2:
        return UNDEFINED
    own, expected = costs[labels, predicted], true @ costs @ said
    by_chance = (costs @ said)[labels] + (true @ costs)[predicted] - 2 * expected
    share = own.mean() / expected
    terms = (share * by_chance - (own - own.mean())) / expected / len(labels)
    return measure_by_terms(1 - share, terms, groups)


def count_concordant(
    time: Floats, event: Bools, strata: Any, risks: Floats
) -> tuple[Floats, Floats]:
    """For each row, count the pairs in which the higher risk came first, and all its pairs.

    A pair counts if one of the two is known to have had the event first. Equal risks count half.
    Harrell's C-index is the ratio of the two sums.

    Args:
        time: Each row's time to the event or to censoring.
        event: Whether the event happened.
        strata: Such as each row's site. Only rows of one stratum are paired.
        risks: The scores, of which higher is worse.
    """
    right, pairs = np.zeros((2, len(time)))
    for first in np.flatnonzero(event):
        later = (time > time[first]) | ((time == time[first]) & ~event)
        later &= strata == strata[first]
        credit = later * (np.sign(risks[first] - risks) + 1) / 2
        right += credit
        pairs += later
        right[first] += credit.sum()
        pairs[first] += later.sum()
    return right, pairs


def make_probes(matrix: Floats, sites: Texts, seed: int) -> Floats:
    """Made-up rows that vary as the rows of one site do, for every fold's model to score.

    Real rows would not do: a model that overfits remembers those that it was trained on.
    """
    if not len(matrix):
        return matrix
    rng = np.random.default_rng(seed)
    first = rng.integers(len(matrix), size=PROBES)
    second = [rng.choice(np.flatnonzero(sites == site)) for site in sites[first]]
    known = np.maximum(np.sum(~np.isnan(matrix), axis=0), 1)
    return np.asarray(np.nansum(matrix, axis=0) / known + (matrix[first] - matrix[second]) / 2**0.5)


def noise_share(ranks: Floats, repeats: Sequence[int]) -> float:
    """How much of the models' order of the probes is noise, from 0 to 1.

    `ranks` has shape (folds, probes). Two of k folds differ in 1 / (k - 1) of their training rows,
    and so show that part of the noise.
    """
    rounds = [ranks[np.equal(repeats, repeat)] for repeat in sorted(set(repeats))]
    noise = [len(own) * np.var(own, axis=0).mean() for own in rounds if len(own) > 1]
    total = np.var(ranks, axis=1).mean()
    return min(float(np.mean(noise) / total), 1) if noise and total > 0 else 1


def of_holdout(fold: Measured, patients: int) -> Estimate:
    """Of one fitted model on independent patients, which needs no widening."""
    return Estimate(fold.value, math.sqrt(fold.variance), patients - 1)


def of_cross_validation(
    measured: Sequence[Measured], folds: int, patients: int, noise: float
) -> Estimate:
    """LeDell's variance of one round of folds, widened by the models' `noise`.

    More repeats bring no more patients, but they average out 1 / k of the noise.
    """
    values, variances = _values_and_variances(measured)
    repeats = max(len(measured) / folds, 1)
    doubled = 2 * (folds - 1 + 1 / repeats) / folds
    variance = variances.mean() / min(folds, len(measured)) * (1 + noise * (doubled - 1))
    return Estimate(values.mean(), math.sqrt(variance), patients - 1)


def of_held_out_sites(measured: Sequence[Measured], patients: int, noise: float) -> Estimate:
    """The sites stand for other sites. So their spread counts, unless it is less than the
    sampling of patients would give alone."""
    if (sites := len(measured)) == 1:
        return of_holdout(measured[0], patients)
    values, variances = _values_and_variances(measured)
    within = float(variances.mean()) / sites
    between = max(float(np.var(values, ddof=1)) / sites - within, 0)
    variance = within + between
    # Fewer degrees of freedom than Satterthwaite's, which are too many if sites agree by luck.
    doubt = within / max(patients - 1, 1) + between / (sites - 1)
    freedom = min(variance / doubt if doubt else patients - 1, 2 * sites)
    return Estimate(values.mean(), math.sqrt(variance * (1 + noise)), freedom)


def paired_t(differences: Floats) -> Estimate:
    """Student's, which takes the differences to be independent."""
    count = len(differences)
    return Estimate(differences.mean(), float(differences.std(ddof=1)) / count**0.5, count - 1)


def _values_and_variances(measured: Sequence[Measured]) -> tuple[Floats, Floats]:
    """A fold with one patient of a class shows no variance, so the folds' spread stands in."""
    values, variances = np.array([(fold.value, fold.variance) for fold in measured]).T
    spread = np.var(values, ddof=1) if len(values) > 1 else math.nan
    return values, np.where(np.isnan(variances), spread, variances)


def _share_below(own: Floats, others: Floats) -> Floats:
    others = np.sort(others)
    below = np.searchsorted(others, own, "left") + np.searchsorted(others, own, "right")
    return below / (2 * len(others))


def _scale(groups: Ints) -> float:
    patients = np.count_nonzero(np.bincount(groups))
    return patients / (patients - 1) if patients > 1 else math.nan


UNDEFINED = Measured(math.nan, np.empty((1, 0)), np.full((1, 1), math.nan))

"""How far the class is tied to the site."""

import math

import numpy as np

from glandwise import Floats, Ints
from glandwise.evaluation import Samples, auc, stratified_folds

PERMUTATIONS = 9_999
REPEATS = 20


def patient_shares(samples: Samples) -> tuple[Floats, Ints]:
    """For each patient at a site, sorted by site: their rows' share in each class, and the site."""
    site, kind = (np.unique(x, return_inverse=True)[1] for x in (samples.sites, samples.targets))
    units, unit = np.unique(np.column_stack([site, samples.groups]), axis=0, return_inverse=True)
    counts = np.zeros((len(units), kind.max() + 1))
    np.add.at(counts, (unit.ravel(), kind), 1)
    return counts / counts.sum(axis=1, keepdims=True), units[:, 0]


def cramers_v(shares: Floats, sites: Ints) -> float:
    """Less its exact chance level. With one class a patient, this is Bergsma's correction."""
    (patients, classes), count = shares.shape, sites[-1] + 1
    deviations = _deviations(shares)
    chance = (count - 1) * np.sum(deviations**2) / (patients - 1)
    excess = max(round(_chi_squared(deviations, sites) - chance, 9), 0)
    most = min(size - 1 - (size - 1) ** 2 / (patients - 1) for size in (count, classes))
    return min(math.sqrt(excess / patients / most), 1) if most > 0 else math.nan


def permutation_p(shares: Floats, sites: Ints, seed: int) -> float:
    """How often chi-squared is as large when whole patients are dealt out to the sites anew."""
    random, deviations = np.random.default_rng(seed), _deviations(shares)
    observed = _chi_squared(deviations, sites) - 1e-9
    shuffled = (deviations.take(random.permutation(len(sites)), 0) for _ in range(PERMUTATIONS))
    reached = sum(_chi_squared(each, sites) >= observed for each in shuffled)
    return (1 + reached) / (1 + PERMUTATIONS)


def site_alone_auc(samples: Samples, name: str, folds: int, seed: int) -> float:
    """The cross-validated AUC of scoring a row by its site's share of this class in training."""
    labels, site = samples.targets == name, np.unique(samples.sites, return_inverse=True)[1]
    aucs = []
    for dealt in stratified_folds(labels, samples.groups, folds, REPEATS, seed):
        for test in dealt == np.arange(folds)[:, None]:
            if len(set(labels[test])) == len(set(labels[~test])) == 2:
                rows, members = np.bincount(site, ~test), np.bincount(site, labels & ~test)
                shares = np.where(rows, members / np.maximum(rows, 1), labels[~test].mean())
                aucs.append(auc(labels[test], shares[site[test]]))
    return float(np.mean(aucs)) if aucs else math.nan


def _deviations(shares: Floats) -> Floats:
    overall = shares.mean(axis=0)
    deviations: Floats = (shares - overall) / np.sqrt(overall)
    return deviations


def _chi_squared(deviations: Floats, sites: Ints) -> float:
    """Pearson's, of the table of sites by classes."""
    sizes = np.bincount(sites)
    sums = np.add.reduceat(deviations, np.cumsum(sizes) - sizes)
    return float(np.sum(sums**2 / sizes[:, None]))

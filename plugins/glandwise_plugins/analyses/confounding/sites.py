"""How well features tell sites apart, among the rows of one class."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from glandwise import Floats, Ints
from glandwise.evaluation import Samples, count_wins, find_informative_columns, known_mean
from glandwise_plugins.analyses.discriminability.single_feature_auc import ROUNDING, training_means

CLIP = 3  # sd: one wild value must not decide a linear model
FEATURES_AT_ONCE = 64  # each has an AUC for every pair of sites in every fold


@dataclass(frozen=True)
class SitePrediction:
    """One class's rows, with each row's site and test fold, both numbered from 0."""

    matrix: Floats
    sites: Ints
    folds: Ints

    @classmethod
    def of(cls, samples: Samples, folds: int, seed: int) -> Self:
        """Patients stay whole, and each site's are spread evenly over the folds."""
        sites, groups = np.unique(samples.sites, return_inverse=True)[1], samples.groups
        home = np.zeros(groups.max() + 1, np.int64)
        np.maximum.at(home, groups, sites)
        places = np.argsort(np.argsort(home + np.random.default_rng(seed).random(len(home))))
        return cls(samples.matrix, sites, (places % folds)[groups])

    @property
    def count(self) -> int:
        return int(self.sites.max()) + 1

    def together(self, columns: Ints) -> tuple[float, float]:
        """The mean AUC over pairs of sites, and the mean over sites of the share named rightly."""
        matrix = self.matrix[:, columns]
        aucs, recalls = [], []
        for test in self.folds == np.unique(self.folds)[:, None]:
            scores = site_scores(matrix[~test], self.sites[~test], matrix[test], self.count)
            if scores is not None:
                aucs.append(pair_aucs(scores, self.sites[test]))
                recalls.append(site_recalls(scores, self.sites[test]))
        if not aucs:
            return np.nan, np.nan
        return float(known_mean(known_mean(aucs))), float(known_mean(known_mean(recalls)))

    def one_by_one(self) -> Floats:
        """Each feature's own mean AUC over pairs of sites."""
        ends = range(FEATURES_AT_ONCE, self.matrix.shape[1], FEATURES_AT_ONCE)
        aucs = np.concatenate([self._single_aucs(part) for part in np.hsplit(self.matrix, ends)])
        return np.where(find_informative_columns(self.matrix), aucs, np.nan)

    def _single_aucs(self, matrix: Floats) -> Floats:
        """As in `cross_validated_auc`, the training rows' means give a feature its direction."""
        tested = self.folds == np.unique(self.folds)[:, None]
        members = self.sites == np.arange(self.count)[:, None]
        means = np.stack([training_means(matrix[own].T, ~tested.T[own]) for own in members], axis=1)
        later, earlier = (means[:, sites] for sites in np.tril_indices(self.count, -1))
        size = training_means(np.abs(matrix.T), ~tested.T)[:, None]
        directions = np.sign(later - earlier) * (np.abs(later - earlier) > ROUNDING * size)
        own = count_wins(matrix, self.sites, tested, self.count).aucs
        return known_mean(0.5 + known_mean(directions * (own - 0.5), axis=2), axis=1)


def site_scores(train: Floats, sites: Ints, test: Floats, count: int) -> Floats | None:
    """LDA's score of each test row for each site, with equal priors. None if nothing varies."""
    usable = find_informative_columns(train)
    if not usable.any():
        return None
    train, test = standardised(train[:, usable], test[:, usable])
    members = sites == np.arange(count)[:, None]
    sizes = members.sum(axis=1)
    means = members @ train / np.maximum(sizes, 1)[:, None]
    weights = ridge_solve(train - means[sites], means.T)
    scores = test @ weights - np.sum(means.T * weights, axis=0) / 2
    return np.where(sizes > 0, scores, np.nan)


def standardised(train: Floats, test: Floats) -> tuple[Floats, Floats]:
    """By the training rows, clipped, and with their mean for a missing value."""
    mean, sd = np.nanmean(train, axis=0), np.nanstd(train, axis=0)
    first, second = (np.clip((rows - mean) / sd, -CLIP, CLIP) for rows in (train, test))
    return np.where(np.isnan(first), 0, first), np.where(np.isnan(second), 0, second)


def ridge_solve(residuals: Floats, targets: Floats) -> Floats:
    """(R'R + p I)^-1 targets, for p features: the more there are, the less R'R is trusted."""
    rows, features = residuals.shape
    # With fewer rows than features, Woodbury's identity gives the smaller system.
    gram = residuals @ residuals.T if rows < features else residuals.T @ residuals
    factor = cho_factor(gram + features * np.eye(len(gram)), check_finite=False)
    if rows < features:
        return np.asarray(
            (targets - residuals.T @ cho_solve(factor, residuals @ targets)) / features
        )
    return np.asarray(cho_solve(factor, targets))


def pair_aucs(scores: Floats, sites: Ints) -> Floats:
    """For each pair of sites, the AUC of the difference of their scores. NaN if one is absent."""
    # A pair is a column of margins, which the rows of all other sites lack.
    aucs = []
    for site in range(1, scores.shape[1]):
        earlier, own = np.arange(site)[:, None], sites == site
        margins = np.where(own | (sites == earlier), scores[:, site] - scores.T[:site], np.nan)
        aucs.append(count_wins(margins.T, own).aucs)
    return np.concatenate(aucs).ravel()


def site_recalls(scores: Floats, sites: Ints) -> Floats:
    """For each site, the share of its rows that score highest for it. NaN if it has none."""
    count = scores.shape[1]
    sizes = np.bincount(sites, minlength=count)
    right = np.bincount(sites, np.nanargmax(scores, axis=1) == sites, count)
    recalls: Floats = right / np.where(sizes, sizes, np.nan)
    return recalls

"""A feature's AUC for every pair of sites in every fold: one walk up its values serves all."""

import numpy as np

from glandwise import Floats, Ints, kernel
from glandwise_plugins.analyses.discriminability.single_feature_auc import ROUNDING


@kernel
def single_feature_aucs(columns: Floats, order: Ints, sites: Ints, folds: Ints) -> Floats:
    """`cross_validated_auc` for each pair of sites, of shape (pairs, features).

    `order` sorts each row of `columns`, with NaN last.
    """
    count = sites.max() + 1
    aucs = np.empty((count * (count - 1) // 2, len(columns)))
    for feature in range(len(columns)):
        counts, sums, twice_wins = _tally(columns[feature], order[feature], sites, folds)
        means = (sums.sum(axis=0) - sums) / (counts.sum(axis=0) - counts)  # of the training rows
        pair = 0
        for a in range(count):
            for b in range(a):
                total, used = 0.0, 0
                for fold in range(len(counts)):
                    own = twice_wins[fold, a, b] / (2 * counts[fold, a] * counts[fold, b]) - 0.5
                    gap = means[fold, a] - means[fold, b]
                    if not np.isnan(own + gap):
                        total += own * np.sign(gap) * (abs(gap) > ROUNDING * abs(means[fold, a]))
                        used += 1
                aucs[pair, feature] = 0.5 + total / used if used else np.nan
                pair += 1
    return aucs


@kernel
def _tally(values: Floats, rows: Ints, sites: Ints, folds: Ints) -> tuple[Floats, Floats, Floats]:
    """By fold and site: the number of values, their sum, and twice their wins over each site."""
    shape = folds.max() + 1, sites.max() + 1
    counts, sums, twice_wins = np.zeros(shape), np.zeros(shape), np.zeros((*shape, shape[1]))
    start = 0
    while start < len(rows) and not np.isnan(values[rows[start]]):
        stop = start + 1
        while stop < len(rows) and values[rows[stop]] == values[rows[start]]:
            stop += 1
        # Others are counted before a run of ties and after it, so that a tie counts half.
        for counted in (False, True):
            for place in range(start, stop):
                fold, site = folds[rows[place]], sites[rows[place]]
                for other in range(shape[1]):
                    twice_wins[fold, site, other] += counts[fold, other]
            if not counted:
                for place in range(start, stop):
                    row = rows[place]
                    counts[folds[row], sites[row]] += 1
                    sums[folds[row], sites[row]] += values[row]
        start = stop
    return counts, sums, twice_wins

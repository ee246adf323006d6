"""The Mann-Whitney U of each feature, on which `wilcoxon` and `roc` rank."""

from typing import NamedTuple

import numpy as np

from glandwise import Bools, Floats


class MannWhitney(NamedTuple):
    """One number a feature in each field. Without both classes or two values, `excess` is NaN."""

    excess: Floats
    """The distance of U from its mean under chance."""
    pairs: Floats
    """Positives times negatives."""
    sd: Floats
    """Of U under chance, given the ties."""


def mann_whitney(matrix: Floats, labels: Bools) -> MannWhitney:
    """Each feature is compared on the rows that have it."""
    from glandwise_plugins.selectors.mann_whitney_kernels import rank_sums

    present, by_feature = ~np.isnan(matrix), np.ascontiguousarray(matrix.T, float)
    counts, positives = present.sum(axis=0), present[labels].sum(axis=0)
    excess, squares = rank_sums(by_feature, by_feature.argsort(axis=1), counts, labels)
    rows = counts.astype(float)
    pairs = positives * (rows - positives)
    sd = np.sqrt(pairs * squares / np.maximum(rows * (rows - 1), 1))
    return MannWhitney(np.where(sd > 0, np.abs(excess), np.nan), pairs, sd)

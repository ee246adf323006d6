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
    from scipy.stats import rankdata

    present = ~np.isnan(matrix)
    rows, positives = present.sum(axis=0, dtype=float), present[labels].sum(axis=0)
    ranks = rankdata(np.where(present, matrix, np.inf), axis=0)
    centred = np.where(present, ranks - (rows + 1) / 2, 0)
    pairs = positives * (rows - positives)
    sd = np.sqrt(pairs * np.sum(centred**2, axis=0) / np.maximum(rows * (rows - 1), 1))
    return MannWhitney(np.where(sd > 0, np.abs(centred[labels].sum(axis=0)), np.nan), pairs, sd)

"""The Mann-Whitney U of each feature, on which `wilcoxon` and `roc` rank."""

from typing import NamedTuple

import numpy as np

from glandwise import Bools, Floats
from glandwise.evaluation import count_wins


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
    found, rows = count_wins(matrix, labels), np.sum(~np.isnan(matrix), axis=0, dtype=float)
    wins, pairs = found.wins[:, 0, 0], found.contests[:, 0, 0]
    squares = (rows**3 - rows - found.ties) / 12  # of the centred midranks
    sd = np.sqrt(pairs * squares / np.maximum(rows * (rows - 1), 1))
    return MannWhitney(np.where(sd > 0, np.abs(wins - pairs / 2), np.nan), pairs, sd)

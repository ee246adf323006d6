"""How sure an AUC is: a bootstrap over the patients of each test fold."""

import math

import numpy as np

from glandwise.arrays import Bools, Floats, Ints
from glandwise.evaluation.folds import class_mix

DRAWS = 2_000


def bootstrap_weights(labels: Bools, groups: Ints, rng: np.random.Generator) -> Floats:
    """How often each row is in each draw, of shape (draws, rows).

    Patients are drawn whole, and among those with the same classes, so no draw lacks a class.
    """
    stratum = class_mix(labels, groups)
    counts = np.zeros((DRAWS, len(stratum)))
    for members in (np.flatnonzero(stratum == kind) for kind in np.unique(stratum)):
        size = len(members)
        counts[:, members] = rng.multinomial(size, np.full(size, 1 / size), DRAWS)
    return counts[:, groups]


def two_sided_p(difference: float, draws: Floats) -> float:
    """From the normal distribution with the draws' spread. NaN if a difference has no spread."""
    spread = float(np.std(draws, ddof=1))
    if spread < 1e-12:
        return 1.0 if abs(difference) < 1e-12 else math.nan
    return math.erfc(abs(difference) / spread / math.sqrt(2))


def holm(p: Floats) -> Floats:
    """Adjusted for the number of tests. A NaN is no test."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted

"""How well two measurements of the same regions agree."""

import numpy as np

from glandwise.arrays import Floats
from glandwise.evaluation.missing import CONSTANT

FEWEST_PAIRS = 3


def icc(first: Floats, second: Floats) -> Floats:
    """The absolute agreement, ICC(2,1), between each column of `first` and of `second`.

    Both have the shape (rows, features). Rows that miss either value are left out. The result is
    NaN with under three pairs, or for a constant.

    >>> values = np.array([[1.0], [2.0], [3.0]])
    >>> icc(values, values + 1).round(2).tolist()
    [0.67]
    """
    both = ~np.isnan(first + second)
    count = both.sum(axis=0)

    def mean_and_variance(values: Floats) -> tuple[Floats, Floats]:
        mean = np.sum(values, axis=0, where=both) / count
        return mean, np.sum((values - mean) ** 2, axis=0, where=both) / (count - 1)

    with np.errstate(divide="ignore", invalid="ignore"):
        level, of_sums = mean_and_variance(first + second)
        bias, of_differences = mean_and_variance(first - second)
        # Twice the mean squares between rows, of the error and between the two measurements.
        rows, error, raters = of_sums, of_differences, count * bias**2
        total = rows + error + 2 * (raters - error) / count
        defined = (count >= FEWEST_PAIRS) & (total > (CONSTANT * level) ** 2)
        return np.where(defined, (rows - error) / total, np.nan)

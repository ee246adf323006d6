"""The statistics that turn many values into one feature. Each is NaN where it is not defined."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from glandwise.arrays import Floats

TOLERANCE = 1e-9
"""Numbers that differ by less than this share of their size are equal but for rounding."""


def remove_rounding_noise(values: ArrayLike, scale: ArrayLike) -> Floats:
    """Set to exactly 0 those `values` that are tiny beside `scale`.

    A stability test would otherwise take rounding noise for a signal.

    >>> remove_rounding_noise([1e-13, 0.5], scale=100).tolist()
    [0.0, 0.5]
    """
    return np.where(np.abs(values) <= TOLERANCE * np.abs(scale), 0.0, values)


def ratio(part: float, whole: float) -> float:
    """Divide `part` by `whole`. The result is NaN if the whole is 0.

    >>> ratio(1, 4), ratio(1, 0)
    (0.25, nan)
    """
    return part / whole if whole else math.nan


class Sample:
    """One or more values without NaN, and what their statistics share."""

    def __init__(self, values: Floats) -> None:
        self.values, self.mean = values, float(np.add.reduce(values)) / len(values)

    @cached_property
    def sd(self) -> float:
        if len(self.values) < 2:
            return math.nan
        gaps = self.values - self.mean
        return self._unless_noise(math.sqrt(np.add.reduce(gaps * gaps) / (len(gaps) - 1)))

    @cached_property
    def ordered(self) -> Floats:
        return np.sort(self.values)

    def percentile(self, percent: float) -> float:
        """Between the two nearest values, as numpy's is."""
        place = percent / 100 * (len(self.values) - 1)
        low, high = map(self.ordered.item, (math.floor(place), math.ceil(place)))
        return float(low + (high - low) * (place % 1))

    def between(self, low: float, high: float) -> float:
        return self._unless_noise(self.percentile(high) - self.percentile(low))

    def _unless_noise(self, spread: float) -> float:
        return 0.0 if abs(spread) <= TOLERANCE * abs(self.mean) else spread

    def min_max(self) -> float:
        sizes = np.abs(self.values)
        share = ratio(float(sizes.min()), float(sizes.max()))
        return 1.0 if share >= 1 - TOLERANCE else share

    def moment(self, order: int) -> float:
        if not self.sd > 0:
            return math.nan
        scores = (self.values - self.mean) / self.values.std()
        return float(remove_rounding_noise(np.mean(scores**2 * scores ** (order - 2)), 1))


class Statistic(NamedTuple):
    title: str
    keeps_unit: bool
    of: Callable[[Sample], float]


StatisticName = Literal[
    "mean", "median", "sd", "range", "iqr", "p10", "p25", "p75", "p90",
    "min_max", "disorder", "cv", "spread", "skewness", "kurtosis",
]  # fmt: skip
"""The statistics that a `Measure` can list."""

STATISTICS: dict[StatisticName, Statistic] = {
    "mean": Statistic("Mean", True, lambda x: x.mean),
    "median": Statistic("Median", True, lambda x: x.percentile(50)),
    "sd": Statistic("Standard deviation", True, lambda x: x.sd),
    "range": Statistic("Range", True, lambda x: x.between(0, 100)),
    "iqr": Statistic("Interquartile range", True, lambda x: x.between(25, 75)),
    "p10": Statistic("10th percentile", True, lambda x: x.percentile(10)),
    "p25": Statistic("25th percentile", True, lambda x: x.percentile(25)),
    "p75": Statistic("75th percentile", True, lambda x: x.percentile(75)),
    "p90": Statistic("90th percentile", True, lambda x: x.percentile(90)),
    "min_max": Statistic("Smallest over largest magnitude", False, Sample.min_max),
    "disorder": Statistic(
        "Disorder, sd / (sd + mean),", False, lambda x: ratio(x.sd, x.sd + x.mean)
    ),
    "cv": Statistic("Variation, sd / mean,", False, lambda x: ratio(x.sd, x.mean)),
    "spread": Statistic(
        "Spread, interquartile range / median,",
        False,
        lambda x: ratio(x.between(25, 75), x.percentile(50)),
    ),
    "skewness": Statistic("Skewness", False, lambda x: x.moment(3)),
    "kurtosis": Statistic("Kurtosis", False, lambda x: x.moment(4)),
}

"""The statistics that turn a sample into features. Each is NaN where it is not defined."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from glandwise import Feature, Floats

TOLERANCE = 1e-9
"""Numbers that differ by less than this share of their size are equal but for rounding."""

SAME_PLACE_UM = 1e-3
"""Closer centroids coincide. It is well above what a whole slide's triangulation tells apart."""

POWERS = {"um": 1, "um^2": 2, "1/um^2": -2, "1/mm^2": -2} | dict.fromkeys(
    ("1", "count", "fraction", "degrees"), 0
)


def denoised(values: ArrayLike, scale: ArrayLike) -> Floats:
    """Exactly 0 for rounding noise, which a stability test would take for a signal."""
    return np.where(np.abs(values) <= TOLERANCE * np.abs(scale), 0.0, values)


def apart(distances: ArrayLike) -> Floats:
    """Distances between centroids, exactly 0 for glands at one place."""
    return np.where(np.less_equal(distances, SAME_PLACE_UM), 0.0, distances)


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


def mean(sample: Floats) -> float:
    return ratio(sample.sum(), len(sample))


def median(sample: Floats) -> float:
    return float(np.median(sample)) if len(sample) else math.nan


def smallest(sample: Floats) -> float:
    return float(sample.min()) if len(sample) else math.nan


def largest(sample: Floats) -> float:
    return float(sample.max()) if len(sample) else math.nan


def sd(sample: Floats) -> float:
    return float(denoised(sample.std(ddof=1), mean(sample))) if len(sample) > 1 else math.nan


def value_range(sample: Floats) -> float:
    return float(denoised(largest(sample) - smallest(sample), mean(sample)))


def min_max(sample: Floats) -> float:
    share = ratio(smallest(np.abs(sample)), largest(np.abs(sample)))
    return 1.0 if share >= 1 - TOLERANCE else share


def disorder(sample: Floats) -> float:
    spread = sd(sample)
    return ratio(spread, spread + mean(sample))


def standard_moment(sample: Floats, order: int) -> float:
    if not sd(sample) > 0:
        return math.nan
    scores = (sample - mean(sample)) / sample.std()
    return float(denoised(mean(scores**2 * scores ** (order - 2)), 1))


@dataclass(frozen=True)
class Statistic:
    name: str
    title: str
    of: Callable[[Floats], float]
    keeps_unit: bool = True


MEAN = Statistic("mean", "Mean", mean)
MEDIAN = Statistic("median", "Median", median)
SD = Statistic("sd", "Standard deviation", sd)
RANGE = Statistic("range", "Range", value_range)
MIN_MAX = Statistic("min_max", "Smallest over largest magnitude", min_max, keeps_unit=False)
DISORDER = Statistic("disorder", "Disorder, sd / (sd + mean),", disorder, keeps_unit=False)
SKEWNESS = Statistic("skewness", "Skewness", lambda x: standard_moment(x, 3), keeps_unit=False)
KURTOSIS = Statistic("kurtosis", "Kurtosis", lambda x: standard_moment(x, 4), keeps_unit=False)


@dataclass(frozen=True)
class Measure:
    """Something that is measured many times in a region. It gives one feature a statistic."""

    name: str
    unit: str
    meaning: str
    statistics: tuple[Statistic, ...]

    def features(self) -> list[Feature]:
        return [
            Feature(
                f"{self.name}_{statistic.name}",
                self.unit if statistic.keeps_unit else "1",
                f"{statistic.title} of {self.meaning}.",
            )
            for statistic in self.statistics
        ]

    def summarise(self, sample: ArrayLike) -> dict[str, float]:
        """Each feature's value. NaN in the sample is left out."""
        values = np.asarray(sample, float).ravel()
        values = values[~np.isnan(values)]
        return {f"{self.name}_{each.name}": float(each.of(values)) for each in self.statistics}


def features_of(*measures: Measure) -> list[Feature]:
    return [feature for measure in measures for feature in measure.features()]


def geometric(features: list[Feature], fixed_length: str = "$^") -> list[Feature]:
    """Declares that turning changes nothing, and that rescaling acts as the unit says.

    Features that match `fixed_length` depend on a length among the parameters, and do not scale.
    """
    return [
        replace(
            feature,
            turn_invariant=True,
            scale_power=None if re.search(fixed_length, feature.name) else POWERS[feature.unit],
        )
        for feature in features
    ]


def summarise(measures: list[Measure], samples: Iterable[ArrayLike]) -> dict[str, float]:
    """The features of several measures, from one sample each."""
    values: dict[str, float] = {}
    for measure, sample in zip(measures, samples, strict=True):
        values |= measure.summarise(sample)
    return values

"""What the built-in families share."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from glandwise import Feature, Floats, Measure
from glandwise.measuring import ratio

SAME_PLACE_UM = 1e-3
"""Closer centroids coincide. It is well above what a whole slide's triangulation tells apart."""

POWERS = {"um": 1, "um^2": 2, "1/um^2": -2, "1/mm^2": -2} | dict.fromkeys(
    ("1", "count", "fraction", "degrees"), 0
)


def apart(distances: ArrayLike) -> Floats:
    """Distances between centroids, exactly 0 for glands at one place."""
    return np.where(np.less_equal(distances, SAME_PLACE_UM), 0.0, distances)


def mean(sample: Floats) -> float:
    return ratio(sample.sum(), len(sample))


def smallest(sample: Floats) -> float:
    return float(sample.min()) if len(sample) else math.nan


def largest(sample: Floats) -> float:
    return float(sample.max()) if len(sample) else math.nan


def geometric[Declared: (Feature, Measure)](
    features: list[Declared], fixed_length: str = "$^"
) -> list[Declared]:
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

"""The terms that several of the formulas share."""

from collections.abc import Mapping

import numpy as np

from glandwise import Floats, Ints


def cubic(values: Floats, weights: Mapping[float, float]) -> Floats:
    """The sum, over knots, of weight x max(value - knot, 0)^3."""
    knots = np.array(list(weights))
    terms = np.maximum(values[:, None] - knots, 0) ** 3 * list(weights.values())
    return np.asarray(terms.sum(axis=1))


def cox_risk(baseline: float, predictor: Floats) -> Floats:
    """The chance of recurrence, 1 - baseline^exp(predictor)."""
    risk: Floats = -np.expm1(np.log(baseline) * np.exp(predictor))
    return risk


def grade_group(primary: Floats, secondary: Floats) -> Ints:
    """0 to 4 for Gleason 6 or less, 3+4, 4+3, 8, and 9 or 10."""
    total = primary + secondary
    return np.select(
        [total <= 6, (total == 7) & (primary < 4), total == 7, total == 8], range(4), 4
    )


def capra_groups(points: Floats) -> list[str]:
    """0 to 2 points, 3 to 5, and 6 or more."""
    return [("low", "intermediate", "high")[band] for band in np.digitize(points, [3, 6])]

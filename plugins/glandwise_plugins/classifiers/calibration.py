"""From a ridge regression's predictions to the log odds of classes."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import log_softmax

from glandwise import Floats, Ints

# Slopes are for one sd of the training rows' own predictions.
LEAST_SLOPE = 0.05  # predictions that failed to validate count little, but are never inverted
SLOPE_PENALTY = 0.04  # a weak prior, for when the held-out rows say next to nothing


def calibrate(
    predictions: Floats, labels: Ints, weights: Floats, layout: Floats
) -> tuple[Floats, Floats]:
    """The slopes and intercepts for which `predictions * slopes @ layout + intercepts` are logits.

    `predictions` are for held-out rows, and `layout` has the shape (slopes, classes). As in Platt's
    scaling the labels are softened, so that a few patients never give certainty.
    """
    count, classes = layout.shape
    doubts = 1 / (np.bincount(labels, weights) + classes)
    softened = doubts[labels, None] + np.eye(classes)[labels] * (1 - classes * doubts[labels, None])
    shares, penalty = weights[:, None] / weights.sum(), SLOPE_PENALTY / weights.sum()

    def loss(parameters: Floats) -> tuple[float, Floats]:
        slopes, intercepts = parameters[:count], parameters[count:]
        logs = log_softmax(predictions * slopes @ layout + intercepts, axis=1)
        errors = shares * (np.exp(logs) - softened)
        by_slope = np.sum(errors @ layout.T * predictions, axis=0) + penalty * slopes
        value = penalty * (slopes @ slopes) / 2 - np.sum(shares * softened * logs)
        return value, np.append(by_slope, errors.sum(axis=0))

    start = np.append(np.ones(count), np.zeros(classes))
    best = find_minimum(loss, start, np.repeat([LEAST_SLOPE, -np.inf], [count, classes]))
    return best[:count], best[count:]


def find_minimum(
    loss: Callable[[Floats], tuple[float, Floats]], start: Floats, lowest: Floats | None = None
) -> Floats:
    """Of a convex `loss`, which gives its value and gradient, with no parameter below `lowest`."""
    bounds = None if lowest is None else Bounds(lowest, np.inf)
    found = minimize(
        loss,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        options={"ftol": 1e-15, "gtol": 1e-9},
    )
    return found.x

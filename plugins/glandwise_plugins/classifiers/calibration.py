"""From a ridge regression's predictions to the log odds of classes."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from glandwise import Floats, Ints

LEAST_SLOPE = 0.05  # for one sd: predictions that failed to validate count little, but never invert
TOLERANCES = {"ftol": 1e-15, "gtol": 1e-9}


def calibrate(
    predictions: Floats, labels: Ints, weights: Floats, layout: Floats
) -> tuple[Floats, Floats]:
    """The slopes and intercepts for which `predictions * slopes @ layout + intercepts` are logits.

    `predictions` are for held-out rows, and `layout` has the shape (slopes, classes). As in Platt's
    scaling the labels are softened, so that a few patients never give certainty.
    """
    count, classes = layout.shape
    sd = measure_spread(predictions, weights)
    doubts = 1 / (np.bincount(labels, weights) + classes)
    softened = doubts[labels, None] + np.eye(classes)[labels] * (1 - classes * doubts[labels, None])
    signals, shares = predictions / sd, weights[:, None] / weights.sum()

    def loss(parameters: Floats) -> tuple[float, Floats]:
        logs = log_softmax(signals * parameters[:count] @ layout + parameters[count:], axis=1)
        errors = shares * (np.exp(logs) - softened)
        gradient = np.append(np.sum(errors @ layout.T * signals, axis=0), errors.sum(axis=0))
        return -np.sum(shares * softened * logs), gradient

    start = np.append(np.ones(count), np.zeros(classes))
    bounds = [(LEAST_SLOPE, np.inf)] * count + [(-np.inf, np.inf)] * classes
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=TOLERANCES).x
    return best[:count] / sd, best[count:]


def measure_spread(predictions: Floats, weights: Floats) -> float:
    """The root mean square of predictions, of shape (rows, columns), or 1 if they are all 0."""
    spread = float(np.sqrt(np.mean(weights @ predictions**2) / weights.sum()))
    return spread if spread > 1e-9 else 1.0

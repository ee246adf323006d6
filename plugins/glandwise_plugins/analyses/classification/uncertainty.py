"""The standard error of a mean over test folds, for each kind of validation.

Fitted models make folds depend on each other: if patient A in training helps to classify B, then B
in training helps with A. Where features carry no signal, that doubles the variance of one round of
folds. Nothing in one study shows how much of this there is, so the worst is assumed.
benchmarks/calibration.py measures the outcome.
"""

import math

import numpy as np

from glandwise import Estimate, Floats, resampled

MUTUAL = 2


def of_cross_validation(values: Floats, folds: int, patients: int, fitted: bool) -> Estimate:
    """Nadeau and Bengio's, which is right for a score that is never fitted.

    With k folds, and in units of such a score's variance: a fold's value has a variance of k. At
    worst the mean over many repeats has 2 (k - 1) / k, and the folds' spread shows only the rest.
    """
    plain = resampled(values, folds)
    worst = MUTUAL * (folds - 1) / folds
    seen = (folds - worst) / (folds - 1)
    widening = math.sqrt(worst / seen) if fitted else 1
    # More repeats give more folds, but no more patients.
    return Estimate(plain.value, plain.error * widening, min(plain.freedom, patients - 1))


def unbiased(values: Floats, patients: int) -> Floats:
    """Widens bootstrap draws: n patients, drawn again, show only (n - 1) / n of the variance.

    The last axis holds a value, then its draws.
    """
    value = values[..., :1]
    return value + (values - value) * math.sqrt(patients / max(patients - 1, 1))


def of_held_out(values: Floats, patients: int, fitted: bool) -> Estimate:
    """From an array of shape (test sets, 1 + draws): each value, then its bootstrap draws.

    Several test sets are sites, and stand for other sites. So their spread counts, unless it is
    less than the sampling of patients would give alone.
    """
    sites, means = len(values), values.mean(axis=0)
    within = float(np.var(means[1:], ddof=1))
    if sites == 1:
        return Estimate(means[0], math.sqrt(within), patients - 1)
    between = max(float(np.var(values[:, 0], ddof=1)) / sites - within, 0)
    variance = within + between
    # Fewer degrees of freedom than Satterthwaite's, which are too many if sites agree by luck.
    doubt = within / max(patients - 1, 1) + between / (sites - 1)
    freedom = variance / doubt if doubt else patients - 1
    return Estimate(means[0], math.sqrt(variance * (MUTUAL if fitted else 1)), freedom)

"""Weights for censoring. Without the patients censored before a horizon, events look too common."""

import math

import numpy as np
import pandas as pd

from glandwise.arrays import Bools, Floats, Texts
from glandwise.cohort.targets import CENSORED
from glandwise.evaluation.samples import Samples


def positive_share(rows: Samples, times: "pd.Series[float]", positive: str) -> float:
    """Kaplan and Meier's share of a class at the horizon, or NaN if no row reaches it.

    Sites differ in follow-up, so each has its own estimate if all reach the horizon.

    Args:
        rows: They include those that were censored before the horizon.
        times: The follow-up by region.
        positive: The name of the class.
    """
    time = np.asarray(times.reindex(rows.regions), np.float64)
    censored = rows.of_class(CENSORED)
    for sites in (rows.sites, np.zeros_like(rows.sites)):
        weights = _weigh(time, censored, rows.of_class("1"), sites)
        if len(rows) and math.isclose(weights.sum(), len(rows)):
            return float(np.average(rows.of_class(positive), weights=weights))
    return math.nan


def odds_factor(rows: Samples, times: "pd.Series[float] | None", positive: str) -> float:
    """The true odds of a class, over those that a model sees in the rows with a class."""
    censored = rows.of_class(CENSORED)
    positives, negatives = (
        rows.of_class(positive).sum(),
        np.sum(~rows.of_class(positive) & ~censored),
    )
    if times is None or not (censored.any() and positives and negatives):
        return 1
    share = positive_share(rows, times, positive)
    return float(share / (1 - share) * negatives / positives)


def _weigh(time: Floats, censored: Bools, event: Bools, sites: Texts) -> Floats:
    """Each censored row passes its weight on to the rows of its site that outlast it."""
    weights = np.zeros(len(time))
    order = np.lexsort((~event, time))  # at one time, events come first
    for site in np.unique(sites):
        own = order[sites[order] == site]
        left = np.arange(len(own), 0, -1)
        passed = np.where(censored[own], left / np.maximum(left - 1, 1), 1)
        weights[own] = np.cumprod(passed) * ~censored[own]
    return weights

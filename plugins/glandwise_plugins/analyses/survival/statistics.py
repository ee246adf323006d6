"""Kaplan-Meier curves, the log-rank test and Harrell's C-index."""

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special, stats
from statsmodels.duration.survfunc import survdiff

from glandwise import Bools, Floats, Texts

CURVE = ["time", "at_risk", "events", "censored", "survival", "survival_low", "survival_high"]


class FollowUp(NamedTuple):
    """One entry a patient in each array."""

    time: Floats
    event: Bools

    def take(self, rows: Bools) -> Self:
        return self._replace(time=self.time[rows], event=self.event[rows])


class Estimate(NamedTuple):
    """With its 95% interval."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan


def kaplan_meier(follow_up: FollowUp) -> pd.DataFrame:
    """One row for each time seen. The band is Greenwood's, on the log(-log) scale."""
    time, event = follow_up
    curve = stats.ecdf(stats.CensoredData.right_censored(time, ~event)).sf
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # no band at 0 and 1
        band = curve.confidence_interval(method="log-log")
    times, place, leaving = np.unique(time, return_inverse=True, return_counts=True)
    events = np.bincount(place[event], minlength=len(times))
    at_risk = leaving[::-1].cumsum()[::-1]
    functions: list[Any] = [curve, band.low, band.high]
    chances = (each.evaluate(times) for each in functions)
    columns = (times, at_risk, events, leaving - events, *chances)
    return pd.DataFrame(dict(zip(CURVE, columns, strict=True)))


def log_rank(follow_up: FollowUp, groups: Texts) -> float:
    """The p for any number of groups. NaN unless two are at risk when an event happens."""
    time, event = follow_up
    at_risk = time >= time[event].min(initial=np.inf)
    count = len(set(groups[at_risk]))
    if count < 2:
        return np.nan
    try:
        statistic, _ = survdiff(time[at_risk], event[at_risk].astype(int), groups[at_risk])
    except np.linalg.LinAlgError:  # all who are at risk have the event at once
        return np.nan
    return float(stats.chi2.sf(statistic, count - 1))


@dataclass(frozen=True)
class Concordance:
    """Harrell's C-index, and its value without each patient in turn, for the jackknife."""

    value: float
    without_each: Floats
    events: int

    @classmethod
    def of(cls, follow_up: FollowUp, risks: ArrayLike, strata: Texts | None = None) -> Self:
        """A pair counts if one is known to have had the event first. Equal risks count half."""
        (time, event), risk = follow_up, np.asarray(risks, float)
        stratum = np.zeros(len(time)) if strata is None else np.unique_inverse(strata)[1]
        right, pairs = np.zeros((2, len(time)))
        for first in np.flatnonzero(event):
            later = (time > time[first]) | ((time == time[first]) & ~event)
            later &= stratum == stratum[first]
            credit = later * (np.sign(risk[first] - risk) + 1) / 2
            right += credit
            pairs += later
            right[first] += credit.sum()
            pairs[first] += later.sum()
        all_right, all_pairs = right.sum() / 2, pairs.sum() / 2
        with np.errstate(invalid="ignore"):
            without_each = (all_right - right) / (all_pairs - pairs)
            return cls(float(all_right / all_pairs), without_each, int(event.sum()))

    def estimate(self) -> Estimate:
        """The interval is made on the logit scale, which keeps it between 0 and 1."""
        margin = self._margin(self._error(self.without_each))
        if np.isnan(margin):
            return Estimate(self.value)
        margin /= self.value * (1 - self.value)
        low, high = special.expit(special.logit(self.value) + np.array([-margin, margin]))
        return Estimate(self.value, low, high)

    def minus(self, other: Self) -> tuple[Estimate, float]:
        """The difference from another predictor of the same patients, and its p."""
        change = self.value - other.value
        error = self._error(self.without_each - other.without_each)
        margin, p = self._margin(error), 2 * stats.t.sf(abs(change) / error, self.events - 1)
        return Estimate(change, change - margin, change + margin), float(p)

    def _error(self, without_each: Floats) -> float:
        """NaN where there is no spread: an interval of no width would claim certainty."""
        if self.events < 2:
            return np.nan
        error = float(np.sqrt((len(without_each) - 1) * np.var(without_each)))
        return error if error > 1e-12 else np.nan

    def _margin(self, error: float) -> float:
        return float(stats.t.ppf(0.975, self.events - 1)) * error

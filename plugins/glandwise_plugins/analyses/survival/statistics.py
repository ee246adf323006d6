"""Kaplan-Meier curves, the log-rank test and Harrell's C-index, all within strata."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special, stats

from glandwise import Bools, Floats, Ints, Texts
from glandwise.evaluation import count_concordant

CURVE = ["time", "at_risk", "events", "censored", "survival", "survival_low", "survival_high"]


class FollowUp(NamedTuple):
    """One entry a patient in each array."""

    time: Floats
    event: Bools
    strata: Ints
    """Only patients with the same number are compared."""

    def take(self, rows: Bools) -> Self:
        return self._replace(time=self.time[rows], event=self.event[rows], strata=self.strata[rows])

    def members(self) -> list[Bools]:
        """The patients of each stratum that has an event."""
        return [self.strata == stratum for stratum in np.unique(self.strata[self.event])]


class Interval(NamedTuple):
    """With its 95% interval."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan


def balance_groups(strata: Ints, groups: Texts) -> Floats:
    """Weights that give every group the same mix of strata. A stratum that lacks a group has 0."""
    stratum, group = np.unique_inverse(strata)[1], np.unique_inverse(groups)[1]
    counts = np.zeros((stratum.max() + 1, group.max() + 1))
    np.add.at(counts, (stratum, group), 1)
    counts *= counts.all(axis=1, keepdims=True)
    even = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / max(counts.sum(), 1)
    weights: Floats = (even / np.maximum(counts, 1))[stratum, group]
    return weights


def kaplan_meier(follow_up: FollowUp, weights: Floats) -> pd.DataFrame:
    """One row for each time seen, with unweighted counts. Weighted as by Xie and Liu (2005), whose
    band is Greenwood's for equal weights. It is made on the log(-log) scale."""
    times, place = np.unique_inverse(follow_up.time)
    leaving, events = np.bincount(place), np.bincount(place, follow_up.event).astype(int)
    exposed, squares = (_from_then_on(np.bincount(place, each)) for each in (weights, weights**2))
    hazard = np.minimum(np.bincount(place, weights * follow_up.event) / exposed, 1)
    survival = np.cumprod(1 - hazard)
    with np.errstate(divide="ignore", invalid="ignore"):  # no band at 0 and 1
        error = np.sqrt(np.cumsum(hazard / (1 - hazard) * squares / exposed**2)) / -np.log(survival)
        margin = stats.norm.ppf(0.975) * error
        low, high = np.exp(np.log(survival) * np.exp([margin, -margin]))
    columns = times, _from_then_on(leaving), events, leaving - events, survival, low, high
    return pd.DataFrame(dict(zip(CURVE, columns, strict=True)))


def log_rank(follow_up: FollowUp, groups: Texts) -> float:
    """The p for any number of groups. NaN unless two are at risk in a stratum at an event."""
    names, group = np.unique_inverse(groups)
    excess, covariance = np.zeros(len(names)), np.zeros((len(names), len(names)))
    for own in follow_up.members():
        times, place = np.unique_inverse(follow_up.time[own])
        leaving, events = np.zeros((2, len(times), len(names)))
        np.add.at(leaving, (place, group[own]), 1)
        np.add.at(events, (place, group[own]), follow_up.event[own])
        at_risk = _from_then_on(leaving)
        everyone, total = at_risk.sum(axis=1), events.sum(axis=1)
        shares = at_risk / everyone[:, None]
        spread = total * (everyone - total) / np.maximum(everyone - 1, 1)
        excess += events.sum(axis=0) - total @ shares
        covariance += np.diag(spread @ shares) - (shares.T * spread) @ shares
    # Groups that never meet in a stratum leave fewer degrees of freedom.
    variances, axes = np.linalg.eigh(covariance)
    seen = variances > 1e-9
    statistic = np.sum((excess @ axes[:, seen]) ** 2 / variances[seen])
    return float(stats.chi2.sf(statistic, seen.sum())) if seen.any() else np.nan


def _from_then_on(counts: Floats | Ints) -> Floats:
    return np.asarray(np.cumsum(counts[::-1], axis=0)[::-1])


@dataclass(frozen=True)
class Concordance:
    """Harrell's C-index, and its value without each patient in turn, for the jackknife."""

    value: float
    without_each: Floats
    events: int

    @classmethod
    def of(cls, follow_up: FollowUp, risks: ArrayLike) -> Self:
        right, pairs = count_concordant(*follow_up, np.asarray(risks, float))
        all_right, all_pairs = right.sum() / 2, pairs.sum() / 2
        with np.errstate(invalid="ignore"):
            without_each = (all_right - right) / (all_pairs - pairs)
            return cls(float(all_right / all_pairs), without_each, int(follow_up.event.sum()))

    def estimate(self) -> Interval:
        """The interval is made on the logit scale, which keeps it between 0 and 1."""
        margin = self._margin(self._error(self.without_each))
        if np.isnan(margin):
            return Interval(self.value)
        margin /= self.value * (1 - self.value)
        low, high = special.expit(special.logit(self.value) + np.array([-margin, margin]))
        return Interval(self.value, low, high)

    def minus(self, other: Self) -> tuple[Interval, float]:
        """The difference from another predictor of the same patients, and its p."""
        change = self.value - other.value
        error = self._error(self.without_each - other.without_each)
        margin, p = self._margin(error), 2 * stats.t.sf(abs(change) / error, self.events - 1)
        return Interval(change, change - margin, change + margin), float(p)

    def _error(self, without_each: Floats) -> float:
        """NaN where there is no spread: an interval of no width would claim certainty."""
        if self.events < 2:
            return np.nan
        error = float(np.sqrt((len(without_each) - 1) * np.var(without_each)))
        return error if error > 1e-12 else np.nan

    def _margin(self, error: float) -> float:
        return float(stats.t.ppf(0.975, self.events - 1)) * error

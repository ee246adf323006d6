"""A Cox model on normal scores, with the penalties of the classifier `ridge`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_array

from glandwise import Bools, Floats, InputError, Ints
from glandwise_plugins.classifiers.calibration import LEAST_SLOPE, find_minimum
from glandwise_plugins.classifiers.least_squares import Regression
from glandwise_plugins.classifiers.normal_scores import NormalScores
from glandwise_plugins.classifiers.training_rows import TrainingRows


@dataclass(frozen=True)
class RiskSets:
    """Breslow's partial likelihood for weighted rows, each stratum with its own baseline hazard."""

    time: Floats
    event: Bools
    weights: Floats
    strata: Ints

    def take(self, rows: Bools) -> Self:
        """Some of the rows."""
        return type(self)(self.time[rows], self.event[rows], self.weights[rows], self.strata[rows])

    def evaluate(self, risks: Floats) -> tuple[float, Floats]:
        """The log likelihood of log hazards, and each row's events less those that they expect."""
        total, expected = float(self.weights * self.event @ risks), np.zeros(len(risks))
        for rows, first_tied, last_tied, log_weights, log_events in self._sorted_strata:
            at_risk = np.logaddexp.accumulate((risks[rows] + log_weights)[::-1])[::-1][first_tied]
            baseline = np.logaddexp.accumulate(log_events - at_risk)[last_tied]
            expected[rows] = np.exp(risks[rows] + baseline)
            total -= np.exp(log_events) @ at_risk
        return total, self.event - expected

    def maximise(self, design: Floats, penalty: float) -> Floats:
        """The b with the highest log likelihood of `design @ b`, less `penalty` b'b / 2."""

        def loss(coefficients: Floats) -> tuple[float, Floats]:
            likelihood, residuals = self.evaluate(design @ coefficients)
            gradient = penalty * coefficients - self.weights * residuals @ design
            return penalty * float(coefficients @ coefficients) / 2 - likelihood, gradient

        return find_minimum(loss, np.zeros(design.shape[1]))

    @cached_property
    def _sorted_strata(self) -> list[tuple[Ints, Ints, Ints, Floats, Floats]]:
        """Of each stratum with an event: its rows by time, their ties' ends, and log weights."""
        strata = []
        for stratum in np.unique(self.strata[self.event]):
            rows = np.flatnonzero(self.strata == stratum)
            rows = rows[np.argsort(self.time[rows])]
            time, logs = self.time[rows], np.log(self.weights[rows])
            ends = time.searchsorted(time), time.searchsorted(time, "right") - 1
            strata.append((rows, *ends, logs, np.where(self.event[rows], logs, -np.inf)))
        return strata


class RidgeCox(BaseEstimator):  # type: ignore[misc]
    """Penalised Cox regression, stratified by site and calibrated on held-out rows.

    With `penalty=None` an inner validation chooses it. If `adaptive`, a feature that is tied to the
    outcome is penalised less.
    """

    def __init__(self, penalty: float | None = None, adaptive: bool = True) -> None:
        self.penalty, self.adaptive = penalty, adaptive

    def fit(
        self,
        X: Floats,
        time: Floats,
        event: Bools,
        patients: Any = None,
        sites: Any = None,
        families: Any = None,
    ) -> Self:
        """`patients` and `sites` have a name for each row, and `families` one for each column."""
        X = check_array(X)
        rows = TrainingRows.of(len(X), patients, sites)
        sets = RiskSets(*_check_follow_up(time, event, len(X)), rows.weights, rows.sites)
        self.normal_scores_ = NormalScores.fit(X)
        scores = self.normal_scores_.transform(X)

        # Least squares on the null model's residuals is close to Cox's first step, and far quicker.
        residuals = sets.evaluate(np.zeros(len(X)))[1]
        if np.allclose(residuals, 0):
            raise InputError("no patient with an event is outlasted by another of the same site.")
        problem = Regression.of(scores, residuals[:, None], rows, families, self.adaptive)
        folds = rows.inner_folds(scores, sets.event.astype(np.int64))
        self.penalty_ = problem.choose_penalty(folds, self.penalty)[0]
        coefficients = self._solve(problem, sets)
        self.slope_ = self._calibrate(problem, sets, folds, problem.measure_spread(coefficients))
        self.means_, self.coef_ = problem.means, self.slope_ * coefficients
        return self

    def predict(self, X: Floats) -> Floats:
        """The log hazard of each row, relative to the average training patient."""
        risks: Floats = self.contributions(X).sum(axis=1)
        return risks

    def contributions(self, X: Floats) -> Floats:
        """Each feature's part of `predict`, of shape (rows, features)."""
        parts: Floats = (self.normal_scores_.transform(check_array(X)) - self.means_) * self.coef_
        return parts

    def _solve(self, problem: Regression, sets: RiskSets) -> Floats:
        """The scores' coefficients. A patient's information is about the share with an event."""
        if not sets.event.any():
            return np.zeros(problem.scores.shape[1])
        scales, share = problem.prepare()[2], np.average(sets.event, weights=sets.weights)
        return scales * sets.maximise(problem.scores * scales, self.penalty_ * share)

    def _calibrate(
        self, problem: Regression, sets: RiskSets, folds: list[Bools], sd: float
    ) -> float:
        """The slope of the log hazard on the predictions for held-out rows."""
        held_out = np.zeros((len(sets.time), 1))
        for test in folds:
            train = problem.take(~test)
            coefficients = self._solve(train, sets.take(~test))
            held_out[test, 0] = (problem.scores[test] - train.means) @ coefficients
        slope = sets.maximise(held_out / sd, 1)[0]  # a light penalty, in case they rank perfectly
        return max(float(slope), LEAST_SLOPE) / sd


def _check_follow_up(time: Any, event: Any, count: int) -> tuple[Floats, Bools]:
    time, flags = np.asarray(time, float), np.asarray(event, bool)
    if not time.shape == flags.shape == (count,):
        raise ValueError(f"expected {count} times and events, not {time.shape} and {flags.shape}")
    if not np.isfinite(time).all() or not np.array_equal(flags, event):
        raise InputError("every training row needs a time, and an event that is 0 or 1.")
    if not flags.any():
        raise InputError("a survival model needs events, but the training rows have none.")
    return time, flags

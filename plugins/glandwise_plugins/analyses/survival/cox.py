"""Cox models, which refuse to give a number where the data hold none."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import optimize, stats
from statsmodels.duration.hazard_regression import PHReg

from glandwise import Floats
from glandwise_plugins.analyses.survival.statistics import FollowUp, Interval


class NoFit(Exception):
    """The message ends a sentence that says why."""


@dataclass(frozen=True)
class CoxFit:
    coefficients: Floats
    errors: Floats
    log_likelihood: float
    risk: Floats
    """Each patient's fitted log hazard."""
    follow_up: FollowUp
    matrix: Floats

    @classmethod
    def fit(cls, follow_up: FollowUp, *covariates: Floats) -> Self:
        """Stratified, with Efron's method for tied times. Raises `NoFit`."""
        matrix = np.column_stack(covariates).astype(float)
        _check_estimable(follow_up, matrix)
        time, event, strata = follow_up
        model = PHReg(time, matrix, event.astype(int), strata=strata, ties="efron")
        with warnings.catch_warnings(action="ignore"):  # the gradient says whether it converged
            for method in ("newton", "bfgs"):  # Newton's steps overshoot on a rare, strong effect
                try:
                    found = model.fit(method=method, gtol=1e-9)
                except np.linalg.LinAlgError:
                    continue
                step = model.score(found.params) * found.bse
                if (np.abs(step) < 1e-4).all():
                    # Summed by row, so that equal patients stay exactly tied.
                    risk = np.sum(matrix * found.params, axis=1)
                    return cls(found.params, found.bse, float(found.llf), risk, follow_up, matrix)
        raise NoFit("the Cox model did not converge")

    def hazard_ratio(self) -> Interval:
        """For one unit of the last covariate, with Wald's interval."""
        margin = stats.norm.ppf(0.975) * self.errors[-1]
        with np.errstate(over="ignore"):
            return Interval(*np.exp(self.coefficients[-1] + np.array([0, -margin, margin])))

    def likelihood_ratio(self, smaller: Self) -> tuple[float, float]:
        """Chi-square and p against the model without the last covariate."""
        statistic = max(2 * (self.log_likelihood - smaller.log_likelihood), 0)
        return statistic, float(stats.chi2.sf(statistic, 1))

    def proportional_hazards_p(self) -> float:
        """Grambsch and Therneau's test of a model with one covariate: do its Schoenfeld residuals
        drift with the rank of time?"""
        time, event, _ = self.follow_up
        residuals = np.zeros(len(time))
        for own in self.follow_up.members():
            covariate, hazard = self.matrix[own, 0], np.exp(self.risk[own] - self.risk[own].max())
            order = np.argsort(-time[own])
            means = np.cumsum((hazard * covariate)[order]) / np.cumsum(hazard[order])
            at_risk = np.searchsorted(-time[own][order], -time[own], side="right")
            residuals[own] = covariate - means[at_risk - 1]
        ranks = stats.rankdata(time[event]) - (event.sum() + 1) / 2
        if not ranks.any():
            return np.nan
        statistic = (ranks @ residuals[event] * self.errors[0]) ** 2 / np.mean(ranks**2)
        return float(stats.chi2.sf(statistic, 1))


def standardised(values: Floats) -> Floats:
    if np.ptp(values) == 0:
        return np.zeros_like(values)
    return (values - float(values.mean())) / float(values.std(ddof=1))


def _check_estimable(follow_up: FollowUp, matrix: Floats) -> None:
    """The likelihood has no maximum if some mix of the covariates puts every patient with an
    event at the top of those at risk. A linear program looks for such a mix."""
    if not follow_up.event.any():
        raise NoFit("there are no events")
    gaps = np.vstack([_gaps(follow_up.take(own), matrix[own]) for own in follow_up.members()])
    if np.linalg.matrix_rank(gaps, rtol=1e-8) < matrix.shape[1]:
        raise NoFit("a score does not vary among those at risk, or repeats the other")
    best = optimize.linprog(-gaps.sum(axis=0), -gaps, np.zeros(len(gaps)), bounds=(-1, 1))
    if best.fun is not None and best.fun < -1e-6:
        raise NoFit(
            "the events are perfectly separated (as when a group has none), so the hazard ratio "
            "is 0 or infinite"
        )


def _gaps(follow_up: FollowUp, matrix: Floats) -> Floats:
    """An event's covariates less those of a patient at risk: a few pairs that imply all others."""
    time, event, _ = follow_up
    times, firsts = np.unique(time[event], return_index=True)
    leaders = matrix[event][firsts]
    latest = np.searchsorted(times, time, side="right") - 1
    behind = leaders[latest] - matrix
    return np.vstack([behind[latest >= 0], -behind[event], leaders[:-1] - leaders[1:]])

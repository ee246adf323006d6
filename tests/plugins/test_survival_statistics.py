from itertools import permutations

import numpy as np
import pytest
from scipy import optimize, stats

from glandwise_plugins.analyses.survival.cox import Cox, NoFit
from glandwise_plugins.analyses.survival.statistics import (
    Concordance,
    FollowUp,
    kaplan_meier,
    log_rank,
)


def tied_study(seed, size=30):
    """With tied risks, tied times and times of 0."""
    rng = np.random.default_rng(seed)
    risk = rng.normal(size=size).round()
    return FollowUp(rng.exponential(4 * np.exp(-risk / 2)).round(), rng.random(size) < 0.7), risk


def plain_c_index(time, event, risk):
    return np.mean(
        [
            (risk[i] > risk[j]) + (risk[i] == risk[j]) / 2
            for i, j in permutations(range(len(time)), 2)
            if event[i] and (time[i] < time[j] or (time[i] == time[j] and not event[j]))
        ]
    )


def efron(follow_up, log_hazard):
    time, event = follow_up
    total, hazard = log_hazard[event].sum(), np.exp(log_hazard)
    for moment in set(time[event]):
        tied = hazard[event & (time == moment)]
        shares = np.arange(len(tied)) / len(tied)
        total -= np.log(hazard[time >= moment].sum() - shares * tied.sum()).sum()
    return total


@pytest.mark.parametrize("seed", range(3))
def test_the_c_index_and_its_jackknife_match_counting_pairs(seed):
    follow_up, risk = tied_study(seed)
    found = Concordance.of(follow_up, risk)
    assert found.value == pytest.approx(plain_c_index(*follow_up, risk))
    others = ~np.eye(len(risk), dtype=bool)
    expected = [plain_c_index(*follow_up.take(rows), risk[rows]) for rows in others]
    assert found.without_each == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_cox_models_maximise_efrons_likelihood(seed):
    follow_up, risk = tied_study(seed)
    matrix = np.column_stack([risk, np.cos(np.arange(len(risk)))])
    one = optimize.minimize_scalar(lambda b: -efron(follow_up, b * risk))
    two = optimize.minimize(lambda b: -efron(follow_up, matrix @ b), [0, 0])
    both = Cox.fit(follow_up, *matrix.T)
    assert both.hazard_ratio().value == pytest.approx(np.exp(two.x[1]), rel=1e-4)
    statistic, _ = both.likelihood_ratio(Cox.fit(follow_up, risk))
    assert statistic == pytest.approx(2 * (one.fun - two.fun), abs=1e-6)


def test_cox_fits_a_rare_strong_effect():
    follow_up = FollowUp(np.arange(200.0), np.ones(200, bool))
    rare = np.isin(np.arange(200), [0, 1, 4]).astype(float)
    best = optimize.minimize_scalar(lambda b: -efron(follow_up, b * rare), bounds=(0, 20))
    assert Cox.fit(follow_up, rare).coefficients == pytest.approx([best.x], abs=1e-3)


@pytest.mark.parametrize(
    ("events", "covariates", "why"),
    [
        ([0, 0, 0, 0], [[1, 0, 1, 0]], "no events"),
        ([1, 0, 1, 0], [[1, 0, 1, 0]], "separated"),
        ([1, 1, 1, 1], [[0, 0, 1, 1]], "separated"),
        ([1, 1, 1, 1], [[4, 0, 3, -1], [0, 3, -1, 2]], "separated"),
        ([0, 1, 1, 1], [[1, 0, 0, 0]], "does not vary"),
        ([1, 1, 1, 1], [[1, 0, 1, 0], [2, 0, 2, 0]], "repeats"),
    ],
)
def test_cox_gives_no_number_where_there_is_none(events, covariates, why):
    with pytest.raises(NoFit, match=why):
        Cox.fit(FollowUp(np.arange(4.0), np.array(events, bool)), *np.array(covariates, float))


@pytest.mark.parametrize("seed", range(3))
def test_log_rank_matches_scipy(seed):
    (time, event), risk = tied_study(seed)
    sides = (stats.CensoredData.right_censored(time[s], ~event[s]) for s in (risk > 0, risk <= 0))
    found = log_rank(FollowUp(time, event), (risk > 0).astype(str))
    assert found == pytest.approx(stats.logrank(*sides).pvalue)


def test_log_rank_is_undefined_without_information():
    groups = np.array(["a", "b", "b"])
    assert np.isnan(log_rank(FollowUp(np.arange(3.0), np.array([False, True, True])), groups))
    assert np.isnan(log_rank(FollowUp(np.arange(3.0), np.zeros(3, bool)), groups))
    assert np.isnan(log_rank(FollowUp(np.ones(3), np.ones(3, bool)), groups))


def test_kaplan_meier_matches_a_worked_example():
    curve = kaplan_meier(FollowUp(np.array([1.0, 2, 2, 3, 5]), np.array([1, 1, 0, 0, 1], bool)))
    assert list(curve["at_risk"]) == [5, 4, 2, 1]
    assert list(curve["survival"]) == pytest.approx([0.8, 0.6, 0.6, 0])
    spread = 1.959964 * np.sqrt(1 / 20 + 1 / 12) / -np.log(0.6)
    band = curve.loc[1, ["survival_low", "survival_high"]]
    assert list(band) == pytest.approx(0.6 ** np.exp([spread, -spread]))


def test_without_an_effect_few_tests_reject_and_most_intervals_cover():
    rng, wrong = np.random.default_rng(0), []
    for _ in range(150):
        follow_up = FollowUp(rng.exponential(size=40), rng.random(40) < 0.5)
        risk, other = rng.normal(size=(2, 40))
        concordance = Concordance.of(follow_up, risk)
        _, low, high = concordance.estimate()
        _, p = concordance.minus(Concordance.of(follow_up, other))
        wrong.append([not low < 0.5 < high, p < 0.05, log_rank(follow_up, risk > 0) < 0.05])
    assert np.mean(wrong, axis=0) == pytest.approx([0.05] * 3, abs=0.045)

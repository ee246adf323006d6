from itertools import permutations

import numpy as np
import pytest
from scipy import optimize, stats
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import SurvfuncRight, survdiff

from glandwise_plugins.analyses.survival.cox import CoxFit, NoFit
from glandwise_plugins.analyses.survival.statistics import (
    Concordance,
    FollowUp,
    balance_groups,
    kaplan_meier,
    log_rank,
)


def one_site(time, event):
    return FollowUp(np.array(time, float), np.array(event, bool), np.zeros(len(time), int))


def tied_study(seed, size=40):
    """With tied risks, tied times and times of 0. A third, small site has no event."""
    rng = np.random.default_rng(seed)
    risk = rng.normal(size=size).round()
    site = np.r_[2, 2, rng.integers(2, size=size - 2)]
    time = rng.exponential(4 * np.exp(site - risk / 2)).round()
    return FollowUp(time, (rng.random(size) < 0.7) & (site < 2), site), risk


def plain_c_index(time, event, site, risk):
    return np.mean(
        [
            (risk[i] > risk[j]) + (risk[i] == risk[j]) / 2
            for i, j in permutations(range(len(time)), 2)
            if site[i] == site[j]
            and event[i]
            and (time[i] < time[j] or (time[i] == time[j] and not event[j]))
        ]
    )


def efron(follow_up, log_hazard):
    time, event, site = follow_up
    total, hazard = log_hazard[event].sum(), np.exp(log_hazard)
    for moment, place in set(zip(time[event], site[event], strict=True)):
        tied = hazard[event & (time == moment) & (site == place)]
        shares = np.arange(len(tied)) / len(tied)
        at_risk = hazard[(time >= moment) & (site == place)]
        total -= np.log(at_risk.sum() - shares * tied.sum()).sum()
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
    both = CoxFit.fit(follow_up, *matrix.T)
    assert both.hazard_ratio().value == pytest.approx(np.exp(two.x[1]), rel=1e-4)
    statistic, _ = both.likelihood_ratio(CoxFit.fit(follow_up, risk))
    assert statistic == pytest.approx(2 * (one.fun - two.fun), abs=1e-6)


def test_cox_fits_a_rare_strong_effect():
    follow_up = one_site(range(200), np.ones(200))
    rare = np.isin(np.arange(200), [0, 1, 4]).astype(float)
    best = optimize.minimize_scalar(lambda b: -efron(follow_up, b * rare), bounds=(0, 20))
    assert CoxFit.fit(follow_up, rare).coefficients == pytest.approx([best.x], abs=1e-3)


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
        CoxFit.fit(one_site(range(4), events), *np.array(covariates, float))


@pytest.mark.parametrize("seed", range(3))
def test_log_rank_matches_scipy(seed):
    (time, event, _), risk = tied_study(seed)
    sides = (stats.CensoredData.right_censored(time[s], ~event[s]) for s in (risk > 0, risk <= 0))
    found = log_rank(one_site(time, event), (risk > 0).astype(str))
    assert found == pytest.approx(stats.logrank(*sides).pvalue)


def test_log_rank_is_undefined_without_information():
    groups = np.array(["a", "b", "b"])
    assert np.isnan(log_rank(one_site(range(3), [0, 1, 1]), groups))
    assert np.isnan(log_rank(one_site(range(3), [0, 0, 0]), groups))
    assert np.isnan(log_rank(one_site([1, 1, 1], [1, 1, 1]), groups))
    assert np.isnan(log_rank(FollowUp(np.arange(3.0), np.ones(3, bool), groups == "a"), groups))


@pytest.mark.parametrize("seed", range(3))
def test_the_stratified_log_rank_matches_statsmodels(seed):
    (time, event, site), risk = tied_study(seed, 80)
    groups = risk.clip(-1, 1)
    expected = survdiff(time, event, groups, strata=site)[1]
    assert log_rank(FollowUp(time, event, site), groups) == pytest.approx(expected)


def test_the_test_of_proportional_hazards_rests_on_the_residuals_of_statsmodels():
    rng = np.random.default_rng(0)
    risk, site = rng.normal(size=90), np.arange(90) % 2
    time, event = rng.exponential(np.exp(site - risk)), rng.random(90) < 0.7
    fit = PHReg(time, risk[:, None], event, strata=site).fit()
    scaled = event.sum() * fit.bse[0] ** 2 * fit.schoenfeld_residuals[event, 0]
    ranks = stats.zscore(stats.rankdata(time[event]))
    statistic = (ranks @ scaled) ** 2 / (event.sum() * fit.bse[0]) ** 2
    found = CoxFit.fit(FollowUp(time, event, site), risk).proportional_hazards_p()
    assert found == pytest.approx(stats.chi2.sf(statistic, 1))


def test_weights_give_each_group_the_same_sites():
    site, groups = np.array([0, 0, 0, 0, 1, 1, 1, 2]), np.array(list("aaababba"))
    weights = balance_groups(site, groups)
    for own in (groups == "a", groups == "b"):
        shares = np.bincount(site[own], weights[own], 3) / weights[own].sum()
        assert shares == pytest.approx([4 / 7, 3 / 7, 0])


def test_a_weighted_curve_matches_statsmodels():
    follow_up, risk = tied_study(0)
    expected = SurvfuncRight(follow_up.time, follow_up.event, freq_weights=np.exp(risk))
    curve = kaplan_meier(follow_up, np.exp(risk)).query("events > 0")
    assert list(curve["survival"]) == pytest.approx(list(expected.surv_prob))


def test_kaplan_meier_matches_a_worked_example():
    curve = kaplan_meier(one_site([1, 2, 2, 3, 5], [1, 1, 0, 0, 1]), np.ones(5))
    assert list(curve["at_risk"]) == [5, 4, 2, 1]
    assert list(curve["survival"]) == pytest.approx([0.8, 0.6, 0.6, 0])
    spread = 1.959964 * np.sqrt(1 / 20 + 1 / 12) / -np.log(0.6)
    band = curve.loc[1, ["survival_low", "survival_high"]]
    assert list(band) == pytest.approx(0.6 ** np.exp([spread, -spread]))


def test_without_an_effect_few_tests_reject_and_most_intervals_cover():
    rng, wrong = np.random.default_rng(0), []
    for _ in range(150):
        site = np.arange(60) % 3
        follow_up = FollowUp(rng.exponential(np.exp(-site)), rng.random(60) < 0.5, site)
        risk, other = rng.normal(size=(2, 60)) + site - 1
        concordance = Concordance.of(follow_up, risk)
        _, low, high = concordance.estimate()
        _, p = concordance.minus(Concordance.of(follow_up, other))
        wrong.append([not low < 0.5 < high, p < 0.05, log_rank(follow_up, risk > 0) < 0.05])
    assert np.mean(wrong, axis=0) == pytest.approx([0.05] * 3, abs=0.045)

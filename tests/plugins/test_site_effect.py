from itertools import combinations

import numpy as np
import pytest
from scipy.stats import mannwhitneyu, norm, rankdata, tiecorrect

from glandwise_plugins.stability.pi import PreparationInstability
from glandwise_plugins.stability.site_effect import SiteEffect, squared_effects


def cohort(*sizes, features=6, shift=0.0):
    """Sites a, b, c... in shuffled rows. Site a is shifted."""
    rng = np.random.default_rng(sum(sizes))
    site = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    matrix = rng.normal(size=(len(site), features)) + shift * (site == 0)[:, None]
    return matrix, np.array(list("abcdefghij"))[site]


def scipy_square(x, y):
    x, y = x[~np.isnan(x)], y[~np.isnan(y)]
    m, n = len(x), len(y)
    chance = (m + n + 1) / (3 * m * n) * tiecorrect(rankdata([*x, *y]))
    return (2 * mannwhitneyu(x, y).statistic / (m * n) - 1) ** 2 - chance


def test_against_scipy_with_ties_and_missing_values():
    matrix, sites = cohort(30, 12, 45, shift=0.9)
    matrix[:, [1, 4]], matrix[:, 2] = matrix[:, [1, 4]].round(), matrix[:, 2] > 0
    matrix[::6, 3:] = np.nan
    squares = {
        (a, b): np.array([scipy_square(x[sites == a], x[sites == b]) for x in matrix.T])
        for a, b in combinations("abc", 2)
    }
    by_site = [np.mean([v for pair, v in squares.items() if s in pair], axis=0) for s in "abc"]
    mean = SiteEffect().score(matrix, sites, 0)
    worst = SiteEffect(aggregate="worst_site").score(matrix, sites, 0)
    np.testing.assert_allclose(mean.values**2, np.mean([*squares.values()], axis=0).clip(0))
    np.testing.assert_allclose(worst.values**2, np.max(by_site, axis=0).clip(0))
    assert worst.worst_sites == ["abc"[site] for site in np.argmax(by_site, axis=0)]
    assert list(mean.pairs) == list(squares)
    for pair, expected in squares.items():
        np.testing.assert_allclose(mean.pairs[pair] ** 2, expected.clip(0))


@pytest.mark.parametrize("values", [range(9), [0, 0, 0, 0, 0, 0, 1, 1, 2]])
def test_the_chance_level_is_the_mean_over_all_ways_to_deal_the_values(values):
    deals = [[*first, *{*range(9)} - {*first}] for first in combinations(range(9), 4)]
    matrix = np.array(values, float)[deals].T
    assert squared_effects(matrix, [np.arange(4), np.arange(4, 9)]).mean() == pytest.approx(0)


@pytest.mark.parametrize("shift", [0.5, 1])
def test_a_fixed_shift_scores_alike_at_25_and_400_rows_a_site(shift):
    few, many = (
        SiteEffect().score(*cohort(*[size] * 4, features=1000, shift=shift), 0).values.mean()
        for size in (25, 400)
    )
    assert abs(many / few - 1) < 0.25
    assert many == pytest.approx((2 * norm.cdf(shift / 2**0.5) - 1) / 2**0.5, rel=0.03)


def test_features_go_unscored_as_for_pi():
    matrix, sites = cohort(30, 30, 6)
    matrix[:, 0], matrix[:, 1] = 0.3, np.nan
    matrix[np.flatnonzero(sites == "b")[:16], 2] = np.nan
    matrix[np.flatnonzero(sites == "b")[:15], 3] = np.nan
    found, pi = (m.score(matrix, sites, 0) for m in (SiteEffect(), PreparationInstability()))
    assert np.isnan(found.values).tolist() == [True] * 3 + [False] * 3
    assert found.notes == pi.notes
    assert found.worst_sites[:3] == [""] * 3
    matrix[np.flatnonzero(sites == "c")[:3], 4] = np.nan
    assert "1 feature: too few values" in SiteEffect().score(matrix, sites, 0).notes[-1]


def test_a_small_site_is_left_out_and_two_must_remain():
    matrix, sites = cohort(30, 4, 30, shift=1)
    found, kept = SiteEffect().score(matrix, sites, 0), sites != "b"
    assert found.values.tolist() == SiteEffect().score(matrix[kept], sites[kept], 0).values.tolist()
    assert found.notes == ["Site b is left out: it has under 5 patients."]
    alone = SiteEffect().score(*cohort(30, 4), 0)
    assert np.isnan(alone.values).all()
    assert "needs two sites" in alone.notes[-1]


@pytest.mark.parametrize(("sizes", "shift"), [((18, 22), 0.5), ((130, 100), 0.2)])
def test_the_expected_pi_is_the_mean_of_simulated_features(sizes, shift):
    matrix, sites = cohort(*sizes, features=3000, shift=shift)
    pi = PreparationInstability(draws=20)
    simulated = pi.score(matrix, sites, 0).values.mean()
    assert pi.expected(sites, shift) == pytest.approx(simulated, abs=0.02)

from itertools import combinations
from math import comb

import numpy as np
import pytest
from scipy.stats import mannwhitneyu

from glandwise_plugins.stability.li import LatentInstability
from glandwise_plugins.stability.pi import PreparationInstability
from glandwise_plugins.stability.rank_sum import can_reject
from glandwise_plugins.stability.rank_sum_kernels import exact_limit
from statistics_oracles import rejection_rate, smallest_p

METRICS = [PreparationInstability(draws=100), LatentInstability(draws=100)]


def cohort(*sizes, features=6, shift=0.0):
    """Sites a, b, c... in shuffled rows, each `shift` above the one before."""
    rng = np.random.default_rng(sum(sizes))
    site = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    matrix = rng.normal(size=(len(site), features)) + shift * site[:, None]
    return matrix, np.array(list("abcdefghij"))[site]


def awkward_cohort(*sizes):
    """Plain; heavily tied; binary; one tie; missing; tied and missing."""
    matrix, sites = cohort(*sizes, shift=0.7)
    matrix[:, [1, 5]] = matrix[:, [1, 5]].round()
    matrix[:, 2] = matrix[:, 2] > 0.5
    matrix[0, 3] = matrix[1, 3]
    for site, size in zip(np.unique(sites), sizes, strict=True):
        matrix[np.flatnonzero(sites == site)[: size // 5], 4:] = np.nan
    return matrix, sites


def scipy_rates(matrix, pairs, alpha):
    return np.array([[rejection_rate(x, a, b, alpha) for a, b in pairs] for x in matrix.T])


@pytest.mark.parametrize(
    ("sizes", "alpha"),
    [((40, 25, 31), 0.05), ((5, 6, 7), 0.05), ((11, 12, 60), 0.05), ((9, 14), 0.01)],
)
def test_pi_agrees_with_scipy_on_the_same_draws(sizes, alpha):
    matrix, sites = awkward_cohort(*sizes)
    pi = PreparationInstability(draws=40, alpha=alpha)
    expected = scipy_rates(matrix, list(combinations(pi.samples(sites, 3), 2)), alpha).mean(axis=1)
    assert np.nanmax(expected) > 0
    np.testing.assert_allclose(pi.score(matrix, sites, 3).values, expected)


@pytest.mark.parametrize(
    ("sizes", "alpha", "draws"), [((41,), 0.05, 270), ((10, 17), 0.05, 50), ((7, 20), 0.3, 50)]
)
def test_li_agrees_with_scipy_on_the_same_draws(sizes, alpha, draws):
    matrix, sites = awkward_cohort(*sizes)
    li = LatentInstability(draws=draws, alpha=alpha)
    halves = li.samples(sites, 3)
    pairs = list(zip(halves[::2], halves[1::2], strict=True))
    assert all(np.all(a.drawn != b.drawn) for a, b in pairs)
    assert [set(a.drawn.sum(axis=0)) for a, _ in pairs] == [{size // 2} for size in sizes]
    expected = scipy_rates(matrix, pairs, alpha).mean(axis=1)
    np.testing.assert_allclose(li.score(matrix, sites, 3).values, expected)


def test_large_tied_sites_overflow_nothing():
    matrix, sites = cohort(70_000, 70_000, features=8, shift=0.015)
    matrix = (matrix > 0).astype(float)
    expected = mannwhitneyu(matrix[sites == "a"], matrix[sites == "b"]).pvalue < 0.05
    assert 0 < expected.mean() < 1
    found = PreparationInstability(draws=1, share=1).score(matrix, sites, 0)
    np.testing.assert_array_equal(found.values, expected)


@pytest.mark.parametrize(("m", "n"), [(1, 50), (2, 9), (4, 4), (5, 13), (8, 8), (8, 300)])
def test_the_exact_limit_is_where_scipys_p_crosses_alpha(m, n):
    def p(u):
        beaten = np.clip(u - n * np.arange(m), 0, n)
        x = beaten - 0.5 + np.arange(m) / 100
        return mannwhitneyu(x, np.arange(n), method="exact").pvalue

    limit = exact_limit(m, n, 0.05)
    assert p(limit) < 0.05 <= p(limit + 1)


def test_a_p_of_exactly_alpha_does_not_reject():
    assert 2 / comb(40, 1) == 0.05
    assert not can_reject(1, 39, 0.05)
    assert can_reject(1, 40, 0.05)


@pytest.mark.parametrize("alpha", [0.05, 0.0003])
def test_which_sizes_can_reject(alpha):
    for m, n in combinations(range(1, 14), 2):
        assert can_reject(m, n, alpha) == (smallest_p(m, n) < alpha)


def test_a_draw_takes_its_share_of_the_site_at_random():
    _, sites = cohort(26, 40)
    a, b = PreparationInstability().samples(sites, 0)
    assert (set(a.drawn.sum(axis=0)), set(b.drawn.sum(axis=0))) == ({20}, {30})
    assert set(sites[b.rows]) == {"b"}
    np.testing.assert_allclose(b.drawn.mean(axis=1), 0.75, atol=0.06)


def test_sites_of_one_size_are_drawn_independently():
    a, b = PreparationInstability().samples(cohort(40, 40)[1], 0)
    assert np.mean(a.drawn & b.drawn) == pytest.approx(0.75**2, abs=0.01)


def test_the_mean_dilutes_one_bad_site_and_the_worst_site_does_not():
    matrix = np.tile(np.arange(40.0), (2, 4)).T
    sites = np.repeat(list("abcd"), 40)
    matrix[sites == "c", 0] += 100
    matrix[sites == "b", 1] -= 100
    mean = PreparationInstability().score(matrix, sites, 0)
    worst = PreparationInstability(aggregate="worst_site").score(matrix, sites, 0)
    np.testing.assert_allclose(mean.values, 0.5, atol=0.005)
    assert worst.values.tolist() == [1, 1]
    assert mean.worst_sites == worst.worst_sites == ["c", "b"]
    assert not mean.notes


def test_li_is_the_rate_of_false_alarms_however_sites_differ():
    values = LatentInstability().score(*cohort(50, 60, 70, shift=5), 0).values
    np.testing.assert_allclose(values, 0.048, atol=0.015)


@pytest.mark.parametrize("metric", METRICS)
def test_a_score_depends_on_the_seed_and_not_on_other_features(metric):
    matrix, sites = awkward_cohort(30, 30, 30)
    values = metric.score(matrix, sites, 1).values
    assert values.tolist() == [metric.score(x[:, None], sites, 1).values[0] for x in matrix.T]
    assert values.tolist() != metric.score(matrix, sites, 2).values.tolist()


@pytest.mark.parametrize("metric", METRICS)
def test_what_cannot_be_tested_has_no_score(metric):
    matrix, sites = cohort(30, 30, 30)
    matrix[:, 0] = np.where(sites == "a", 0.1 + 0.2, 0.3)
    matrix[:, 1] = np.nan
    matrix[sites == "b", 2] = np.nan
    matrix[np.flatnonzero(sites == "b")[:16], 3] = np.nan
    matrix[np.flatnonzero(sites == "b")[:15], 4] = np.nan
    found = metric.score(matrix, sites, 0)
    assert np.isnan(found.values).tolist() == [True] * 4 + [False] * 2
    assert found.notes == [
        "No score for 2 features: constant or mostly missing.",
        "No score for 2 features: missing in most of site b.",
    ]
    assert np.isnan(metric.score(matrix[:, :2], sites, 0).values).all()


def test_draws_too_small_to_reject_do_not_make_a_feature_stable():
    matrix, sites = cohort(6, 6, features=3, shift=100)
    a, b = (np.flatnonzero(sites == site) for site in "ab")
    matrix[[*a[:3], *b[:3]], 0] = np.nan
    matrix[[a[0], *b[:2]], 1] = np.nan
    matrix[[a[0], b[0]], 2] = np.nan
    found = PreparationInstability().score(matrix, sites, 0)
    np.testing.assert_array_equal(found.values, [np.nan, np.nan, 1])
    assert found.worst_sites == ["", "", "a"]
    assert "2 features: too few values" in found.notes[0]


@pytest.mark.parametrize(("metric", "size"), [(METRICS[0], 4), (METRICS[1], 7)])
def test_a_small_site_is_left_out_with_a_note(metric, size):
    matrix, sites = cohort(30, size, 30, shift=0.3)
    found, kept = metric.score(matrix, sites, 0), sites != "b"
    assert found.values.tolist() == metric.score(matrix[kept], sites[kept], 0).values.tolist()
    assert found.notes[0].startswith(f"Site b is left out: with {size} patients")
    assert not metric.score(*cohort(30, size + 1, 30), 0).notes


@pytest.mark.parametrize("sizes", [(30,), (30, 2), (1, 1), (0,)])
def test_pi_needs_two_sites(sizes):
    found = PreparationInstability().score(*cohort(*sizes), 0)
    assert np.isnan(found.values).tolist() == [True] * 6
    assert found.worst_sites == [""] * 6
    assert "needs two sites" in found.notes[-1]


def test_li_needs_one_site():
    found = LatentInstability().score(*cohort(3, 5), 0)
    assert np.isnan(found.values).tolist() == [True] * 6
    assert "needs a site" in found.notes[-1]

import numpy as np
import pytest

from glandwise_plugins.analyses.classification.combat import ComBat


def cohort(*sizes, features=12):
    rng = np.random.default_rng(sum(sizes))
    site = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    shape = len(sizes), features
    matrix = rng.normal(size=(len(site), features)) * rng.uniform(0.5, 2, shape)[site]
    matrix = (matrix + rng.normal(size=shape)[site] + 5) * 10.0 ** rng.integers(-6, 6, features)
    return matrix, np.array(list("abcdef"))[site]


def johnson(matrix, sites, trained):
    """The paper's formulas, feature by feature. The `trained` rows give the pooled moments."""
    adjusted, mean = np.empty_like(matrix), np.nanmean(matrix[trained], axis=0)
    residuals = [
        matrix[sites == site] - np.nanmean(matrix[sites == site], axis=0)
        for site in set(sites[trained])
    ]
    sd = np.sqrt(np.nanmean(np.vstack(residuals) ** 2, axis=0))
    for site in set(sites):
        z = (matrix[sites == site] - mean) / sd
        gammas, deltas = np.nanmean(z, axis=0), np.nanvar(z, axis=0, ddof=1)
        tau2, m, s2 = gammas.var(ddof=1), deltas.mean(), deltas.var(ddof=1)
        shape, scale = (2 * s2 + m**2) / s2, (m * s2 + m**3) / s2
        for feature, (column, delta) in enumerate(zip(z.T, deltas, strict=True)):
            x = column[~np.isnan(column)]
            for _ in range(50):
                gamma = (tau2 * x.sum() + delta * gammas.mean()) / (len(x) * tau2 + delta)
                delta = (scale + np.sum((x - gamma) ** 2) / 2) / (len(x) / 2 + shape - 1)
            adjusted[sites == site, feature] = (column - gamma) / np.sqrt(delta)
    return adjusted * sd + mean


def harmonised(matrix, sites):
    return ComBat.fit(matrix, sites).transform(matrix, sites)


@pytest.mark.parametrize("trained_on", ["abcd", "abc", "a"])
@pytest.mark.parametrize("missing", [False, True])
def test_known_and_new_sites_against_the_papers_formulas(trained_on, missing):
    matrix, sites = cohort(30, 8, 50, 20)
    if missing:
        matrix[::7, ::2] = np.nan
    given, trained = matrix.copy(), np.isin(sites, list(trained_on))
    found = ComBat.fit(matrix[trained], sites[trained]).transform(matrix, sites)
    np.testing.assert_allclose(found, johnson(matrix, sites, trained), rtol=1e-9)
    np.testing.assert_array_equal(np.isnan(found), np.isnan(given))
    np.testing.assert_array_equal(matrix, given)


def test_a_row_of_a_known_site_depends_on_no_other_row():
    matrix, sites = cohort(20, 20)
    model = ComBat.fit(matrix, sites)
    alone = model.transform(matrix[:1], sites[:1])
    np.testing.assert_array_equal(alone, model.transform(matrix, sites)[:1])


@pytest.mark.parametrize("value", [0, 0.1, np.nan])
def test_a_constant_or_absent_feature_is_left_alone_and_changes_no_other(value):
    matrix, sites = cohort(20, 30, 7)
    found = harmonised(np.insert(matrix, 0, value, axis=1), sites)
    np.testing.assert_array_equal(found[:, 0], value)
    np.testing.assert_allclose(found[:, 1:], harmonised(matrix, sites))


@pytest.mark.parametrize("copies", [1, 3])
def test_a_single_feature_is_moved_without_shrinkage(copies):
    matrix, sites = cohort(20, 30, 25, features=1)
    matrix = np.repeat(matrix, copies, axis=1)
    model = ComBat.fit(matrix[sites != "c"], sites[sites != "c"])
    found = model.transform(matrix, sites)
    for site in "abc":
        np.testing.assert_allclose(found[sites == site].mean(axis=0), model.mean)
        np.testing.assert_allclose(found[sites == site].std(axis=0, ddof=1), model.sd)


@pytest.mark.parametrize("rows", [1, 2])
def test_a_tiny_site_is_moved_only_as_far_as_sites_differ(rows):
    rng, sites = np.random.default_rng(0), np.repeat(list("abcd"), 500)
    matrix = rng.normal(size=(2000, 2))
    matrix[:, 1] += np.repeat([-10, 10, -10, 10], 500)
    found = ComBat.fit(matrix, sites).transform(np.tile([2.0, 9], (rows, 1)), np.repeat("z", rows))
    np.testing.assert_allclose(found, np.tile([2, 0], (rows, 1)), atol=0.15)


@pytest.mark.parametrize("sizes", [(1,), (1, 1, 1), (2, 2), (1, 2, 20), (3, 20)])
@pytest.mark.parametrize("features", [1, 2, 12])
def test_awkward_sites_give_finite_values(sizes, features):
    matrix, sites = cohort(*sizes, features=features)
    matrix[sites == "a", 0] = 7.0
    holey = matrix.copy()
    holey[sites == "a", -1] = np.nan
    for model in (ComBat.fit(matrix, sites), ComBat.fit(holey, sites)):
        assert np.isfinite(model.transform(matrix, sites)).all()
        assert np.isfinite(model.transform(matrix, np.char.upper(sites))).all()

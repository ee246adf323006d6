import numpy as np
import pytest

from glandwise import bootstrap_weights, stratified_folds
from glandwise_plugins.analyses.classification.uncertainty import (
    of_cross_validation,
    of_held_out,
    unbiased,
)


def margins(values, folds):
    """A mean-difference classifier's mean margin in each test fold, from label x features."""
    tested = np.hstack([fold == folds.T for fold in np.unique(folds)]).T
    test, train = (rows @ values / rows.sum(axis=1, keepdims=True) for rows in (tested, ~tested))
    return np.sum(test * train, axis=1)


@pytest.mark.parametrize("folds", [2, 3, 10])
def test_the_error_of_a_cross_validation_is_its_spread_over_studies_without_signal(folds):
    rng, patients = np.random.default_rng(0), np.arange(60)
    dealt = stratified_folds(np.zeros(60, bool), patients, folds, 30, 0)
    studies = [margins(rng.normal(size=(60, 10)), dealt) for _ in range(500)]
    found = [of_cross_validation(values, folds, 60, fitted=True) for values in studies]
    variance = np.mean([each.error**2 for each in found])
    assert variance == pytest.approx(np.var([each.value for each in found]), rel=0.2)


def test_repeats_add_no_degrees_of_freedom_beyond_the_patients():
    assert of_cross_validation(np.linspace(0, 1, 300), 3, 8, fitted=True).freedom == 7


def with_draws(values, error):
    draws = np.random.default_rng(0).normal(0, error, (len(values), 4000))
    return np.array(values)[:, None] + np.pad(draws, ((0, 0), (1, 0)))


def test_sites_that_disagree_leave_the_mean_in_doubt_however_large_they_are():
    areas = [0.55, 0.8, 0.85]
    found = of_held_out(with_draws(areas, 1e-4), 10_000, fitted=False)
    assert (found.error, found.freedom) == pytest.approx((np.std(areas, ddof=1) / 3**0.5, 2), 1e-3)


@pytest.mark.parametrize(
    ("sites", "fitted", "error"), [(4, False, 0.05), (4, True, 0.05 * 2**0.5), (1, True, 0.1)]
)
def test_sites_that_agree_leave_the_doubt_of_their_patients(sites, fitted, error):
    found = of_held_out(with_draws([0.7] * sites, 0.1), 30, fitted)
    assert (found.error, found.freedom) == pytest.approx((error, 29), 0.05)


def test_the_bootstrap_of_a_few_patients_is_not_too_narrow():
    values = np.array([0.0, 1, 5])
    weights = bootstrap_weights(np.zeros(3, bool), np.arange(3), np.random.default_rng(0))
    draws = unbiased(np.r_[values.mean(), weights @ values / 3], 3)[1:]
    assert draws.var() == pytest.approx(values.var(ddof=1) / 3, rel=0.1)

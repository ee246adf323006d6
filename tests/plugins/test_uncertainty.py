import numpy as np
import pytest
from scipy import stats

from glandwise.evaluation import auc, stratified_folds, uncertainty
from glandwise.evaluation.uncertainty import Measured, measure_auc


def test_the_variance_of_a_difference_is_delongs_over_all_pairs():
    rng = np.random.default_rng(0)
    labels = np.arange(30) < 12
    scores = (rng.normal(size=(2, 30)) + labels).round(0)
    wins = np.sign(scores[:, labels, None] - scores[:, None, ~labels]) / 2
    change = wins[0] - wins[1]
    first, second = (measure_auc(labels, each, np.arange(30)) for each in scores)
    assert first.value == pytest.approx(auc(labels, scores[0]))
    variance = change.mean(1).var(ddof=1) / 12 + change.mean(0).var(ddof=1) / 18
    assert (first - second).variance == pytest.approx(variance)


def test_copies_of_a_patients_rows_tell_nothing_new():
    labels, scores = np.arange(30) < 12, np.random.default_rng(0).normal(size=30)
    rows = np.repeat(np.arange(30), 4)
    single = measure_auc(labels, scores, np.arange(30))
    assert measure_auc(labels[rows], scores[rows], rows).variance == pytest.approx(single.variance)
    share = uncertainty.measure_share(scores[rows], labels[rows], rows)
    assert share.variance == pytest.approx(stats.sem(scores[labels]) ** 2)


@pytest.mark.parametrize(("effect", "folds", "repeats"), [(0, 5, 1), (0, 3, 4), (0.4, 3, 1)])
def test_the_error_of_a_cross_validation_is_its_spread_over_studies(effect, folds, repeats):
    rng, patients = np.random.default_rng(0), np.arange(120)
    labels, found = patients % 2 == 0, []
    dealt = stratified_folds(labels, patients, folds, repeats, 0)
    tests = np.array([row == fold for row in dealt for fold in range(folds)])
    for _ in range(300):
        matrix = rng.normal(size=(120, 10)) + effect * labels[:, None]
        slopes = (~tests * (labels - 0.5)) @ matrix
        measured = [
            measure_auc(labels[test], matrix[test] @ own, patients[test])
            for test, own in zip(tests, slopes, strict=True)
        ]
        ranks = stats.rankdata(slopes @ rng.normal(size=(10, 100)), axis=1)
        noise = uncertainty.noise_share(ranks, np.arange(len(tests)) // folds)
        found.append(uncertainty.of_cross_validation(measured, folds, 60, noise))
    error = np.mean([each.error for each in found])
    assert error == pytest.approx(np.std([each.value for each in found]), rel=0.17)


def test_probes_vary_as_the_rows_of_one_site_do():
    sites = np.resize(["a", "b"], 400)
    matrix = np.random.default_rng(0).normal(size=(400, 1)) + 100 * (sites == "a")[:, None]
    probes = uncertainty.make_probes(matrix, sites, 0)
    assert (probes.mean(), probes.std()) == pytest.approx((50, 1), abs=0.3)


def with_error(values, error):
    return [Measured(value, np.array([[error]]), np.ones((1, 1))) for value in values]


def test_sites_that_disagree_leave_the_mean_in_doubt_however_large_they_are():
    areas = [0.55, 0.8, 0.85]
    found = uncertainty.of_held_out_sites(with_error(areas, 1e-4), 10_000, noise=0)
    assert (found.error, found.freedom) == pytest.approx((stats.sem(areas), 2), 1e-3)


@pytest.mark.parametrize(("sites", "noise", "error"), [(4, 0, 0.05), (4, 1, 0.0707), (1, 1, 0.1)])
def test_sites_that_agree_leave_the_doubt_of_their_patients(sites, noise, error):
    found = uncertainty.of_held_out_sites(with_error([0.7] * sites, 0.1), 30, noise)
    assert found.error == pytest.approx(error, 1e-3)


def test_folds_with_one_positive_each_take_their_spread():
    areas = [0.2, 1, 0.6, 0.9, 0.5]
    found = uncertainty.of_cross_validation(with_error(areas, np.nan), 5, 5, noise=0)
    assert found.error == pytest.approx(stats.sem(areas))

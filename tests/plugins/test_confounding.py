from itertools import combinations

import numpy as np
import pytest
from scipy.stats import chi2_contingency, fisher_exact
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from glandwise.evaluation import Samples
from glandwise_plugins.analyses.confounding.sites import SitePrediction
from glandwise_plugins.analyses.confounding.tie import (
    cramers_v,
    patient_shares,
    permutation_p,
    site_alone_auc,
)
from glandwise_plugins.analyses.discriminability.single_feature_auc import cross_validated_auc


def samples(sites, targets=None, patients=None, matrix=None):
    rows = np.arange(len(sites))
    texts = rows, rows if patients is None else patients, sites
    texts += (0 * rows if targets is None else targets,)
    matrix = np.zeros((len(rows), 1)) if matrix is None else matrix
    return Samples(matrix, *(np.asarray(each).astype(str) for each in texts), 1.0 * rows)


def from_counts(table, regions=1):
    cells = np.repeat(np.arange(np.size(table)), np.ravel(table))
    rows = *np.divmod(cells, len(table[0])), np.arange(len(cells))
    return samples(*(np.repeat(each, regions) for each in rows))


def three_sites(features):
    rng, sites = np.random.default_rng(0), np.repeat([0, 1, 2], [15, 20, 30])
    matrix = rng.standard_t(3, (65, features)) + 0.5 * rng.normal(size=(3, features))[sites]
    matrix[:, 0] = matrix[:, 0].round()
    matrix[::6, 1] = np.nan
    return SitePrediction.of(samples(sites, matrix=matrix), 5, 0)


@pytest.mark.parametrize("features", [4, 80])
def test_a_set_of_features_against_a_plain_version(features):
    task, found = three_sites(features), []
    for test in task.folds == np.arange(5)[:, None]:
        train, sites = task.matrix[~test], task.sites[test]
        z = (task.matrix - np.nanmean(train, axis=0)) / np.nanstd(train, axis=0)
        z = np.nan_to_num(z).clip(-3, 3)
        means = np.array([z[~test & (task.sites == site)].mean(axis=0) for site in range(3)])
        residuals = (z - means[task.sites])[~test]
        inverse = np.linalg.inv(residuals.T @ residuals + features * np.eye(features))
        far = np.array([[(x - m) @ inverse @ (x - m) for m in means] for x in z[test]])
        aucs = [
            roc_auc_score(sites[rows] == b, (far[:, a] - far[:, b])[rows])
            for a, b in combinations(range(3), 2)
            for rows in [np.isin(sites, [a, b])]
        ]
        found.append((np.mean(aucs), balanced_accuracy_score(sites, far.argmin(axis=1))))
    assert task.together(np.arange(features)) == pytest.approx(np.mean(found, axis=0))


def test_single_features_are_scored_as_for_discriminability():
    task = three_sites(8)
    expected = [
        cross_validated_auc(task.matrix[rows], task.sites[rows] == b, task.folds[None, rows])
        for a, b in combinations(range(3), 2)
        for rows in [np.isin(task.sites, [a, b])]
    ]
    np.testing.assert_allclose(task.one_by_one(), np.mean(expected, axis=0))


def test_recognising_a_patient_is_not_recognising_a_site():
    rng, patients = np.random.default_rng(0), np.repeat(np.arange(150), 4)
    matrix = rng.normal(size=(150, 200))[patients]
    task = SitePrediction.of(samples(patients % 3, patients=patients, matrix=matrix), 5, 0)
    assert task.together(np.arange(200))[0] == pytest.approx(0.5, abs=0.1)
    leaky = SitePrediction.of(samples(patients % 3, matrix=matrix), 5, 0)
    assert leaky.together(np.arange(200))[0] > 0.9


@pytest.mark.parametrize("table", [[[30, 10], [12, 25], [9, 9]], [[9, 1, 4], [2, 8, 4], [1, 1, 9]]])
def test_cramers_v_is_bergsmas(table):
    n, (r, c) = np.sum(table), np.shape(table)
    phi2 = chi2_contingency(table).statistic / n - (r - 1) * (c - 1) / (n - 1)
    expected = np.sqrt(phi2 / (min(k - (k - 1) ** 2 / (n - 1) for k in (r, c)) - 1))
    assert cramers_v(*patient_shares(from_counts(table))) == pytest.approx(expected)


@pytest.mark.parametrize("regions", [1, 10])
def test_the_test_is_fishers_however_many_regions_a_patient_has(regions):
    table = [[13, 7], [7, 13]]
    p = permutation_p(*patient_shares(from_counts(table, regions)), 0)
    assert p == pytest.approx(fisher_exact(table).pvalue, abs=0.01)


def test_the_auc_of_the_site_alone():
    assert site_alone_auc(from_counts([[80, 20], [20, 80]]), "1", 5, 0) == pytest.approx(0.8)
    assert site_alone_auc(from_counts([[20, 0], [0, 20]]), "1", 5, 0) == 1

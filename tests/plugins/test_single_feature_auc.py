import numpy as np
import pytest

from glandwise.evaluation import stratified_folds
from glandwise_plugins.analyses.discriminability.single_feature_auc import cross_validated_auc
from statistics_oracles import lda_auc, simulated_table


def folds_of(labels, folds=3, repeats=4):
    return stratified_folds(labels, np.arange(len(labels)), folds, repeats, 0)


@pytest.mark.parametrize("count", [2, 3, 5])
def test_agrees_with_scikit_learns_lda(count):
    matrix, labels = simulated_table(61, 8)
    matrix[:, 1] = np.exp(matrix[:, 1].round())
    matrix[:, 2] = np.exp(4 * matrix[:, 2])  # the means and the ranks point different ways
    matrix[:, 3] = 1e-9 * matrix[:, 3] + 1e-3
    matrix[::4, 4] = np.nan
    matrix[20:, 5] = np.nan
    matrix[np.flatnonzero(labels)[2:], 6] = np.nan  # some folds lack a class
    folds = folds_of(labels, count)
    expected = [lda_auc(column, labels, folds) for column in matrix.T]
    assert not np.isnan(expected).any()
    np.testing.assert_allclose(cross_validated_auc(matrix, labels, folds), expected)


def test_what_cannot_be_measured_is_nan():
    matrix, labels = simulated_table(30, 5)
    matrix[:, 0] = np.where(labels, 0.1 + 0.2, 0.3)
    matrix[:, 1] = np.nan
    matrix[labels, 2] = np.nan
    matrix[np.flatnonzero(labels)[1:], 3] = np.nan
    aucs = cross_validated_auc(matrix, labels, folds_of(labels))
    assert np.isnan(aucs).tolist() == [True] * 4 + [False]
    assert np.isnan(cross_validated_auc(matrix[:, :2], labels, folds_of(labels))).all()


@pytest.mark.parametrize("rows", [0, 1, 9])
def test_one_class_gives_nan(rows):
    matrix, labels = simulated_table(rows, 2)[0], np.ones(rows, bool)
    aucs = cross_validated_auc(matrix, labels, np.arange(rows)[None] % 3)
    assert np.isnan(aucs).tolist() == [True, True]


def test_a_perfect_feature_scores_one_in_either_direction():
    labels = np.arange(12) < 5
    matrix = np.column_stack([labels, ~labels]).astype(float)
    assert cross_validated_auc(matrix, labels, folds_of(labels)).tolist() == [1, 1]


def test_equal_training_means_give_no_direction():
    # Fold 1 has equal means but for rounding, and an AUC of 0.5 itself. Fold 0 is separated.
    values = np.array([1, 2, 3, 4, 0.1, 0.2, 0.0, 0.3])
    labels, folds = np.tile([False, False, True, True], 2), np.repeat([[0, 1]], 4, axis=1)
    assert values[4:6].mean() != values[6:].mean()
    assert cross_validated_auc(values[:, None], labels, folds).tolist() == [0.5]

"""Plain, slow versions of the statistics, on scipy and scikit-learn, and simulated tables."""

from functools import cache

import numpy as np
from scipy.stats import mannwhitneyu
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def simulated_table(rows, features, seed=0):
    """Correlated features that differ between two classes in mean and in spread."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(rows) < 0.45 * rows
    matrix = rng.normal(size=(rows, 4)) @ rng.normal(size=(4, features)) / 2
    matrix += rng.normal(size=(rows, features))
    matrix[labels] *= rng.uniform(0.8, 1.25, features)
    matrix[labels] += rng.normal(0, 0.3, features)
    return matrix, labels


def rejection_rate(column, a, b, alpha):
    """Over the draws of two samples that are large enough to reject; NaN if under half are."""
    rejected = []
    for in_a, in_b in zip(a.drawn.T, b.drawn.T, strict=True):
        x, y = column[a.rows[in_a]], column[b.rows[in_b]]
        x, y = x[~np.isnan(x)], y[~np.isnan(y)]
        if len(x) and len(y) and smallest_p(len(x), len(y)) < alpha:
            rejected.append(mannwhitneyu(x, y, method="auto").pvalue < alpha)
    return np.mean(rejected) if 2 * len(rejected) >= a.drawn.shape[1] else np.nan


@cache
def smallest_p(m, n):
    return mannwhitneyu(np.arange(m), m + np.arange(n)).pvalue


def splits(folds):
    return [
        (np.flatnonzero(repeat != fold), np.flatnonzero(repeat == fold))
        for repeat in folds
        for fold in np.unique(repeat)
    ]


def lda_auc(column, labels, folds):
    present = ~np.isnan(column)
    values, labels = column[present, None], labels[present]
    aucs = []
    for train, test in splits(folds[:, present]):
        if len(set(labels[train])) == len(set(labels[test])) == 2:
            lda = LinearDiscriminantAnalysis().fit(values[train], labels[train])
            aucs.append(roc_auc_score(labels[test], lda.decision_function(values[test])))
    return np.mean(aucs) if aucs else np.nan


def standardised(classifier):
    return make_pipeline(StandardScaler(), classifier.estimator(0))


def three_states(matrix):
    z = (matrix - matrix.mean(axis=0)) / matrix.std(axis=0, ddof=1)
    return (z > 1).astype(int) - (z < -1)

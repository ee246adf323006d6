"""How well each feature alone tells two classes apart.

LDA on one feature ranks test rows by that feature, in the direction from the negatives' training
mean to the positives'. So its AUC is the feature's own, or one minus that, and nothing is fitted.
"""

import numpy as np

from glandwise import Bools, Floats, Ints
from glandwise.evaluation import count_wins, find_informative_columns, known_mean

ROUNDING = 1e-14  # means that differ by less than this share of the values' size are equal


def cross_validated_auc(matrix: Floats, labels: Bools, folds: Ints) -> Floats:
    """For each feature, the mean over test folds of the AUC of LDA trained on it alone.

    `folds` is each row's test fold, of shape (repeats, rows). Rows that lack the feature are left
    out, and so is a fold whose training or test rows then lack a class. A feature that is constant,
    or has no fold left, gets NaN.
    """
    means = np.full(matrix.shape[1], np.nan)
    if labels.all() or not labels.any():
        return means
    varies = find_informative_columns(np.array([np.fmin.reduce(matrix), np.fmax.reduce(matrix)]))
    columns = np.array(matrix.T[varies], np.float64, order="C")
    tested = np.array(np.hstack([fold == folds.T for fold in np.unique(folds)]), order="C")
    own = count_wins(columns.T, labels, tested.T).aucs[:, 0]
    aucs = 0.5 + _directions(columns, labels, ~tested) * (own - 0.5)
    means[varies] = known_mean(aucs, axis=1)
    return means


def _directions(columns: Floats, labels: Bools, trained: Bools) -> Floats:
    """1, -1 or 0 for each feature and fold, and NaN where the training rows lack a class."""
    negative, positive = (
        training_means(columns[:, rows], trained[rows]) for rows in (~labels, labels)
    )
    difference, size = positive - negative, training_means(np.abs(columns), trained)
    return np.where(np.abs(difference) <= ROUNDING * size, 0, np.sign(difference))


def training_means(columns: Floats, trained: Bools) -> Floats:
    """Of shape (features, folds), from (features, rows) and (rows, folds). NaN is left out."""
    present, weights = ~np.isnan(columns), trained.astype(float)
    counts = present @ weights
    means: Floats = np.where(present, columns, 0) @ weights / np.where(counts, counts, np.nan)
    return means

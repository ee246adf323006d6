"""The area under the ROC curve."""

import numpy as np

from glandwise.arrays import Bools, Floats


def auc(labels: Bools, scores: Floats) -> float:
    """The chance that a positive outscores a negative, a tie counting half.

    NaN with one class, or if a score is missing.
    """
    return float(weighted_auc(labels, scores, np.ones((1, len(labels))))[0])


def weighted_auc(labels: Bools, scores: Floats, weights: Floats) -> Floats:
    """The AUC under each row of `weights`, which has shape (draws, rows)."""
    labels = as_flags(labels)
    if np.isnan(scores).any():  # it would be sorted as the highest
        return np.full(len(weights), np.nan)
    negatives = np.flatnonzero(~labels)
    negatives = negatives[np.argsort(scores[negatives], kind="stable")]
    up_to = np.pad(np.cumsum(weights[:, negatives], axis=1), ((0, 0), (1, 0)))
    below = np.searchsorted(scores[negatives], scores[labels], "left")
    not_above = np.searchsorted(scores[negatives], scores[labels], "right")
    wins = np.sum(weights[:, labels] * (up_to[:, below] + up_to[:, not_above]), axis=1) / 2
    pairs = weights[:, labels].sum(axis=1) * up_to[:, -1]
    areas: Floats = np.divide(wins, pairs, out=np.full(len(weights), np.nan), where=pairs > 0)
    return areas


def as_flags(labels: Bools) -> Bools:
    """Whole numbers would silently be taken as row numbers."""
    flags = np.asarray(labels, bool)
    if flags is not labels and not np.array_equal(flags, labels):
        raise ValueError("labels must be False and True, or 0 and 1")
    return flags

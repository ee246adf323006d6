"""The area under the ROC curve."""

from typing import NamedTuple

import numpy as np

from glandwise.arrays import Bools, Floats, Ints


class Wins(NamedTuple):
    """What `count_wins` found. The pairs of groups run (1, 0), (2, 0), (2, 1), (3, 0) and so on."""

    wins: Floats
    """Mann and Whitney's U of the later group, of shape (columns, pairs of groups, draws)."""
    contests: Floats
    """The pairs of rows that were compared, in the same shape."""
    ties: Floats
    """For each column, the sum of t^3 - t over its runs of t equal values, without weights."""

    @property
    def aucs(self) -> Floats:
        """NaN where a group has no row."""
        return self.wins / np.where(self.contests > 0, self.contests, np.nan)


def count_wins(
    matrix: Floats, groups: Ints | Bools, weights: Floats | Bools | None = None, count: int = 2
) -> Wins:
    """Count how often a row of one group outscores a row of another, in each column.

    A tie counts half, and a missing value is left out. The result has `wins` (Mann and Whitney's U
    of the later group), `contests` and `aucs`, each of shape (columns, pairs of groups, draws). The
    pairs run (1, 0), (2, 0), (2, 1) and so on.

    Args:
        matrix: Scores, of shape (rows, columns).
        groups: The group of each row, from 0.
        weights: Of shape (draws, rows), such as one draw for each test fold. By default there is
            one draw, in which every row counts once.
        count: How many groups there are.
    """
    from glandwise.evaluation.roc_area_kernels import walk_columns

    columns, numbers = np.array(matrix.T, np.float64, order="C"), np.array(groups, np.int64)
    by_row = np.ones((len(matrix), 1)) if weights is None else np.array(weights.T, float, order="C")
    if not len(matrix) == len(numbers) == len(by_row):  # the kernel does not check its indices
        raise ValueError("scores, labels and weights must have the same number of rows")
    if ((numbers < 0) | (numbers >= count)).any():
        raise ValueError(f"groups must be numbered from 0 to {count - 1}")
    twice, sizes, ties = walk_columns(columns, np.argsort(columns), numbers, int(count), by_row)
    later, earlier = np.nonzero(np.tri(count, k=-1, dtype=bool))
    return Wins(twice / 2, sizes[:, later] * sizes[:, earlier], ties)


def auc(labels: Bools, scores: Floats) -> float:
    """The area under the ROC curve: the chance that a positive outscores a negative.

    `labels` flags the positive rows, and `scores` has a number for each row. A tie counts half. The
    result is NaN with one class, or if a score is missing.

    >>> auc(np.array([False, False, True, True]), np.array([0.1, 0.6, 0.4, 0.9]))
    0.75
    """
    return float(weighted_auc(labels, scores, np.ones((1, len(labels))))[0])


def weighted_auc(labels: Bools, scores: Floats, weights: Floats) -> Floats:
    """The AUC under each row of `weights`, which has shape (draws, rows)."""
    labels = as_flags(labels)
    if np.isnan(scores).any():
        return np.full(len(weights), np.nan)
    areas: Floats = count_wins(np.asarray(scores)[:, None], labels, weights).aucs[0, 0]
    return areas


def as_flags(labels: Bools) -> Bools:
    """Whole numbers would silently be taken as row numbers."""
    flags = np.asarray(labels, bool)
    if flags is not labels and not np.array_equal(flags, labels):
        raise ValueError("labels must be False and True, or 0 and 1")
    return flags

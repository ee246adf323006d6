"""The AUC of a feature in many test folds at once: one walk up its sorted values serves all."""

import numpy as np

from glandwise import Bools, Floats, Ints, kernel


@kernel
def fold_aucs(columns: Floats, order: Ints, labels: Bools, tested: Bools) -> Floats:
    """Of shape (features, folds), and NaN where a fold lacks a class.

    `order` sorts each row of `columns`, with NaN last. `tested` has the shape (rows, folds).
    """
    folds = tested.shape[1]
    aucs = np.empty((len(columns), folds))
    for feature in range(len(columns)):
        values, rows = columns[feature], order[feature]
        counts, twice_wins = np.zeros((2, folds), np.int64), np.zeros(folds, np.int64)
        start = 0
        while start < len(rows) and not np.isnan(values[rows[start]]):
            stop = start + 1
            while stop < len(rows) and values[rows[stop]] == values[rows[start]]:
                stop += 1
            # Negatives are counted before a run of ties and after it, so that a tie counts half.
            _add_wins(twice_wins, counts[0], rows[start:stop], labels, tested)
            for row in rows[start:stop]:
                count = counts[int(labels[row])]
                for fold in range(folds):
                    count[fold] += tested[row, fold]
            _add_wins(twice_wins, counts[0], rows[start:stop], labels, tested)
            start = stop
        for fold in range(folds):
            aucs[feature, fold] = twice_wins[fold] / (2 * counts[0, fold] * counts[1, fold])
    return aucs


@kernel
def _add_wins(wins: Ints, negatives: Ints, rows: Ints, labels: Bools, tested: Bools) -> None:
    for row in rows:
        if labels[row]:
            for fold in range(len(wins)):
                wins[fold] += tested[row, fold] * negatives[fold]

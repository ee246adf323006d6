"""The loops of forward selection. Residuals have the shape (classes, features, test rows)."""

import numpy as np

from glandwise import Floats, Ints
from glandwise.compiled import kernel


@kernel
def moments(values: Floats, rows: Ints) -> tuple[Floats, Floats]:
    """Each feature's mean and variance over some rows, in two passes and without a copy."""
    means, squares = np.zeros(values.shape[1]), np.zeros(values.shape[1])
    for row in rows:
        means += values[row]
    means /= len(rows)
    for row in rows:
        line = values[row]
        for feature in range(len(line)):
            squares[feature] += (line[feature] - means[feature]) ** 2
    return means, squares / len(rows)


@kernel
def standardised(by_feature: Floats, rows: Ints, means: Floats, scales: Floats) -> Floats:
    """The residuals of some rows from each class's means."""
    residuals = np.empty((2, len(by_feature), len(rows)))
    for feature in range(len(by_feature)):
        line, scale = by_feature[feature], scales[feature]
        for label in range(2):
            mean, out = means[label, feature], residuals[label, feature]
            for place in range(len(rows)):
                out[place] = (line[rows[place]] - mean) * scale
    return residuals


@kernel
def candidate_scores(scores: Floats, residuals: Floats, variances: Floats) -> Floats:
    """Twice the log odds, less a constant, with each feature added. Shape (features, rows)."""
    candidates = np.empty((residuals.shape[1], len(scores)))
    for feature in range(len(candidates)):
        negative, positive = residuals[0, feature], residuals[1, feature]
        a, b = 1 / variances[0, feature], 1 / variances[1, feature]
        for row in range(len(scores)):
            gain = a * negative[row] * negative[row] - b * positive[row] * positive[row]
            candidates[feature, row] = scores[row] + gain
    return candidates


@kernel
def regress_out(residuals: Floats, loading: Floats, whitened: Floats) -> None:
    for label in range(2):
        for feature in range(residuals.shape[1]):
            slope = loading[label, feature]
            for row in range(residuals.shape[2]):
                residuals[label, feature, row] -= slope * whitened[label, row]


@kernel
def sorted_aucs(scores: Floats, negatives: int) -> Floats:
    """The AUC of each row of `scores`: the sorted negatives, and then the sorted positives."""
    aucs, rows = np.empty(len(scores)), scores.shape[1]
    for feature in range(len(scores)):
        line = scores[feature]
        below, reached, twice_wins = 0, 0, 0
        for positive in range(negatives, rows):
            while below < negatives and line[below] < line[positive]:
                below += 1
            reached = max(reached, below)
            while reached < negatives and line[reached] == line[positive]:
                reached += 1
            twice_wins += below + reached
        aucs[feature] = twice_wins / (2 * negatives * (rows - negatives))
    return aucs

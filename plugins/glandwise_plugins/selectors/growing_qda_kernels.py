"""The loops of forward selection. Residuals have the shape (classes, features, test rows)."""

import numpy as np

from glandwise import Floats, kernel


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

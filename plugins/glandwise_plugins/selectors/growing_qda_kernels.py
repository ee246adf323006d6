"""The loops of forward selection."""

import numpy as np

from glandwise import Bools, Floats, Ints
from glandwise.compiled import kernel

MAGNITUDE = 2**63 - 1  # all bits of a float but its sign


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
def find_residuals(
    line: Floats,
    rows: Ints,
    mean: Floats,
    scale: float,
    slopes: Floats,
    picked: Floats,
    out: Floats,
) -> None:
    """One feature's standardised residuals in some rows, into `out` of shape (classes, rows).

    `picked` has the whitened residuals of the picked features, of shape (picked, classes, rows).
    """
    negative, positive, negative_mean, positive_mean = out[0], out[1], mean[0], mean[1]
    for place in range(len(rows)):
        value = line[np.uint64(rows[place])]  # unsigned, so that it needs no check for wrapping
        negative[place] = (value - negative_mean) * scale
        positive[place] = (value - positive_mean) * scale
    for step in range(len(picked)):
        for label in range(2):
            slope, own, residuals = slopes[step, label], picked[step, label], out[label]
            for place in range(len(rows)):
                residuals[place] -= slope * own[place]


@kernel
def candidate_keys(
    by_feature: Floats,
    features: Ints,
    rows: Ints,
    labels: Bools,
    model: tuple[Floats, Floats, Floats, Floats],
    picked: Floats,
) -> Ints:
    """Integers that sort as the log odds do with each feature added. Shape (features, rows).

    A row's label takes the place of the last binary digit, so one sort ranks both classes.
    """
    means, scales, variances, slopes = model
    keys, residuals = np.empty((len(features), len(rows)), np.int64), np.empty((2, len(rows)))
    before, scores = np.zeros(len(rows)), np.empty(len(rows))
    negative, positive, bits = residuals[0], residuals[1], scores.view(np.int64)
    for step, row in np.ndindex(len(picked), len(rows)):
        before[row] += picked[step, 0, row] ** 2 - picked[step, 1, row] ** 2
    for place, feature in enumerate(features):
        mean, own, out = means[:, feature], slopes[:, :, feature], keys[place]
        find_residuals(by_feature[feature], rows, mean, scales[feature], own, picked, residuals)
        a, b = 1 / variances[0, feature], 1 / variances[1, feature]
        for row in range(len(rows)):
            gain = a * negative[row] * negative[row] - b * positive[row] * positive[row]
            scores[row] = before[row] + gain
        for row in range(len(rows)):
            out[row] = (bits[row] ^ (bits[row] >> 63 & MAGNITUDE)) & ~1 | labels[row]
    return keys


@kernel
def count_wins(keys: Ints, positives: int) -> Floats:
    """In each row of sorted keys, the pairs whose positive scores higher. A tie counts half."""
    wins = np.empty(len(keys))
    for feature in range(len(keys)):
        line, ranks, ties = keys[feature], 0, 0
        for place in range(len(line) - 1):
            ranks += (place + 1) * (line[place + 1] & 1)
            ties += line[place] ^ line[place + 1] == 1
        wins[feature] = ranks - positives * (positives - 1) // 2
        if ties:
            wins[feature] -= _count_tied_pairs(line) / 2
    return wins


@kernel
def _count_tied_pairs(line: Ints) -> int:
    """Within a run of equal scores, the negatives come first."""
    pairs = negatives = 0
    for place in range(len(line)):
        negatives *= line[place] >> 1 == line[place - 1] >> 1
        pairs += negatives * (line[place] & 1)
        negatives += ~line[place] & 1
    return pairs

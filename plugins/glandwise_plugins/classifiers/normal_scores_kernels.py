"""The loop of normal scores."""

import numpy as np

from glandwise import Floats
from glandwise.compiled import kernel

TAIL = 2.0


@kernel
def interpolate(matrix: Floats, knots: Floats, scores: Floats) -> Floats:
    """`np.interp` of each column of `matrix`, in its own row of `knots` and of `scores`.

    Beyond the knots a score goes on by up to `TAIL`, and by half of that at half their range.
    """
    found, count = np.empty(matrix.shape), knots.shape[1]
    for row in range(matrix.shape[0]):
        for feature in range(matrix.shape[1]):
            value, passed = matrix[row, feature], 0
            for knot in range(count):  # with so few, counting is quicker than a search's branches
                passed += knots[feature, knot] <= value
            low, high = max(passed - 1, 0), min(passed, count - 1)
            found[row, feature] = scores[feature, low]
            if low < high:
                share = (value - knots[feature, low]) / (knots[feature, high] - knots[feature, low])
                found[row, feature] += share * (scores[feature, high] - scores[feature, low])
            elif knots[feature, 0] < knots[feature, count - 1]:
                reach = (knots[feature, count - 1] - knots[feature, 0]) / 2
                beyond = value - knots[feature, low]
                found[row, feature] += TAIL * (beyond / (reach + abs(beyond)))
    return found

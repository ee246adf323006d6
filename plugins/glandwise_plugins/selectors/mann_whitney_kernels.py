"""The loop of the Mann-Whitney U."""

import numpy as np

from glandwise import Bools, Floats, Ints, kernel


@kernel
def rank_sums(by_feature: Floats, orders: Ints, counts: Ints, labels: Bools) -> Floats:
    """Of each feature's centred midranks: the positives' sum, and the sum of all squares.

    `orders` sorts each feature, and only its first `counts` rows have a value.
    """
    sums = np.zeros((2, len(by_feature)))
    for feature in range(len(by_feature)):
        line, order, count = by_feature[feature], orders[feature], counts[feature]
        start = 0
        while start < count:
            end, positives = start, 0
            while end < count and line[order[end]] == line[order[start]]:
                positives += labels[order[end]]
                end += 1
            centred = (start + end - count) / 2
            sums[0, feature] += positives * centred
            sums[1, feature] += (end - start) * centred**2
            start = end
    return sums

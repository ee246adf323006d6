"""The rank-sum statistic of two sorted samples, in one walk up both."""

import numpy as np

from glandwise import Floats, Ints
from glandwise.compiled import kernel


@kernel
def beyond_chance(values: Floats, starts: Ints, pairs: Ints) -> Floats:
    """Of shape (features, pairs).

    Site s is `values[feature, starts[s] : starts[s + 1]]`, sorted with NaN last.
    """
    squares = np.empty((len(values), len(pairs)))
    for feature in range(len(values)):
        row, stops = values[feature], starts[1:].copy()
        for site in range(len(stops)):
            while stops[site] > starts[site] and np.isnan(row[stops[site] - 1]):
                stops[site] -= 1
        for pair in range(len(pairs)):
            a, b = pairs[pair, 0], pairs[pair, 1]
            squares[feature, pair] = _square(row[starts[a] : stops[a]], row[starts[b] : stops[b]])
    return squares


@kernel
def _square(first: Floats, second: Floats) -> float:
    i, j, twice_wins, ties = 0, 0, 0.0, 0.0
    while i < len(first) or j < len(second):
        level = min(
            first[i] if i < len(first) else np.inf, second[j] if j < len(second) else np.inf
        )
        i_below, j_below = i, j
        while i < len(first) and first[i] == level:
            i += 1
        while j < len(second) and second[j] == level:
            j += 1
        tied = float(i - i_below + j - j_below)
        twice_wins += (i - i_below) * (j_below + j)
        ties += tied * tied * tied - tied
    m, n = float(i), float(j)
    # The mean of the square over all ways to deal these values out to the two sites.
    chance = (m + n + 1 - ties / ((m + n) * (m + n - 1))) / (3 * m * n)
    return (twice_wins / (m * n) - 1) ** 2 - chance

"""The rank-sum test on many draws at once: rows are sorted once, and each step serves all draws."""

import numpy as np
from numpy.typing import NDArray

from glandwise import Bools, Floats, Ints
from glandwise.compiled import kernel

Counts = NDArray[np.int32]

EXACT_UP_TO = 8  # rows in the smaller sample
UNKNOWN = -2


@kernel
def count_rejections(
    values: Floats,
    order: Ints,
    starts: Ints,
    drawn: Bools,
    pairs: Ints,
    alpha: float,
    z: float,
    limits: Ints,
) -> Ints:
    """The draws that rejected and those that could have, of shape (2, features, pairs).

    Sample s is `values[feature, starts[s] : starts[s + 1]]`, sorted with NaN last. `order` gives
    each value's row in `drawn`, of shape (rows, draws). `limits` remembers `exact_limit`.
    """
    samples, draws = len(starts) - 1, drawn.shape[1]
    counts = np.zeros((2, len(values), len(pairs)), np.int64)
    # A sample's levels are its distinct values, and then infinity, below which lie all its rows.
    levels = np.zeros(len(drawn) + samples)
    below = np.zeros((len(levels), draws), np.int32)
    first, last = np.zeros(samples, np.int64), np.zeros(samples, np.int64)
    own_ties = np.zeros((samples, draws))
    wins, ties = np.zeros(draws, np.int64), np.zeros(draws)
    for feature in range(len(values)):
        for s in range(samples):
            start, stop = starts[s], starts[s + 1]
            first[s] = start + s
            last[s] = first[s] + _tally(
                values[feature, start:stop],
                order[feature, start:stop],
                drawn,
                levels[first[s] :],
                below[first[s] :],
                own_ties[s],
            )
        for pair in range(len(pairs)):
            a, b = pairs[pair, 0], pairs[pair, 1]
            if last[a] - first[a] > last[b] - first[b]:
                a, b = b, a  # the test is symmetric, and its cost is the levels of a
            for draw in range(draws):
                wins[draw], ties[draw] = 0, own_ties[a, draw] + own_ties[b, draw]
            _compare(levels, below, first[a], last[a], first[b], wins, ties)
            rejected, tested = _decide(wins, ties, below[last[a]], below[last[b]], alpha, z, limits)
            counts[0, feature, pair], counts[1, feature, pair] = rejected, tested
    return counts


@kernel
def _tally(
    values: Floats, order: Ints, drawn: Bools, levels: Floats, below: Counts, ties: Floats
) -> int:
    """Fill in one sample's levels, the drawn rows below each, and the sum of t^3 - t over ties."""
    for draw in range(len(ties)):
        ties[draw] = 0.0
    level, place = 0, 0
    while place < len(values) and not np.isnan(values[place]):
        levels[level], start = values[place], place
        lower, upper, taken = below[level], below[level + 1], drawn[order[place]]
        for draw in range(len(ties)):
            upper[draw] = lower[draw] + taken[draw]
        place += 1
        while place < len(values) and values[place] == values[start]:
            taken = drawn[order[place]]
            for draw in range(len(ties)):
                upper[draw] += taken[draw]
            place += 1
        if place - start > 1:
            for draw in range(len(ties)):
                tied = np.float64(np.int32(upper[draw] - lower[draw]))
                ties[draw] += tied * tied * tied - tied
        level += 1
    levels[level] = np.inf
    return level


@kernel
def _compare(
    levels: Floats, below: Counts, first: int, last: int, other: int, wins: Ints, ties: Floats
) -> None:
    """Add twice the U of levels `first` to `last` against those from `other`, and shared ties."""
    for level in range(first, last):
        while levels[other] < levels[level]:
            other += 1
        lower, upper, beaten = below[level], below[level + 1], below[other]
        if levels[other] > levels[level]:
            for draw in range(len(wins)):
                wins[draw] += np.int32(upper[draw] - lower[draw]) * np.int32(2 * beaten[draw])
        else:
            reached = below[other + 1]
            for draw in range(len(wins)):
                own = np.int32(upper[draw] - lower[draw])
                wins[draw] += own * np.int32(beaten[draw] + reached[draw])
                a, b = np.float64(own), np.float64(np.int32(reached[draw] - beaten[draw]))
                ties[draw] += 3 * a * b * (a + b)


@kernel
def _decide(
    wins: Ints, ties: Floats, ms: Counts, ns: Counts, alpha: float, z: float, limits: Ints
) -> tuple[int, int]:
    """How many draws of m and n rows reject, and how many are large enough that they could."""
    rejected, tested = 0, 0
    for draw in range(len(wins)):
        m, n = np.float64(ms[draw]), np.float64(ns[draw])
        usable = (min(ms[draw], ns[draw]) > EXACT_UP_TO) & normal_rejects(0.0, m, n, 0.0, z)
        rejected += usable & normal_rejects(wins[draw] / 2, m, n, ties[draw], z)
        tested += usable
    if tested == len(wins):  # nearly always, and the loop above has no branches
        return rejected, tested
    for draw in range(len(wins)):
        few, many = int(min(ms[draw], ns[draw])), int(max(ms[draw], ns[draw]))
        if few > EXACT_UP_TO:
            continue
        if limits[few, many] == UNKNOWN:
            limits[few, many] = exact_limit(few, many, alpha)
        if limits[few, many] < 0:
            continue
        u = min(wins[draw], 2 * few * many - wins[draw]) / 2
        tested += 1
        if ties[draw] == 0:
            rejected += u <= limits[few, many]
        else:
            rejected += normal_rejects(u, float(few), float(many), ties[draw], z)
    return rejected, tested


@kernel
def normal_rejects(u: float, m: float, n: float, ties: float, z: float) -> bool:
    """Whether U, corrected for continuity and ties, lies more than z sd from its mean."""
    excess, rows = abs(u - m * n / 2) - 0.5, m + n
    orders = rows * (rows - 1)  # multiplied out, as dividing is slow
    return (excess > 0) & (12 * orders * excess**2 > z * z * m * n * ((rows + 1) * orders - ties))


@kernel
def exact_limit(m: int, n: int, alpha: float) -> int:
    """The largest U whose exact two-sided p is below alpha, or -1."""
    # The orders that give each U are counted by the product of (1 - q^(n + i)) / (1 - q^i).
    ways, total = np.zeros(m * n // 2 + 1), 1.0
    ways[0] = 1.0
    for i in range(1, m + 1):
        for u in range(len(ways) - 1, n + i - 1, -1):
            ways[u] -= ways[u - n - i]
        for u in range(i, len(ways)):
            ways[u] += ways[u - i]
        total = total * (n + i) / i
    tail = 0.0
    for u in range(len(ways)):
        tail += ways[u]
        if 2 * tail / total >= alpha:
            return u - 1
    return len(ways) - 1

"""Co-occurrence statistics of 3 x 3 windows, without a matrix.

A window has 20 pairs. If a pair shares its value with c of the n pairs, the entropy of that
value is ln n - mean(ln c), so comparing the pairs with each other is enough. Each innermost loop
runs over a batch of windows, which lets the processor take many in one instruction.
"""

import math
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from glandwise import Floats
from glandwise.compiled import kernel
from glandwise_plugins.features.cooccurrence_kernels import statistics

Shorts = NDArray[np.int16]

BATCH = 256
PLACES, CENTRE = 9, 4
ADJACENT = np.array(
    [
        (a, b)
        for a, b in combinations(range(PLACES), 2)
        if abs(a // 3 - b // 3) <= 1 and abs(a % 3 - b % 3) <= 1
    ]
)
PAIRS = len(ADJACENT)
GAP, TOTAL, CELL = 1, 1 << 5, 1 << 10
LOG = np.log(np.maximum(np.arange(2 * PAIRS + 1), 1))


@kernel
def window_moments(grey: Shorts, width: int) -> tuple[Floats, Floats]:
    """For a flat image that is -1 outside the region: each statistic's first value, and the count,
    sum and sum of squares of its differences from that value, of shape (3, 13, BATCH)."""
    origin, moments = np.full(13, np.nan), np.zeros((3, 13, BATCH))
    windows = np.empty((PLACES, BATCH), np.int16)
    filled = 0
    for corner in range(len(grey) - 2 * width - 2):
        if grey[corner + width + 1] < 0:
            continue
        for place in range(PLACES):
            windows[place, filled] = grey[np.uint64(corner + place // 3 * width + place % 3)]
        filled += 1
        if filled == BATCH:
            _accumulate(window_statistics(windows), origin, moments)
            filled = 0
    windows[:, filled:] = -1
    _accumulate(window_statistics(windows), origin, moments)
    return origin, moments


@kernel
def window_statistics(windows: Shorts) -> Floats:
    """Of shape (13, windows), from grey levels of shape (9, windows)."""
    gaps, totals, degrees = _pairs(windows)
    sums, closeness = _power_sums(gaps, totals)
    products, same_cells = _repeats(gaps, totals)
    level_logs = _level_logs(windows, degrees)
    table = np.empty((13, windows.shape[1]))
    for x in range(windows.shape[1]):
        n = sums[0, x]
        pairs = float(n) if n and windows[CENTRE, x] >= 0 else np.nan
        values = statistics(
            pairs,
            (float(sums[1, x]), float(sums[2, x])),
            (float(sums[3, x]), float(sums[4, x])),
            closeness[x],
            (
                LOG[n] - math.log(products[0, x]) / pairs,
                LOG[n] - math.log(products[1, x]) / pairs,
                LOG[2 * n] - math.log(products[2, x]) / pairs,
                LOG[2 * n] - level_logs[x] / (2 * pairs),
            ),
            same_cells[x] / (2 * pairs * pairs),
        )
        for row in range(13):
            table[row, x] = values[row]
    return table


@kernel
def _pairs(windows: Shorts) -> tuple[Shorts, Shorts, Shorts]:
    """|i - j| and i + j of each pair, and how many pairs each pixel is in."""
    size = windows.shape[1]
    gaps, totals = np.empty((PAIRS, size), np.int16), np.empty((PAIRS, size), np.int16)
    degrees = np.zeros((PLACES, size), np.int16)
    for pair in range(PAIRS):
        a, b = ADJACENT[pair, 0], ADJACENT[pair, 1]
        missing = np.int16(-1 - pair)  # equal to no other pair
        for x in range(size):
            i, j = windows[a, x], windows[b, x]
            present = min(i, j) >= 0
            gaps[pair, x] = np.int16(max(i, j) - min(i, j)) if present else missing
            totals[pair, x] = np.int16(i + j) if present else missing
        for place in (a, b):
            for x in range(size):
                degrees[place, x] += gaps[pair, x] >= 0
    return gaps, totals, degrees


@kernel
def _power_sums(gaps: Shorts, totals: Shorts) -> tuple[NDArray[np.int32], Floats]:
    """The sums of 1, gap, gap^2, total and total^2, and of 1 / (1 + gap^2)."""
    size = gaps.shape[1]
    sums, closeness = np.zeros((5, size), np.int32), np.zeros(size)
    for pair in range(PAIRS):
        for x in range(size):
            gap, total = max(gaps[pair, x], np.int16(0)), max(totals[pair, x], np.int16(0))
            sums[0, x] += gaps[pair, x] >= 0
            sums[1, x] += gap
            sums[2, x] += gap * gap
            sums[3, x] += total
            sums[4, x] += total * total
        for x in range(size):
            difference = np.float64(gaps[pair, x])
            closeness[x] += (1.0 if difference >= 0 else 0.0) / (1 + difference * difference)
    return sums, closeness


@kernel
def _repeats(gaps: Shorts, totals: Shorts) -> tuple[Floats, Shorts]:
    """Over the pairs: the products of how many share their gap, their total and their cell of the
    matrix, and the sum of the last."""
    size = gaps.shape[1]
    # The three counts are at most 20, so they share one number, five bits each.
    counts = np.full((PAIRS, size), GAP + TOTAL + CELL, np.int16)
    for pair in range(PAIRS):
        for other in range(pair):
            for x in range(size):
                gap, total = gaps[pair, x] == gaps[other, x], totals[pair, x] == totals[other, x]
                shared = GAP * gap + TOTAL * total + CELL * (gap & total)
                counts[pair, x] += shared
                counts[other, x] += shared
    products, same_cells = np.ones((3, size)), np.zeros(size, np.int16)
    for pair in range(PAIRS):
        for x in range(size):
            # Both orders of a pair of equal levels fall in one cell.
            cell = np.int16((counts[pair, x] >> 10) * (2 if gaps[pair, x] == 0 else 1))
            same_cells[x] += cell * (gaps[pair, x] >= 0)
            products[0, x] *= np.int16(counts[pair, x] & 31)
            products[1, x] *= np.int16(counts[pair, x] >> 5 & 31)
            products[2, x] *= cell
    return products, same_cells


@kernel
def _level_logs(windows: Shorts, degrees: Shorts) -> Floats:
    """Over the ordered pairs: the sum of the logarithm of how many start at the same level."""
    size = windows.shape[1]
    logs, counts = np.zeros(size), np.empty(size, np.uint16)
    for place in range(PLACES):
        for x in range(size):
            count = np.int16(0)
            for other in range(PLACES):
                same = windows[other, x] == windows[place, x]
                count = np.int16(count + degrees[other, x] * same)
            counts[x] = count
        for x in range(size):
            logs[x] += degrees[place, x] * LOG[counts[x]]
    return logs


@kernel
def _accumulate(table: Floats, origin: Floats, moments: Floats) -> None:
    for row in range(len(table)):
        for x in range(table.shape[1]):
            if not math.isnan(origin[row]):
                break
            origin[row] = table[row, x]
        start = origin[row]
        for x in range(table.shape[1]):
            defined = not math.isnan(table[row, x])
            difference = table[row, x] - start if defined else 0.0
            moments[0, row, x] += defined
            moments[1, row, x] += difference
            moments[2, row, x] += difference * difference

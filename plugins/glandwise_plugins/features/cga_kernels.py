"""Co-occurrence of all pairs within groups."""

import math

import numpy as np

from glandwise import Floats, Ints
from glandwise.compiled import kernel
from glandwise_plugins.features.cooccurrence_kernels import statistics


@kernel
def component_statistics(bins: Ints, sizes: Ints) -> Floats:
    """Of shape (13, components), from each component's sorted bins in turn. NaN without a pair."""
    table = np.full((13, len(sizes)), np.nan)
    start = 0
    for component, size in enumerate(sizes):
        if size > 1:
            for row, value in enumerate(_all_pairs(bins[start : start + size])):
                table[row, component] = value
        start += size
    return table


@kernel
def _all_pairs(bins: Ints) -> tuple[float, ...]:
    counts = np.zeros(bins[-1] + 1)
    for level in bins:
        counts[level] += 1
    pairs = len(bins) * (len(bins) - 1.0)
    by_gap, by_total = np.zeros(len(counts)), np.zeros(2 * len(counts))
    closeness = joint = energy = marginal = 0.0
    for i in range(len(counts)):
        if counts[i]:
            marginal += _entropy_term(counts[i] / len(bins))
            for j in range(len(counts)):
                cell = counts[i] * (counts[j] - (i == j))
                by_gap[abs(i - j)] += cell
                by_total[i + j] += cell
                closeness += cell / (1 + (i - j) * (i - j))
                joint += _entropy_term(cell / pairs)
                energy += cell / pairs * (cell / pairs)
    gaps, gap_entropy = _sums_and_entropy(by_gap, pairs)
    totals, total_entropy = _sums_and_entropy(by_total, pairs)
    entropies = gap_entropy, total_entropy, joint, marginal
    return statistics(pairs, gaps, totals, closeness, entropies, energy)


@kernel
def _sums_and_entropy(histogram: Floats, pairs: float) -> tuple[tuple[float, float], float]:
    first = second = entropy = 0.0
    for value, count in enumerate(histogram):
        first += count * value
        second += count * (value * value)
        entropy += _entropy_term(count / pairs)
    return (first, second), entropy


@kernel
def _entropy_term(share: float) -> float:
    return -share * math.log(share) if share > 0 else 0.0

"""The 13 statistics of a symmetric co-occurrence matrix, from sums over its pairs (i, j)."""

import math

from glandwise.compiled import kernel

ENTROPY_NOISE = 1e-13  # what is left when logarithms cancel


@kernel
def statistics(
    pairs: float,
    gaps: tuple[float, float],
    totals: tuple[float, float],
    closeness: float,
    entropies: tuple[float, float, float, float],
    energy: float,
) -> tuple[float, ...]:
    """`gaps` holds the sums of |i - j| and of its square, and `totals` the same of i + j.

    `closeness` is the sum of 1 / (1 + (i - j)^2). The entropies are those of |i - j|, of i + j,
    of (i, j) and of i.
    """
    # Whole numbers until the last step, so that what should be 0 is 0.
    gap_scatter = pairs * gaps[1] - gaps[0] * gaps[0]
    total_scatter = pairs * totals[1] - totals[0] * totals[0]
    joint, marginal = _exact(entropies[2]), _exact(entropies[3])
    information = _exact(2 * marginal - joint)
    return (
        gaps[1] / pairs,
        closeness / pairs,
        gaps[0] / pairs,
        gap_scatter / (pairs * pairs),
        _exact(entropies[0]),
        totals[0] / (2 * pairs),
        total_scatter / (4 * pairs * pairs),
        _exact(entropies[1]),
        joint,
        energy,
        (total_scatter - pairs * gaps[1]) / (total_scatter + pairs * gaps[1]),
        -information / marginal,
        math.sqrt(1 - math.exp(-2 * information)),
    )


@kernel
def _exact(entropy: float) -> float:
    return 0.0 if entropy < ENTROPY_NOISE else entropy

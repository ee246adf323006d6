"""Features as normal scores, so that no unit, skew or wild value sways a linear model."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from glandwise import Floats

KNOTS = 25


@dataclass
class NormalScores:
    """Maps a value to the normal quantile of its rank among the training rows.

    Some training values of each feature are kept as knots, and other values are interpolated.
    Ties share their middle rank, so a constant scores 0. Beyond the last knot the score rises ever
    more slowly to a limit, so the rows of a site that lies out there keep their order.
    """

    knots: Floats
    """Rising values, of shape (features, knots)."""
    scores: Floats
    """Of each knot."""

    @classmethod
    def fit(cls, matrix: Floats) -> Self:
        """Learn the knots from training rows, of shape (rows, features)."""
        rows, columns = len(matrix), np.array(matrix.T, np.float64, order="C")
        columns.sort()
        places = np.arange(rows)
        if rows > KNOTS:  # evenly spaced in score, and so closer in rank towards the tails
            shares = ndtr(np.linspace(1, -1, KNOTS) * ndtri(1 / (rows + 1)))
            places = np.unique(np.rint(shares * (rows + 1)).astype(np.int64)) - 1
        knots, ranks = columns[:, places], np.tile(places + 1.0, (len(columns), 1))
        for tied in np.flatnonzero((columns[:, 1:] == columns[:, :-1]).any(axis=1)):
            column, own = columns[tied], knots[tied]
            ranks[tied] = (column.searchsorted(own) + column.searchsorted(own, "right") + 1) / 2
        return cls(np.ascontiguousarray(knots), ndtri(ranks / (rows + 1)))

    def transform(self, matrix: Floats) -> Floats:
        """The scores of any rows without missing values, in the shape of `matrix`."""
        from glandwise_plugins.classifiers.normal_scores_kernels import interpolate

        if self.knots.shape != self.scores.shape or not self.knots.size:
            raise ValueError("the knots are damaged")  # the kernel does not check its indices
        if matrix.shape[1:] != self.knots.shape[:1]:
            raise ValueError(f"expected rows of {len(self.knots)} features, not {matrix.shape}")
        return interpolate(np.ascontiguousarray(matrix, np.float64), self.knots, self.scores)

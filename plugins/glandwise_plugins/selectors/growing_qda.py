"""A QDA that takes one feature at a time, and tries all candidates for the next at once.

A Gaussian's density is the product of each feature's density given those before it. So a candidate
changes the score only through its residual given the picked features, and nothing is refitted.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from glandwise import Bools, Floats
from glandwise_plugins.selectors.scaling import unit_scaled

ROUNDING = 1e-12  # an sd below this share of a feature's size is noise
SMALLEST_SD = 1e-100  # keeps a test row's squared distance finite


@dataclass(frozen=True)
class Columns:
    """Features near 0, where sums lose no digits. Standardising undoes this, so nothing leaks."""

    values: Floats
    """Of shape (rows, features)."""
    by_feature: Floats
    """The same, transposed in memory."""
    offsets: Floats

    @classmethod
    def of(cls, matrix: Floats) -> Self:
        scaled = unit_scaled(matrix)
        offsets = np.median(scaled, axis=0)
        values = np.ascontiguousarray(scaled - offsets)
        return cls(values, np.ascontiguousarray(values.T), offsets)


class GrowingQda:
    """QDA in one fold, on features that are standardised on its training rows."""

    def __init__(self, columns: Columns, labels: Bools, test: Bools, regularization: float) -> None:
        from glandwise_plugins.selectors.growing_qda_kernels import moments, standardised

        self._values, self._regularization = columns.values, regularization
        self._members = np.array([~labels & ~test, labels & ~test])
        by_class = [moments(columns.values, np.flatnonzero(rows)) for rows in self._members]
        self._means, variances = map(np.array, zip(*by_class, strict=True))
        self._scales = self._inverse_sd(variances, columns.offsets)

        # The first axis is the class. Residuals and variances are given the picked features.
        negatives, positives = np.flatnonzero(test & ~labels), np.flatnonzero(test & labels)
        tested = np.concatenate([negatives, positives])
        self._residuals = standardised(columns.by_feature, tested, self._means, self._scales)
        self._variances = (1 - regularization) * variances * self._scales**2 + regularization
        self._loadings: list[Floats] = []  # columns of each class's Cholesky factor
        self._scores, self._negatives = np.zeros(len(tested)), len(negatives)

    def candidate_aucs(self) -> Floats:
        """The test AUC with each feature added to those picked."""
        from glandwise_plugins.selectors.growing_qda_kernels import candidate_scores, sorted_aucs

        scores = candidate_scores(self._scores, self._residuals, self._variances)
        scores[:, : self._negatives].sort()
        scores[:, self._negatives :].sort()
        return sorted_aucs(scores, self._negatives)

    def add(self, feature: int) -> None:
        from glandwise_plugins.selectors.growing_qda_kernels import regress_out

        sd = np.sqrt(self._variances[:, [feature]])
        explained = sum(earlier[:, [feature]] * earlier for earlier in self._loadings)
        loading = (self._covariances(feature) - explained) / sd
        whitened = self._residuals[:, feature] / sd
        self._scores += whitened[0] ** 2 - whitened[1] ** 2
        regress_out(self._residuals, loading, whitened)
        self._variances = np.maximum(self._variances - loading**2, self._regularization)
        self._loadings.append(loading)

    def _covariances(self, feature: int) -> Floats:
        """Of one feature with all others, in each class."""
        centred = self._members * (self._values[:, feature] - self._means[:, [feature]])
        weights = centred * self._scales[feature] / self._members.sum(axis=1, keepdims=True)
        covariances: Floats = (1 - self._regularization) * (weights @ self._values) * self._scales
        return covariances

    def _inverse_sd(self, variances: Floats, offsets: Floats) -> Floats:
        """Over both classes' training rows. It is 0 for a constant, which then changes nothing."""
        shares = self._members.sum(axis=1) / self._members.sum()
        mean = shares @ self._means
        sd = np.sqrt(shares @ (variances + (self._means - mean) ** 2))
        varies = sd > ROUNDING * (np.abs(mean) + np.abs(offsets)) + SMALLEST_SD
        inverse: Floats = np.divide(1, sd, out=np.zeros_like(sd), where=varies)
        return inverse

"""A QDA that takes one feature at a time, and tries all candidates for the next at once.

A Gaussian's density is the product of each feature's density given those before it. So a candidate
changes the score only through its residual given the picked features, and nothing is refitted.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from glandwise import Bools, Floats, Ints
from glandwise_plugins.selectors.scaling import unit_scaled

ROUNDING = 1e-12  # an sd below this share of a feature's size is noise
BLOCK_BYTES = 600_000  # of features, which stay in the processor's cache for all folds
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
        from glandwise_plugins.selectors.growing_qda_kernels import moments

        self._by_feature, self._regularization = columns.by_feature, regularization
        self._members = np.array([~labels & ~test, labels & ~test])
        by_class = [moments(columns.values, np.flatnonzero(rows)) for rows in self._members]
        self._means, variances = map(np.array, zip(*by_class, strict=True))
        self._scales = self._inverse_sd(variances, columns.offsets)
        self._tested, self._labels = np.flatnonzero(test), labels[test]

        # Variances are given the picked features. Each of those has a column of each class's
        # Cholesky factor, and its whitened residuals in the test rows.
        self._variances = (1 - regularization) * variances * self._scales**2 + regularization
        self._loadings = np.empty((0, *variances.shape))
        self._whitened = np.empty((0, 2, len(self._tested)))

    def candidate_aucs(self, features: Ints) -> Floats:
        """The test AUC with each of these features added to those picked."""
        from glandwise_plugins.selectors.growing_qda_kernels import candidate_keys, count_wins

        model = self._means, self._scales, self._variances, self._loadings
        keys = candidate_keys(
            self._by_feature, features, self._tested, self._labels, model, self._whitened
        )
        keys.sort()
        positives = int(np.count_nonzero(self._labels))
        return count_wins(keys, positives) / (positives * (len(self._labels) - positives))

    def deviations(self, feature: int) -> Floats:
        """From each class's mean, of shape (classes, rows): 0 outside its training rows."""
        centred: Floats = self._by_feature[feature] - self._means[:, [feature]]
        return self._members * centred

    def add(self, feature: int, products: Floats) -> None:
        """`products` are those of its `deviations` with all features."""
        from glandwise_plugins.selectors.growing_qda_kernels import find_residuals

        line, scale, slopes = self._by_feature[feature], self._scales[feature], self._loadings
        residuals, mean = np.empty(self._whitened.shape[1:]), self._means[:, feature]
        own = slopes[:, :, feature]
        find_residuals(line, self._tested, mean, scale, own, self._whitened, residuals)
        covariances = products * scale * self._scales / self._members.sum(axis=1, keepdims=True)
        explained = np.sum(own[..., None] * slopes, axis=0)
        sd = np.sqrt(self._variances[:, [feature]])
        loading = ((1 - self._regularization) * covariances - explained) / sd
        self._variances = np.maximum(self._variances - loading**2, self._regularization)
        self._loadings = np.append(slopes, [loading], axis=0)
        self._whitened = np.append(self._whitened, [residuals / sd], axis=0)

    def _inverse_sd(self, variances: Floats, offsets: Floats) -> Floats:
        """Over both classes' training rows. It is 0 for a constant, which then changes nothing."""
        shares = self._members.sum(axis=1) / self._members.sum()
        mean = shares @ self._means
        sd = np.sqrt(shares @ (variances + (self._means - mean) ** 2))
        varies = sd > ROUNDING * (np.abs(mean) + np.abs(offsets)) + SMALLEST_SD
        inverse: Floats = np.divide(1, sd, out=np.zeros_like(sd), where=varies)
        return inverse


def add_feature(models: list[GrowingQda], columns: Columns, feature: int) -> None:
    """To the model of each fold. One matrix product serves them all."""
    products = np.vstack([model.deviations(feature) for model in models]) @ columns.values
    for model, own in zip(models, np.split(products, len(models)), strict=True):
        model.add(feature, own)


def average_aucs(models: list[GrowingQda], columns: Columns) -> Floats:
    """Each candidate's test AUC, averaged over the folds."""
    count, blocks = len(columns.by_feature), columns.values.nbytes // BLOCK_BYTES + 1
    return np.concatenate(
        [
            np.mean([model.candidate_aucs(features) for model in models], axis=0)
            for features in np.array_split(np.arange(count), min(blocks, count))
        ]
    )

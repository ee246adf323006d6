"""Which features can be used at all, and what stands in for their missing values."""

import numpy as np

from glandwise.arrays import Bools, Floats

CONSTANT = 1e-12  # a relative range below this is rounding noise


def find_informative_columns(matrix: Floats) -> Bools:
    """Flag the columns of `matrix` that vary, and are known in at least half of the rows.

    >>> find_informative_columns(np.array([[1.0, 5.0], [2.0, 5.0]])).tolist()
    [True, False]
    """
    present = ~np.isnan(matrix)
    low = np.min(matrix, axis=0, where=present, initial=np.inf)
    high = np.max(matrix, axis=0, where=present, initial=-np.inf)
    varies = high - low > CONSTANT * np.maximum(np.abs(low), np.abs(high))
    usable: Bools = varies & (2 * present.sum(axis=0) >= len(matrix))
    return usable


def known_mean(values: Floats | list[Floats], axis: int | tuple[int, ...] = 0) -> Floats:
    """The mean of the `values` that are not NaN, along `axis`.

    Unlike `numpy.nanmean`, it does not warn where no value is known.

    >>> known_mean(np.array([[1.0, np.nan], [3.0, np.nan]])).tolist()
    [2.0, nan]
    """
    counts = np.sum(~np.isnan(values), axis=axis)
    mean: Floats = np.nansum(values, axis=axis) / np.where(counts, counts, np.nan)
    return mean


def fill_with_medians(matrix: Floats) -> Floats:
    missing = np.isnan(matrix)
    return np.where(missing, np.nanmedian(matrix, axis=0), matrix) if missing.any() else matrix

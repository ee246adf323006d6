"""Which features can be used at all, and what stands in for their missing values."""

import numpy as np

from glandwise.arrays import Bools, Floats

CONSTANT = 1e-12  # a relative range below this is rounding noise


def find_informative_columns(matrix: Floats) -> Bools:
    """The columns that are neither constant nor missing in more than half of the rows."""
    present = ~np.isnan(matrix)
    low = np.min(matrix, axis=0, where=present, initial=np.inf)
    high = np.max(matrix, axis=0, where=present, initial=-np.inf)
    varies = high - low > CONSTANT * np.maximum(np.abs(low), np.abs(high))
    usable: Bools = varies & (2 * present.sum(axis=0) >= len(matrix))
    return usable


def known_mean(values: Floats | list[Floats], axis: int | tuple[int, ...] = 0) -> Floats:
    """The mean of what is not NaN. Unlike `nanmean`, it does not warn where nothing is."""
    counts = np.sum(~np.isnan(values), axis=axis)
    mean: Floats = np.nansum(values, axis=axis) / np.where(counts, counts, np.nan)
    return mean


def fill_with_medians(matrix: Floats) -> Floats:
    missing = np.isnan(matrix)
    return np.where(missing, np.nanmedian(matrix, axis=0), matrix) if missing.any() else matrix

"""Moves each training site's features to the pooled mean, for `within_site`."""

import numpy as np

from glandwise.arrays import Bools, Floats, Texts
from glandwise.evaluation.missing import known_mean

FENCE = 1.5  # interquartile ranges beyond a quartile


def centre_sites(matrix: Floats, sites: Texts) -> Floats:
    """Without giving a site an offset of its own, which a model would mistake for signal.

    So wild values are pulled in before a site's mean is taken. And a feature that is mostly one
    value is not moved: its ties would break in the order of the sites.
    """
    means = np.empty_like(matrix)
    for own in sites == np.unique(sites)[:, None]:
        low, _, high = _quartiles(matrix[own])
        reach = FENCE * (high - low)
        means[own] = known_mean(np.clip(matrix[own], low - reach, high + reach))
    median = _quartiles(matrix)[1]
    is_tied = 2 * np.sum(matrix == median, axis=0) >= np.sum(~np.isnan(matrix), axis=0)
    return np.where(is_tied, matrix, matrix + (known_mean(means) - means))


def varies_within_sites(matrix: Floats, sites: Texts) -> Bools:
    """Of a feature that only tells the site, centring leaves nothing but rounding."""
    parts = (matrix[own] for own in sites == np.unique(sites)[:, None])
    return np.asarray(np.any([np.fmax.reduce(p) > np.fmin.reduce(p) for p in parts], axis=0))


def _quartiles(matrix: Floats) -> Floats:
    """Of shape (3, columns), by nearest rank. `nanpercentile` would loop over the columns."""
    last = np.maximum(np.sum(~np.isnan(matrix), axis=0) - 1, 0)
    places = np.array([last // 4, last // 2, last - last // 4])
    return np.take_along_axis(np.sort(matrix, axis=0), places, axis=0)

"""Parametric ComBat (Johnson, Li and Rabinovic 2007), which also adjusts sites it has not seen."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from glandwise import Floats, Texts

FEWEST_VALUES = 3  # with fewer, a site's own spread says next to nothing
NOISE = 1e-12  # a relative spread below this is rounding
CONVERGED, MOST_STEPS = 1e-12, 1_000


@dataclass(frozen=True, eq=False)
class ComBat:
    """Moves each site's features to the pooled mean and spread. It never sees a label."""

    mean: Floats
    """One a feature, over all training rows."""
    sd: Floats
    """One a feature, pooled within sites. NaN for a feature that is left as it is."""
    between: Floats
    """One a feature: the variance of the training sites' true means, in units of `sd`."""
    sites: Texts
    shifts: Floats
    """Johnson's gamma*, of shape (sites, features), in units of `sd`."""
    scales: Floats
    """Johnson's delta*, likewise."""

    @classmethod
    def fit(cls, matrix: Floats, sites: Texts) -> Self:
        """From training rows, of shape (rows, features). NaN is left out."""
        names = np.unique(sites)
        moments = np.array([_moments(matrix[sites == name]) for name in names])
        counts, means, squares = moments.reshape(len(names), 3, matrix.shape[1]).swapaxes(0, 1)
        total = np.maximum(counts.sum(axis=0), 1)
        mean, sd = np.sum(counts * means, axis=0) / total, np.sqrt(squares.sum(axis=0) / total)
        sd[sd <= NOISE * np.abs(mean)] = np.nan
        means, squares = (means - mean) / sd, squares / sd**2
        # A mean of n rows strays by 1 / n in variance even if its site is like any other.
        excess = np.sum(counts * means**2, axis=0) - (np.sum(counts > 0, axis=0) - 1)
        between = np.maximum(excess / total, 0)
        effects = [_effects(*site, between) for site in zip(counts, means, squares, strict=True)]
        shifts, scales = np.reshape(effects, (len(names), 2, len(mean))).swapaxes(0, 1)
        return cls(mean, sd, between, names, shifts, scales)

    def transform(self, matrix: Floats, sites: Texts) -> Floats:
        """A new matrix. A new site is estimated from its rows here, so pass them all at once."""
        adjusted = np.array(matrix, np.float64)
        for site in np.unique(sites):
            rows = sites == site
            scores = (adjusted[rows] - self.mean) / self.sd
            if len(known := np.flatnonzero(self.sites == site)):
                shift, scale = self.shifts[known[0]], self.scales[known[0]]
            else:
                shift, scale = _effects(*_moments(scores), self.between)
            moved = (scores - shift) / scale * self.sd + self.mean
            adjusted[rows] = np.where(np.isnan(self.sd), adjusted[rows], moved)
        return adjusted


def _moments(rows: Floats) -> tuple[Floats, Floats, Floats]:
    """Each column's number of values, their mean (0 of none) and their summed squares about it."""
    present = np.isfinite(rows)
    counts = present.sum(axis=0, dtype=np.float64)
    means = np.where(present, rows, 0).sum(axis=0, dtype=np.float64) / np.maximum(counts, 1)
    return counts, means, np.sum(np.where(present, rows - means, 0) ** 2, axis=0)


def _effects(
    counts: Floats, means: Floats, squares: Floats, between: Floats
) -> tuple[Floats, Floats]:
    """One site's shift and scale in each feature, from the moments of its standard scores."""
    # A value or two cannot tell a site from its patients: move it only as far as sites differ.
    shifts, variances = means * counts * between / (counts * between + 1), np.ones(len(means))
    enough = (counts >= FEWEST_VALUES) & ~np.isnan(between)
    shifts[enough], variances[enough] = _shrunk(counts[enough], means[enough], squares[enough])
    return shifts, np.sqrt(np.where(variances > NOISE, variances, 1))


def _shrunk(counts: Floats, means: Floats, squares: Floats) -> tuple[Floats, Floats]:
    """Posterior means and variances, under normal and inverse gamma priors from all features."""
    own = squares / (counts - 1)
    if len(own) < 2 or own.max() <= NOISE:
        return means, own
    centre, spread, typical = means.mean(), means.var(ddof=1), own.mean()
    # One over the number of rows that the variances' prior is worth, and 0 if they are all equal.
    doubt = own.var(ddof=1) / (2 * own.var(ddof=1) + 2 * typical**2)
    variances = np.maximum(own, NOISE)
    for _ in range(MOST_STEPS):
        shifts = (counts * spread * means + variances * centre) / (counts * spread + variances)
        residual = squares + counts * (means - shifts) ** 2
        before, variances = variances, (doubt * residual + typical) / (doubt * counts + 1)
        if np.max(np.abs(variances / before - 1)) < CONVERGED:
            break
    return shifts, variances

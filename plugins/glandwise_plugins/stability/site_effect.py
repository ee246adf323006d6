"""How far sites lie apart, on a scale that does not depend on their size."""

import numpy as np
from pydantic import Field

from glandwise import Floats, Instability, Ints, StabilityMetric, Texts
from glandwise.evaluation import find_informative_columns
from glandwise_plugins.stability.pairs import Aggregate, all_pairs, over_pairs, too_few_sites
from glandwise_plugins.stability.rank_sum import site_sizes
from glandwise_plugins.stability.unscored import unscored_features

FEWEST_VALUES = 4  # two sites with fewer can lie wholly apart by chance, one time in ten or more


class SiteEffect(StabilityMetric):
    """How well a feature tells two sites apart beyond chance: 0 not at all, and near 1 always.

    It estimates abs(2 AUC - 1). Unlike PI, it does not rise with the number of patients.
    """

    name = "site_effect"
    long_name = "the chance-corrected rank effect size between sites"
    aggregate: Aggregate = "mean"
    min_patients: int = Field(5, ge=FEWEST_VALUES, description="Smaller sites are left out.")

    def score(self, matrix: Floats, sites: Texts, seed: int) -> Instability:
        rows, notes = {}, []
        for site, size in site_sizes(sites).items():
            if size >= self.min_patients:
                rows[site] = np.flatnonzero(sites == site)
            else:
                notes.append(f"Site {site} is left out: it has under {self.min_patients} patients.")
        if len(rows) < 2:
            return too_few_sites("The site effect", len(rows), matrix.shape[1], notes)

        usable = find_informative_columns(matrix[np.concatenate(list(rows.values()))])
        counts = np.array([np.sum(~np.isnan(matrix[own]), axis=0) for own in rows.values()])
        unscored, why = unscored_features(matrix, rows, usable, counts.min(axis=0) < FEWEST_VALUES)
        squares = squared_effects(matrix, list(rows.values()))
        squares[unscored] = np.nan
        return over_pairs(squares, list(rows), self.aggregate, notes + why, floored_root)


def squared_effects(matrix: Floats, rows: list[Ints]) -> Floats:
    """(2 AUC - 1)^2 less its chance level, of shape (features, pairs of sites)."""
    from glandwise_plugins.stability.site_effect_kernels import beyond_chance

    columns = np.hstack([np.sort(matrix[own].T) for own in rows])
    starts = np.cumsum([0, *map(len, rows)])
    return beyond_chance(np.ascontiguousarray(columns, np.float64), starts, all_pairs(len(rows)))


def floored_root(squares: Floats) -> Floats:
    return np.sqrt(np.maximum(squares.round(14), 0))  # the root would magnify rounding noise

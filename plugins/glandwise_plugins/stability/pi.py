"""Preparation-induced instability (Leo et al. 2018)."""

import math
from itertools import combinations

import numpy as np
from pydantic import Field

from glandwise import Floats, Instability, StabilityMetric, Texts
from glandwise_plugins.stability.pairs import Aggregate, all_pairs, over_pairs, too_few_sites
from glandwise_plugins.stability.rank_sum import (
    Alpha,
    SiteDraws,
    can_reject,
    left_out_notes,
    power,
    rejection_rates,
    site_sizes,
)


class PreparationInstability(StabilityMetric):
    """How often a rank-sum test tells random draws from two sites apart.

    It rises with the number of patients, as any test's power does.
    """

    name = "pi"
    long_name = "preparation-induced instability (PI; Leo et al. 2018)"
    draws: int = Field(1000, ge=1, le=100_000, description="Tests for each pair of sites.")
    share: float = Field(0.75, gt=0, le=1, description="The share of a site that a draw takes.")
    alpha: Alpha = 0.05
    aggregate: Aggregate = "mean"

    def score(self, matrix: Floats, sites: Texts, seed: int) -> Instability:
        samples = self.samples(sites, seed)
        notes = left_out_notes(site_sizes(sites), samples)
        if len(samples) < 2:
            return too_few_sites("PI", len(samples), matrix.shape[1], notes)

        rates, unscored = rejection_rates(matrix, samples, all_pairs(len(samples)), self.alpha)
        names = [sample.site for sample in samples]
        return over_pairs(rates, names, self.aggregate, notes + unscored)

    def samples(self, sites: Texts, seed: int) -> list[SiteDraws]:
        return [
            SiteDraws.draw(sites, site, size, self.draws, seed)
            for site, size in self._draw_sizes(sites).items()
        ]

    def expected(self, sites: Texts, shift: float) -> float:
        """The PI to expect of a normal feature if any two of these sites lie `shift` sd apart."""
        sizes = self._draw_sizes(sites)
        if len(sizes) < 2:
            return math.nan
        powers = [power(m, n, shift, self.alpha) for m, n in combinations(sizes.values(), 2)]
        return float(over_pairs(np.array([powers]), list(sizes), self.aggregate).values[0])

    def _draw_sizes(self, sites: Texts) -> dict[str, int]:
        """Of each site that could be told from another of its size."""
        sizes = {site: int(self.share * size + 0.5) for site, size in site_sizes(sites).items()}
        return {site: size for site, size in sizes.items() if can_reject(size, size, self.alpha)}

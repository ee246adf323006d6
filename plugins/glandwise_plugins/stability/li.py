"""Latent instability (Leo et al. 2018)."""

import numpy as np
from pydantic import Field

from glandwise import Floats, Instability, StabilityMetric, Texts
from glandwise_plugins.stability.rank_sum import (
    Alpha,
    SiteDraws,
    can_reject,
    left_out_notes,
    rejection_rates,
    site_sizes,
)


class LatentInstability(StabilityMetric):
    """How often a rank-sum test tells random halves of one site apart.

    This is the test's rate of false alarms, so it lies near `alpha` or below for any feature.
    """

    name = "li"
    long_name = "latent instability (LI)"
    draws: int = Field(1000, ge=1, le=100_000, description="Random splits of each site.")
    alpha: Alpha = 0.05

    def score(self, matrix: Floats, sites: Texts, seed: int) -> Instability:
        halves = self.samples(sites, seed)
        notes = left_out_notes(site_sizes(sites), halves)
        if not halves:
            notes.append("LI needs a site that is large enough, and found none.")
            return Instability(np.full(matrix.shape[1], np.nan), notes=notes)

        pairs = np.arange(len(halves)).reshape(-1, 2)
        rates, unscored = rejection_rates(matrix, halves, pairs, self.alpha)
        return Instability(rates.mean(axis=1), notes=notes + unscored)

    def samples(self, sites: Texts, seed: int) -> list[SiteDraws]:
        """Both halves, one after the other, of each site whose halves could be told apart."""
        halves: list[SiteDraws] = []
        for site, size in site_sizes(sites).items():
            if can_reject(size // 2, size - size // 2, self.alpha):
                half = SiteDraws.draw(sites, site, size // 2, self.draws, seed)
                halves += [half, half.rest()]
        return halves

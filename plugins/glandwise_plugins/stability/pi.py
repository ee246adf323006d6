"""Preparation-induced instability (Leo et al. 2018)."""

from itertools import combinations
from typing import Literal

import numpy as np
from pydantic import Field

from glandwise import Floats, Instability, StabilityMetric, Texts
from glandwise_plugins.stability.rank_sum import (
    Alpha,
    Sample,
    can_reject,
    left_out_notes,
    rejection_rates,
    site_sizes,
)


class PreparationInstability(StabilityMetric):
    """How often a rank-sum test tells random draws from two sites apart.

    It rises with the number of patients, as any test's power does.
    """

    name = "pi"
    draws: int = Field(1000, ge=1, le=100_000, description="Tests for each pair of sites.")
    share: float = Field(0.75, gt=0, le=1, description="The share of a site that a draw takes.")
    alpha: Alpha = 0.05
    aggregate: Literal["mean", "worst_site"] = Field(
        "mean", description="Average over all pairs of sites, or over the worst site's pairs."
    )

    def score(self, matrix: Floats, sites: Texts, seed: int) -> Instability:
        samples = self.samples(sites, seed)
        notes = left_out_notes(site_sizes(sites), samples)
        if len(samples) < 2:
            notes.append(f"PI needs two sites that are large enough, and found {len(samples)}.")
            return Instability(np.full(matrix.shape[1], np.nan), [""] * matrix.shape[1], notes)

        pairs = np.array(list(combinations(range(len(samples)), 2)))
        rates, unscored = rejection_rates(matrix, samples, pairs, self.alpha)
        by_site = np.stack(
            [rates[:, (pairs == site).any(axis=1)].mean(axis=1) for site in range(len(samples))]
        )
        values = rates.mean(axis=1) if self.aggregate == "mean" else by_site.max(axis=0)
        worst = np.argmax(by_site.round(12), axis=0)  # rounding noise must not break a tie
        names = np.where(np.isnan(values), "", [samples[site].site for site in worst])
        return Instability(values, names.tolist(), notes + unscored)

    def samples(self, sites: Texts, seed: int) -> list[Sample]:
        """The draws of each site that could be told from another of its size."""
        sizes = {site: int(self.share * size + 0.5) for site, size in site_sizes(sites).items()}
        return [
            Sample.draw(sites, site, size, self.draws, seed)
            for site, size in sizes.items()
            if can_reject(size, size, self.alpha)
        ]

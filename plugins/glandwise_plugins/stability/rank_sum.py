"""How often the rank-sum test tells random draws of rows apart: what `pi` and `li` share."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from glandwise import Bools, Floats, Ints, Texts
from glandwise.evaluation import find_informative_columns
from glandwise_plugins.stability.unscored import unscored_features

Alpha = Annotated[float, Field(ge=1e-6, le=0.5, description="A test rejects if p is below this.")]

DRAWS_AT_ONCE = 256  # their counts stay in the processor's cache


@dataclass(frozen=True)
class SiteDraws:
    """The rows of one site, and which of them each draw takes, of shape (rows, draws)."""

    site: str
    rows: Ints
    drawn: Bools

    @classmethod
    def draw(cls, sites: Texts, site: str, size: int, draws: int, seed: int) -> Self:
        """Without replacement. A site's draws depend on no other site, and on no feature."""
        rows = np.flatnonzero(sites == site)
        random = np.random.default_rng([seed, *site.encode()])
        drawn = np.broadcast_to(np.arange(len(rows)) < size, (draws, len(rows)))
        return cls(site, rows, random.permuted(drawn, axis=1).T)

    def rest(self) -> Self:
        """The rows that each draw leaves."""
        return type(self)(self.site, self.rows, ~self.drawn)


def site_sizes(sites: Texts) -> dict[str, int]:
    names, sizes = np.unique(sites, return_counts=True)
    return dict(zip(names.tolist(), sizes.tolist(), strict=True))


def can_reject(m: int, n: int, alpha: float) -> bool:
    """Whether the test tells m values from n others that all lie above them, without ties."""
    from glandwise_plugins.stability.rank_sum_kernels import (
        EXACT_UP_TO,
        exact_limit,
        normal_rejects,
    )

    if min(m, n) <= EXACT_UP_TO:
        return exact_limit(min(m, n), max(m, n), alpha) >= 0
    return normal_rejects(0.0, float(m), float(n), 0.0, _critical_z(alpha))


def power(m: int, n: int, shift: float, alpha: float) -> float:
    """Roughly how often the test tells m normal values from n others that lie `shift` sd away."""
    cdf, sd = NormalDist().cdf, (m * n * (m + n + 1) / 12) ** 0.5
    excess, limit = m * n * (cdf(shift / 2**0.5) - 0.5), _critical_z(alpha) * sd + 0.5
    return cdf((excess - limit) / sd) + cdf((-excess - limit) / sd)


def left_out_notes(sizes: dict[str, int], samples: Sequence[SiteDraws]) -> list[str]:
    used = {sample.site for sample in samples}
    return [
        f"Site {site} is left out: with {size} patient{'s' * (size != 1)}, its draws are too "
        "small for the test to reject."
        for site, size in sizes.items()
        if site not in used
    ]


def rejection_rates(
    matrix: Floats, samples: Sequence[SiteDraws], pairs: Ints, alpha: float
) -> tuple[Floats, list[str]]:
    """The share of draws that reject for each pair of samples, of shape (features, pairs).

    A draw that missing values leave too small to reject is no evidence of stability, and does not
    count. A feature that cannot be tested at every site is NaN throughout, and the notes say so.
    """
    usable = find_informative_columns(matrix[np.concatenate([sample.rows for sample in samples])])
    rejected, tested = _count_rejections(matrix[:, usable], samples, pairs, alpha)
    rates = np.full((matrix.shape[1], len(pairs)), np.nan)
    rates[usable] = rejected / np.where(2 * tested < samples[0].drawn.shape[1], np.nan, tested)
    rows = {sample.site: sample.rows for sample in samples}
    unscored, notes = unscored_features(matrix, rows, usable, np.isnan(rates).any(axis=1))
    rates[unscored] = np.nan
    return rates, notes


def _count_rejections(
    matrix: Floats, samples: Sequence[SiteDraws], pairs: Ints, alpha: float
) -> Ints:
    from glandwise_plugins.stability.rank_sum_kernels import EXACT_UP_TO, UNKNOWN, count_rejections

    starts = np.cumsum([0, *(len(sample.rows) for sample in samples)])
    columns = [matrix[sample.rows].T for sample in samples]
    order = np.hstack([np.argsort(part) + at for part, at in zip(columns, starts, strict=False)])
    order = np.ascontiguousarray(order)
    values = np.ascontiguousarray(np.take_along_axis(np.hstack(columns), order, 1), np.float64)
    drawn = np.vstack([sample.drawn for sample in samples])
    limits = np.full((EXACT_UP_TO + 1, len(drawn) + 1), UNKNOWN)
    z, counts = _critical_z(alpha), np.zeros((2, len(values), len(pairs)), np.int64)
    for start in range(0, drawn.shape[1], DRAWS_AT_ONCE):
        block = np.ascontiguousarray(drawn[:, start : start + DRAWS_AT_ONCE])
        counts += count_rejections(values, order, starts, block, pairs, alpha, z, limits)
    return counts


def _critical_z(alpha: float) -> float:
    return -NormalDist().inv_cdf(alpha / 2)

"""How well glands line up. A gland's axis is the complex number weight * exp(2i angle)."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from glandwise import Feature, FeatureFamily, Floats, Glands, Tissue
from glandwise.measuring import ratio, remove_rounding_noise
from glandwise_plugins.features import meanings
from glandwise_plugins.features.links import LinkDistance
from glandwise_plugins.features.summaries import geometric

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from glandwise_plugins.features.stretch_kernels import Stretches

QUARTER = 22.5  # of the angles from 0 to 90 degrees that two axes can make
DIGITS = 10  # so that parallel glands have an order of exactly 1, and a spread of exactly 0

FEATURES = [
    Feature("angle_mean", "degrees", "Mean angle between linked glands: 45 by chance."),
    Feature("angle_sd", "degrees", "Standard deviation of the angle between linked glands."),
    Feature("parallel_share", "1", "Share of links with an angle under 22.5 degrees."),
    Feature("crossing_share", "1", "Share of links with an angle over 67.5 degrees."),
    Feature("link_order", "1", "Mean cosine of twice the angle between linked glands."),
    Feature("local_order", "1", "Mean squared order of a gland and its neighbours: 0 by chance."),
    Feature("global_order", "1", "Squared order of all glands: 0 by chance, 1 if parallel."),
]


class Alignment(FeatureFamily):
    """How well the long axes of nearby glands line up, whichever way the slide is turned.

    Near-round glands count for little, and no measure of order grows as glands get fewer.
    """

    name = "alignment"
    long_name = "gland alignment"
    meanings = meanings.ALIGNMENT
    revision = 1
    link_um: LinkDistance = 200

    def features(self) -> list[Feature]:
        return geometric(FEATURES, fixed_length="^(?!global)")

    def extract(self, tissue: Tissue, glands: Glands) -> dict[str, float]:
        from scipy.sparse import triu

        from glandwise_plugins.features.stretch_kernels import stretches

        axes = stretches(glands.points, glands.offsets, glands.centroids)
        oriented = np.flatnonzero(~glands.cut & (remove_rounding_noise(np.abs(axes), 1) > 0))
        axes, links = axes[oriented], glands.neighbours(self.link_um)[oriented][:, oriented]
        links.data = np.ones(links.nnz)
        first, second = triu(links).nonzero()
        turns = axes[first] * axes[second].conj()
        # Rounding makes parallel glands exactly parallel, however the slide is turned.
        angles, weights = np.abs(np.angle(turns, deg=True) / 2).round(7), np.abs(turns)
        return {
            "angle_mean": weighted_mean(angles, weights),
            "angle_sd": weighted_sd(angles, weights),
            "parallel_share": weighted_mean(1.0 * (angles < QUARTER), weights),
            "crossing_share": weighted_mean(1.0 * (angles > 90 - QUARTER), weights),
            "link_order": weighted_mean(turns.real / weights, weights),
            "local_order": local_order(axes, links),
            "global_order": global_order(axes),
        }


def local_order(axes: Stretches, links: csr_array) -> float:
    """Over each gland with its neighbours. Such a group weighs as its average pair does."""
    terms = order_terms(axes)
    sizes, sums = 1 + np.diff(links.indptr), terms + links @ terms
    agreement, weight = pair_sums(sums[sizes > 1])
    pairs = (sizes * (sizes - 1.0))[sizes > 1]
    return quotient(np.sum(agreement / pairs), np.sum(weight / pairs))


def global_order(axes: Stretches) -> float:
    agreement, weight = pair_sums(order_terms(axes).sum(axis=0, keepdims=True))
    return quotient(agreement[0], weight[0]) if len(axes) > 1 else math.nan


def order_terms(axes: Stretches) -> Floats:
    return np.column_stack([axes.real, axes.imag, np.abs(axes), np.abs(axes) ** 2])


def pair_sums(sums: Floats) -> tuple[Floats, Floats]:
    """From each group's summed `order_terms`: sums over its pairs of w w' cos(2 angle), and w w'.

    Their ratio is abs(mean exp(2i angle))^2 without each gland's agreement with itself, which
    would give n random glands an order of 1 / n.
    """
    x, y, weight, own = sums.T
    return x**2 + y**2 - own, weight**2 - own


def quotient(part: float, whole: float) -> float:
    return round(float(ratio(part, whole)), DIGITS)


def weighted_mean(values: Floats, weights: Floats) -> float:
    return quotient(np.sum(values * weights), weights.sum())


def weighted_sd(values: Floats, weights: Floats) -> float:
    """With equal weights it divides by n - 1."""
    if len(values) < 2:
        return math.nan
    return round(math.sqrt(np.cov(values, aweights=weights)), DIGITS)

"""Macenko et al. 2009, "A method for normalizing histology slides for quantitative analysis"."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from glandwise import Floats, PixelFunction, RegionError
from glandwise_plugins.normalizers.colours import (
    SINGLE_STAIN,
    WHITE,
    Colours,
    keep_rows,
    require_two_stains,
)
from glandwise_plugins.normalizers.recolouring import LEVELS, Recolouring, glass_tables, power_table
from glandwise_plugins.normalizers.template import TemplateNormalizer

NARROWEST = np.radians(3)  # between the stains; in the reference it is 22 degrees
FAINTEST = 0.02  # one stain over the other: under this, only noise would be scaled up


@dataclass(frozen=True)
class StainVectors:
    glass: Floats
    vectors: Floats
    """The optical density of haematoxylin and of eosin, as unit columns: shape (3, 2)."""
    strengths: Floats
    """A high percentile of each stain's concentration."""


# The reference of Mitko Veta's implementation, which torchstain also uses.
REFERENCE = StainVectors(
    WHITE,
    np.array([[0.5626, 0.2159], [0.7201, 0.8012], [0.4062, 0.5581]]),
    np.array([1.9705, 1.0308]),
)


class Macenko(TemplateNormalizer[StainVectors]):
    """Separates haematoxylin from eosin, and gives each the template's colour and strength."""

    name = "macenko"
    long_name = "Macenko stain normalisation"
    revision = 1
    min_density: float = Field(
        0.15,
        ge=0,
        le=1,
        description="Pixels under this optical density in any channel do not help find the stains.",
    )
    angle_percentile: float = Field(
        1, gt=0, le=25, description="The stains lie at this percentile of angle, from either end."
    )
    concentration_percentile: float = Field(
        99, ge=50, le=100, description="This percentile of each stain is matched to the template."
    )

    def reference(self) -> StainVectors:
        return REFERENCE

    def measure(self, colours: Colours) -> StainVectors:
        densities = colours.densities
        dense = keep_rows(densities, np.all(densities >= self.min_density, axis=1))
        require_two_stains(dense, f"of optical density {self.min_density:g} in every channel")
        vectors = stain_vectors(dense, self.angle_percentile)
        concentrations = np.linalg.pinv(vectors) @ densities.T
        strengths = find_percentile(concentrations, self.concentration_percentile)
        if strengths.min() < FAINTEST * strengths.max():
            raise RegionError(SINGLE_STAIN)
        return StainVectors(colours.glass, vectors, strengths)

    def transfer(self, source: StainVectors, target: StainVectors) -> PixelFunction:
        from glandwise_plugins.normalizers.recolouring_kernels import restain

        gains = target.strengths / source.strengths
        density_map = (target.vectors * gains) @ np.linalg.pinv(source.vectors)
        power = power_table(np.maximum(LEVELS, 1) / source.glass, density_map, target.glass)
        return Recolouring(restain, (*glass_tables(source.glass, target.glass), power))


def stain_vectors(densities: Floats, percentile: float) -> Floats:
    """The extreme directions in the plane of the first two principal components."""
    plane = np.linalg.eigh(np.cov(densities.T)).eigenvectors[:, 1:]
    # Angles count from the mean direction, so that none wraps round.
    x, y = densities.mean(axis=0) @ plane
    along, across = np.array([[x, y], [-y, x]]) @ plane.T @ densities.T
    angles = np.arctan2(across, along)
    ends = [find_percentile(angles, share) for share in (percentile, 100 - percentile)]
    extremes = np.arctan2(y, x) + ends
    if np.ptp(extremes) < NARROWEST:
        raise RegionError(SINGLE_STAIN)
    vectors: Floats = plane @ np.array([np.cos(extremes), np.sin(extremes)])
    return vectors[:, np.argsort(-vectors[0])]  # haematoxylin absorbs more red


def find_percentile(values: Floats, percentile: float) -> Floats:
    """`np.percentile` along the last axis, in place. One partition is far quicker than its four."""
    rank, share = divmod(percentile / 100 * (values.shape[-1] - 1), 1)
    values.partition(int(rank))
    below = values[..., int(rank)]
    above = values[..., int(rank) + (share > 0) :].min(axis=-1)
    return np.asarray(below + share * (above - below))

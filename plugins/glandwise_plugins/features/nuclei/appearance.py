"""Each nucleus on its own: its outline and its chromatin."""

import numpy as np
from numpy.typing import NDArray

from glandwise import Floats, Objects, Tissue
from glandwise_plugins.features.nuclei.appearance_kernels import second_moments, sum_chromatin
from glandwise_plugins.features.nuclei.measures import CHROMATIN
from glandwise_plugins.stains import FULL_SCALE, Stains

MPP, TILE = 1.0, 2048


def measure_shapes(nuclei: Objects) -> tuple[dict[str, Floats], NDArray[np.complex128]]:
    """Also each one's axis: its argument is twice the angle, and its modulus is 0 for a circle."""
    xx, xy, yy = second_moments(nuclei.points, nuclei.offsets, nuclei.centroids).T
    axes = (xx - yy + 2j * xy) / (xx + yy)
    stretch = np.minimum(np.abs(axes), 1)
    shapes = {
        "area": nuclei.areas,
        "width": np.sqrt(8 * (xx + yy) * (1 - stretch)),
        "elongation": 1 - np.sqrt((1 - stretch) / (1 + stretch)),
        "irregularity": nuclei.perimeters**2 / (4 * np.pi * nuclei.areas),
    }
    return shapes, axes


def measure_chromatin(tissue: Tissue, nuclei: Objects, stains: Stains | None) -> dict[str, Floats]:
    """From the region's pixels inside each outline. NaN with under four, or without stain."""
    values = np.full((len(CHROMATIN), len(nuclei)), np.nan)
    if stains is not None:
        table = stains.nuclear_table
        margin = nuclei.perimeters.max() / 2
        for tile, indices in tissue.tiles_with(nuclei, MPP, margin, TILE):
            corner = tile.grid.left, tile.grid.top
            outlines = nuclei.points, nuclei.offsets, nuclei.centroids
            values[:, indices] = sum_chromatin(
                tile.rgb, tile.region, corner, table, *outlines, indices
            )
        values[0] *= FULL_SCALE / 255
    return {each.name: column for each, column in zip(CHROMATIN, values, strict=True)}

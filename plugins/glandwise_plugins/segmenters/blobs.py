"""Nuclei as blobs of haematoxylin."""

from functools import partial

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from glandwise import Bytes, Objects, Segmenter, Tissue
from glandwise.tissue import Tile
from glandwise_plugins.stains import Stains

MPP = 1.0
FINE_UM, BROAD_UM = 1.4, 4.0
MARGIN_UM = 64  # an outline depends on its neighbours, and these on theirs
TILE = 2048
MIN_DEPTH = 0.5  # of `min_contrast`: how far the stain must fall round a peak


class Blobs(Segmenter):
    """Nuclei: peaks of haematoxylin, each outlined where the stain falls away."""

    name = "blobs"
    long_name = "blob detection in the haematoxylin stain"
    outlines = "nuclei"
    revision = 1
    min_contrast: float = Field(
        0.45,
        gt=0,
        le=2,
        description="How far a nucleus must stand out, as a share of the step from the region's "
        "typical tissue to its dark nuclei. Lower values find paler nuclei, and false ones.",
    )

    def coarsest_mpp(self) -> float:
        return 2.0

    def bytes_per_mm2(self) -> float:
        return 4e6

    def segment(self, tissue: Tissue) -> Objects:
        if (stains := Stains.measure(tissue)) is None:
            return Objects.from_outlines([])
        find = partial(find_nuclei, stains=stains, min_contrast=self.min_contrast)
        nuclei = tissue.find_in_tiles(find, MPP, MARGIN_UM, TILE)
        # In reading order, so that a nucleus's id does not depend on the tiles.
        x, y = nuclei.centroids.T
        return nuclei.select(np.argsort(y + 1j * x, kind="stable")).renumbered()


def find_nuclei(tile: Tile, stains: Stains, min_contrast: float) -> Objects:
    """The nuclei of a tile and its margin. What lies outside the region is never looked at."""
    from glandwise_plugins.nearby_kernels import sort_into_cells
    from glandwise_plugins.segmenters import blobs_kernels as kernels
    from glandwise_plugins.stains_kernels import look_up

    background = max(round(stains.steps * stains.background), 0)
    least = min_contrast * stains.steps * (stains.dark - stains.background)
    haematoxylin = look_up(tile.rgb, tile.region, stains.nuclear_table(), background)
    fine, broad = blur(haematoxylin, FINE_UM / MPP), blur(haematoxylin, BROAD_UM / MPP)

    peaks, heights = kernels.find_peaks(fine, broad, tile.region, background + least)
    radii, depths = kernels.cast_rays(fine, peaks)
    if not (deep := depths > MIN_DEPTH * least).any():
        return Objects.from_outlines([])
    corner = np.array([tile.grid.left, tile.grid.top], float)
    centres, radii = np.asarray(peaks[deep] + corner + 0.5, float), radii[deep]
    strengths = (heights[deep] - background) * radii.sum(axis=1)
    close = sort_into_cells(centres, kernels.REACH / kernels.DUPLICATE)
    distinct = kernels.find_distinct(close, radii, strengths)
    touching = sort_into_cells(centres[distinct], kernels.REACH)
    points = kernels.part_outlines(touching, radii[distinct])
    return Objects(points * MPP, np.arange(0, len(points) + 1, kernels.RAYS))


def blur(image: Bytes, sigma: float) -> NDArray[np.float32]:
    """A Gaussian blur whose weights are 256ths. It has no rounding, so tiles agree exactly."""
    import cv2

    reach = round(2.75 * sigma)
    totals = np.round(256 * np.cumsum(cv2.getGaussianKernel(2 * reach + 1, sigma)))
    weights = np.diff(totals, prepend=0) / 256
    return np.asarray(cv2.sepFilter2D(image, cv2.CV_32F, weights, weights), np.float32)

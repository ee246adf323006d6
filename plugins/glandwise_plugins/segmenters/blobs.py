"""Nuclei as blobs of haematoxylin."""

from itertools import groupby

import numpy as np
import shapely
from pydantic import Field

from glandwise import Floats, Ints, Objects, RegionError, Segmenter, Tissue, limits
from glandwise.tissue import Tile
from glandwise_plugins.stains import Stains

MPP = 1.0
MARGIN_UM = 64  # an outline depends on its neighbours, and these on theirs
TILE, STRIP_ROWS = 2048, 192
SAMPLE, DOUBT = 300_000, 1.1  # nuclei that foretell their total, and by how much that may err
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
        return 1.5e6

    def segment(self, tissue: Tissue) -> Objects:
        if (stains := Stains.measure(tissue)) is None:
            return Objects.from_outlines([])
        from glandwise_plugins.segmenters.blobs_kernels import RAYS

        outlines = np.empty((0, RAYS, 2))
        tiles = tissue.tiles(MPP, TILE, MARGIN_UM)
        for top, row in groupby(tiles, lambda tile: tile.core.top):
            if len(outlines) > SAMPLE:
                _refuse_too_many(len(outlines), tissue, MPP * top)
            parts = (find_nuclei(tile, stains, self.min_contrast) for tile in row)
            found, centroids = map(np.concatenate, zip(*parts, strict=True))
            # In reading order, so that a nucleus's id does not depend on the tiles.
            order = np.argsort(centroids[:, 1] + 1j * centroids[:, 0], kind="stable")
            # Growing in place spares a second copy of a slide's millions of outlines.
            outlines.resize((len(outlines) + len(found), RAYS, 2), refcheck=False)
            outlines[len(outlines) - len(found) :] = found[order]
        return _as_objects(outlines)


def find_nuclei(tile: Tile, stains: Stains, min_contrast: float) -> tuple[Floats, Floats]:
    """The outlines, of shape (n, RAYS, 2), whose centroids the tile holds, and those centroids."""
    from glandwise_plugins.nearby_kernels import sort_into_cells
    from glandwise_plugins.segmenters import blobs_kernels as kernels
    from glandwise_plugins.strips_kernels import find_strips

    boxes = find_strips(tile.region, STRIP_ROWS, kernels.BORDER)
    blobs = [find_blobs(tile, box, stains, min_contrast) for box in boxes]
    peaks, radii, strengths = map(np.concatenate, zip(*blobs, strict=True))
    if not len(peaks):
        return np.empty((0, kernels.RAYS, 2)), np.empty((0, 2))
    order = np.lexsort(peaks.T)  # it decides between equal blobs
    centres, radii = peaks[order] + (tile.grid.left + 0.5, tile.grid.top + 0.5), radii[order]
    close = sort_into_cells(centres, kernels.REACH / kernels.DUPLICATE)
    distinct = kernels.find_distinct(close, radii, strengths[order])
    touching = sort_into_cells(centres[distinct], kernels.REACH)
    outlines = MPP * kernels.part_outlines(touching, radii[distinct]).reshape(-1, kernels.RAYS, 2)
    centroids = _as_objects(outlines).centroids
    owned = tile.mask[tile.grid.pixels_at(centroids)]
    return outlines[owned], centroids[owned]


def find_blobs(
    tile: Tile, box: tuple[int, ...], stains: Stains, min_contrast: float
) -> tuple[Ints, Floats, Floats]:
    """The peaks (x, y), rays and strengths in a box. Nothing outside the region is looked at."""
    from glandwise_plugins.segmenters import blobs_kernels as kernels
    from glandwise_plugins.stains_kernels import look_up

    background = max(round(stains.steps * stains.background), 0)
    least = min_contrast * stains.steps * (stains.dark - stains.background)
    border = kernels.BORDER
    top, bottom, left, right = box[0] - border, box[1] + border, box[2] - border, box[3] + border
    haematoxylin = look_up(
        tile.rgb, tile.region, (top, bottom, left, right), stains.nuclear_table, background
    )
    fine, broad = (kernels.blur(haematoxylin, bell) for bell in (kernels.FINE, kernels.BROAD))
    region = tile.region[top:bottom, left:right].copy()
    peaks, heights = kernels.find_peaks(fine, broad, region, background + least)
    radii, depths = kernels.cast_rays(fine, peaks)
    deep = depths > MIN_DEPTH * least
    strengths = (heights - background) * radii.sum(axis=1)
    return peaks[deep] + (left, top), radii[deep], strengths[deep]


def _refuse_too_many(found: int, tissue: Tissue, above_um: float) -> None:
    """From the density so far, so that the user does not wait for a certain refusal."""
    left, top, right, _ = tissue.bounds
    done = shapely.area(shapely.clip_by_rect(tissue.outline, left, top, right, above_um))
    if (expected := found * tissue.area / done) > DOUBT * limits.OBJECTS:
        raise RegionError(
            f"the region has about {expected:,.0f} nuclei, over the limit of {limits.OBJECTS:,}"
        )


def _as_objects(outlines: Floats) -> Objects:
    return Objects(outlines.reshape(-1, 2), outlines.shape[1] * np.arange(len(outlines) + 1))

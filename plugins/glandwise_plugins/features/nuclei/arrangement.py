"""Each nucleus in its wider surroundings, read off smooth maps of nuclei and of stain."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from glandwise import Bools, Floats, Ints, Objects, Pixels, Tissue
from glandwise.tissue import Grid
from glandwise_plugins.features.nuclei.arrangement_kernels import read_slopes, read_values, spread
from glandwise_plugins.features.nuclei.measures import (
    ARRANGEMENT,
    DISTRICT_UM,
    SCALES_UM,
    STAIN_SCALES_UM,
)
from glandwise_plugins.stains import STAINED, Stains

Map = NDArray[np.float32]

SCALES = (*SCALES_UM, DISTRICT_UM)  # each is twice the last, and its map's pixel is half of it
MPP, COARSEST_MPP = SCALES[0] / 2, SCALES[-1] / 2
TILE, MARGIN, RIM = 256, 14, 2  # in the coarsest pixels; the rim lies round the region's box
SIGMA, TAPS = 2.0, 15  # in any map's own pixels
UNSEEN = 1e-4
SPLINE, HALVING = 1 / 3, 1 / 4  # variances, in pixels squared
INSIDE = 0.85  # the share of its finest surroundings that a nucleus well inside has in the region


def measure_arrangement(
    tissue: Tissue, nuclei: Objects, stains: Stains | None
) -> tuple[dict[str, NDArray[np.float32]], Bools]:
    """Also which nuclei lie well inside the region."""
    frame = tissue.grid(COARSEST_MPP).widened(RIM)
    rows, columns = frame.pixels_at(nuclei.centroids)
    by_row = np.argsort(rows, kind="stable")

    def find_in(grid: Grid) -> Ints:
        down, across = frame.window(grid)
        band = by_row[slice(*np.searchsorted(rows, [down.start, down.stop], sorter=by_row))]
        return np.extract((across.start <= columns[band]) & (columns[band] < across.stop), band)

    values = {each.name: np.full(len(nuclei), np.nan, np.float32) for each in ARRANGEMENT}
    inside = np.zeros(len(nuclei), bool)
    for core in frame.tiles(TILE, TILE):
        if len(owned := find_in(core)):
            window = core.widened(MARGIN).overlap(frame) or core
            pixels = _cut_out(tissue.pixels(MPP), Grid.covering(window.bounds, MPP))
            places = (pixels.grid.to_pixels(nuclei.centroids[i]) for i in (find_in(window), owned))
            found, inside[owned] = _measure_tile(pixels, stains, *places)
            for name, column in found.items():
                values[name][owned] = column
    return values, inside


def _cut_out(pixels: Pixels, grid: Grid) -> Pixels:
    rgb, mask = np.zeros((*grid.shape, 3), np.uint8), np.zeros(grid.shape, bool)
    if shared := grid.overlap(pixels.grid):
        source, target = pixels.grid.window(shared), grid.window(shared)
        rgb[target], mask[target] = pixels.rgb[source], pixels.mask[source]
    return Pixels(rgb, mask, grid)


def _measure_tile(
    pixels: Pixels, stains: Stains | None, near: Floats, places: Floats
) -> tuple[dict[str, Floats], Bools]:
    mask = pixels.mask.astype(np.float32)
    seen, at = _blur(mask), {scale: places * (SCALES[0] / scale) for scale in SCALES}
    inside = read_values(seen[SCALES[0]], places) > INSIDE
    for level in seen.values():
        np.maximum(level, UNSEEN, out=level)

    def smooth(image: Map, scales: tuple[int, ...], variance: float = 0) -> dict[int, Map]:
        """Local means over the region alone, so that its edge is no edge of the tissue."""
        sums = _blur(image, variance, scales[-1])
        return {n: np.divide(sums[n], seen[n], out=sums[n]) for n in scales}

    nuclei = smooth(spread(near, mask.shape) * np.float32(1e6 / MPP**2), SCALES, SPLINE)
    district = read_values(nuclei[DISTRICT_UM], at[DISTRICT_UM])
    found = {}
    for scale in SCALES_UM:
        density, slope, bend = read_slopes(nuclei[scale], at[scale], SIGMA)
        found[f"clumping_{scale}um"] = density / district
        found[f"crowding_{scale}um"] = density - district
        found[f"border_{scale}um"], found[f"band_{scale}um"] = slope, bend
    found["single_file"] = found[f"band_{SCALES_UM[0]}um"] - found[f"band_{SCALES_UM[-1]}um"]
    if stains is not None:
        green = cv2.extractChannel(pixels.rgb, 1)
        density = (stains.green / stains.typical).astype(np.float32)
        tables = density, np.clip(1.5 - density / STAINED, 0, 1)
        stain, pale = (smooth(cv2.LUT(green, table) * mask, STAIN_SCALES_UM) for table in tables)
        for scale in STAIN_SCALES_UM:
            found[f"pallor_{scale}um"] = read_values(pale[scale], at[scale])
            found[f"lining_{scale}um"] = read_slopes(stain[scale], at[scale], SIGMA)[1]
    # So few nuclei make up the finest slopes that the edge's effect cannot be divided out.
    for name in (f"border_{SCALES[0]}um", f"band_{SCALES[0]}um", "single_file"):
        found[name] = np.where(inside, found[name], np.nan)
    return found, inside


def _blur(image: Map, variance: float = 0, coarsest: int = SCALES[-1]) -> dict[int, Map]:
    """A Gaussian pyramid. It allows for the blur that the map has, and that reading it adds."""
    levels, wanted = {}, SIGMA**2 - SPLINE
    for scale in SCALES[: SCALES.index(coarsest) + 1]:
        sigma = math.sqrt(wanted - variance)
        blurred = cv2.GaussianBlur(image, (TAPS, TAPS), sigma, borderType=cv2.BORDER_CONSTANT)
        halved = cv2.resize(blurred, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        levels[scale], image = np.asarray(blurred, np.float32), np.asarray(halved, np.float32)
        variance = (wanted + HALVING) / 4
    return levels

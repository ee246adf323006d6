"""The glands of a `learned` model: each grows from a core, and its holes are filled."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import shapely

from glandwise import Bools, Glands, Pixels
from glandwise.tissue import Grid
from glandwise_plugins.segmenters.unet.model_file import FORMATS, open_network, read_weights
from glandwise_plugins.segmenters.unet.separation_kernels import spread

GLAND_LEVEL = 127
MIN_CORE_UM2 = 300.0
"""Beside a larger core, a smaller one is a speck in the rim, and would split the gland."""
MIN_SPREAD = 5.0
"""The standard deviation of green below which a patch is glass, with a scanner's noise."""


def find_glands(model: Path, pixels: Pixels, min_area_um2: float) -> Glands:
    """From the network's mean probabilities over the quarter turns that its format asks for."""
    rules, network = FORMATS[read_weights(model)[0]], open_network(model)
    total = np.zeros((2, *pixels.grid.shape), np.uint16)
    for turn in range(rules.turns):
        rgb, mask = np.rot90(pixels.rgb, turn), np.rot90(pixels.mask, turn)
        turned = Pixels(rgb, mask, Grid(pixels.grid.mpp, 0, 0, mask.shape[1], mask.shape[0]))
        total += np.rot90(network.predict(turned)[:2], -turn, (1, 2))
    total //= rules.turns
    return separate_glands(
        total[0] > GLAND_LEVEL, total[1] > rules.core_level, pixels, min_area_um2
    )


def separate_glands(gland: Bools, core: Bools, pixels: Pixels, min_area_um2: float) -> Glands:
    """Patch by patch, since labels for a whole region would take more memory than its pixels."""
    outlines = []
    for grid, patch in _patches(gland, pixels.grid, min_area_um2):
        window = pixels.grid.window(grid)
        if cv2.meanStdDev(pixels.rgb[window], mask=patch.view(np.uint8))[1][1, 0] >= MIN_SPREAD:
            glands = _grown(patch & core[window], patch, grid)
            outlines += list(glands.select(glands.areas >= min_area_um2))
    return _outermost(Glands.from_outlines(outlines))


def _patches(gland: Bools, grid: Grid, min_area_um2: float) -> Iterator[tuple[Grid, Bools]]:
    """Each connected patch of gland pixels, in its own box."""
    inside = gland.view(np.uint8)
    for contour in cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, width, height = cv2.boundingRect(contour)
        if width * height * grid.mpp**2 >= min_area_um2:
            box = Grid(grid.mpp, grid.left + left, grid.top + top, width, height)
            filled = np.zeros(box.shape, np.uint8)
            cv2.drawContours(filled, [contour], 0, 1, cv2.FILLED, offset=(-left, -top))
            yield box, (filled & inside[grid.window(box)]).view(bool)


def _grown(cores: Bools, patch: Bools, grid: Grid) -> Glands:
    _, numbered, stats, _ = cv2.connectedComponentsWithStats(cores.view(np.uint8), connectivity=4)
    labels = np.asarray(numbered, np.int32)
    areas = stats[:, cv2.CC_STAT_AREA] * grid.mpp**2
    labels *= (areas >= min(MIN_CORE_UM2, float(areas[1:].max(initial=0))))[labels]
    spread(labels, patch)
    return Glands.from_labels(labels.view(np.uint32), grid)  # the type that it takes uncopied


def _outermost(glands: Glands) -> Glands:
    """Holes are filled, so debris in a lumen is no gland of its own."""
    # `Glands.nested` does not do: the smoothed outlines of touching glands can cross.
    inner = shapely.STRtree(glands.polygons).query(glands.polygons, "contains_properly")[1]
    return glands.select(~np.isin(np.arange(len(glands)), inner))

"""From the shipped network's probabilities to glands, their lumens and their epithelium.

Decisions are taken on the network's own pixels, which are 4 um wide. They are written back into
the probabilities, so that all three layers are traced from the same smooth fields.
"""

from functools import partial

import cv2
import numpy as np

from glandwise import Bools, Bytes, Floats, Objects, Pixels
from glandwise_plugins.segmenters.unet.bands import trace_in_bands
from glandwise_plugins.segmenters.unet.separation_kernels import (
    Labels,
    count_edges,
    find_borders,
    keep_labels,
    spread,
    survey_labels,
)

SHRINK, PIXEL_UM2 = 2, 16.0
HALF, CORE_LEVEL = 127, 140
"""Of 255. Cores need more, so that a doubtful bridge does not join two glands."""
SURELY, SURELY_NOT = 185, 30
"""A core, and a hole in a gland, must reach these somewhere."""
YES, NO = 190, 65
MIN_CORE_UM2, MIN_HOLE_UM2, SPECK_UM2 = 130.0, 300.0, 30.0
MIN_LINING = 0.75
"""The share of a lumen's edge, within the region, along which there must be epithelium."""
MIN_CONTRAST = 20
"""Somewhere in a gland, green must vary by more than a scanner's noise does."""
SQUARE = np.ones((3, 3), np.uint8)


def trace_layers(chances: Bytes, pixels: Pixels, min_lumen_um2: float) -> dict[str, Objects]:
    """`chances` holds the probabilities of gland, core and lumen, and is overwritten."""
    _settle_fields(chances, pixels, min_lumen_um2)
    gland, lumen = (partial(_enlarge, field, pixels.mask) for field in chances[::2])

    def epithelium(rows: slice) -> Bytes:
        return np.minimum(gland(rows), ~lumen(rows))

    return {
        "glands": trace_in_bands(gland, pixels.grid, SPECK_UM2, holes=True),
        "lumens": trace_in_bands(lumen, pixels.grid, SPECK_UM2),
        "epithelium": trace_in_bands(epithelium, pixels.grid, SPECK_UM2, holes=True),
    }


def _settle_fields(chances: Bytes, pixels: Pixels, min_lumen_um2: float) -> None:
    """Make the fields of gland and lumen over 127 in glands, and in lumens."""
    gland, core, lumen = chances
    lumens = _find_lumens(gland, lumen, pixels.mask[::SHRINK, ::SHRINK], min_lumen_um2)
    found, borders = _find_glands(gland, core, lumens, pixels)
    _overrule(gland, found)
    np.minimum(gland, NO, out=gland, where=borders)
    cv2.GaussianBlur(gland, (3, 3), 0.7, gland)  # or borders would show the steps of the pixels
    np.maximum(gland, YES, out=gland, where=_dilate(lumens) & found)
    np.minimum(gland, HALF, out=gland, where=borders)
    _overrule(lumen, lumens & found & ~_dilate(borders))


def _find_lumens(gland: Bytes, lumen: Bytes, inside: Bools, min_area_um2: float) -> Bools:
    """The spaces that are large and lie within epithelium. Other large ones leave `gland`."""
    spaces = _fill_holes(lumen > HALF, np.zeros(lumen.shape, bool))
    labels, areas, _ = _label(spaces, spaces, 8)
    lined, total = count_edges(labels, _dilate(spaces) & ~spaces & inside, gland > HALF, len(areas))
    large, enclosed = areas >= min_area_um2, (total > 0) & (lined >= MIN_LINING * total)
    keep_labels(labels, large)
    spaces = labels > 0
    keep_labels(labels, enclosed)
    lumens = labels > 0
    gland[spaces & ~lumens] = 0
    return lumens


def _find_glands(gland: Bytes, core: Bytes, lumens: Bools, pixels: Pixels) -> tuple[Bools, Bools]:
    """The pixels of glands, each of which grows from a core, and those that touch another gland."""
    patches = _fill_holes((gland > HALF) | _dilate(lumens), gland < SURELY_NOT)
    labels, areas, sure = _label((core > CORE_LEVEL) & patches | lumens, (core > SURELY) | lumens)
    keep_labels(labels, (areas >= MIN_CORE_UM2) & sure)
    spread(labels, patches)
    keep_labels(labels, survey_labels(labels, _find_texture(pixels), len(areas))[1])
    return labels > 0, find_borders(labels)


def _label(mask: Bools, marked: Bools, connectivity: int = 4) -> tuple[Labels, Floats, Bools]:
    """A number for each connected piece. By number: its um^2, and whether a pixel is marked."""
    count, numbered = cv2.connectedComponents(mask.view(np.uint8), connectivity=connectivity)
    labels = np.asarray(numbered, np.int32)
    sizes, holding = survey_labels(labels, marked, count)
    return labels, sizes.astype(float) * PIXEL_UM2, holding


def _dilate(mask: Bools) -> Bools:
    return np.asarray(cv2.dilate(mask.view(np.uint8), SQUARE)).view(bool)


def _fill_holes(mask: Bools, sure: Bools) -> Bools:
    """Only a hole that is not tiny, and has a `sure` pixel, stays."""
    gaps, areas, holding = _label(~mask, sure)
    stays = (areas >= MIN_HOLE_UM2) & holding
    stays[gaps[[0, -1]]] = stays[gaps[:, [0, -1]]] = True
    keep_labels(gaps, stays)
    return np.asarray(gaps == 0)


def _find_texture(pixels: Pixels) -> Bools:
    green = np.ascontiguousarray(pixels.rgb[::SHRINK, ::SHRINK, 1])
    textured = cv2.morphologyEx(green, cv2.MORPH_GRADIENT, SQUARE) > MIN_CONTRAST
    textured &= ~_dilate(~pixels.mask[::SHRINK, ::SHRINK])  # what lies outside is no texture
    return textured


def _overrule(field: Bytes, wanted: Bools) -> None:
    """Make a field say what was decided, and keep its values wherever it does so already."""
    wrong = (field > HALF) != wanted
    field[wrong] = np.where(wanted[wrong], YES, NO)


def _enlarge(field: Bytes, mask: Bools, rows: slice) -> Bytes:
    """Some rows of a field on the region's pixels."""
    first = max(rows.start // SHRINK - 1, 0)
    enlarged = cv2.resize(field[first : rows.stop // SHRINK + 2], None, fx=SHRINK, fy=SHRINK)
    wanted = enlarged[rows.start - SHRINK * first : rows.stop - SHRINK * first, : mask.shape[1]]
    return np.asarray(wanted * mask[rows].view(np.uint8), np.uint8)

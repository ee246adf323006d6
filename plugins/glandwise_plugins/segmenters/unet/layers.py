"""From the shipped network's probabilities to glands, their lumens and their epithelium.

Decisions are taken on the network's own pixels, which are 4 um wide. They are written back into
the probabilities, so that all three layers are traced from the same smooth fields.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from glandwise import Bools, Bytes, Floats, Objects, Pixels
from glandwise_plugins.segmenters.unet.separation_kernels import spread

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

Labels = NDArray[np.int32]


def trace_layers(chances: Bytes, pixels: Pixels, min_lumen_um2: float) -> dict[str, Objects]:
    """The three layers, from what `settle_fields` takes."""
    gland, lumen = settle_fields(chances, pixels, min_lumen_um2)
    glands = Objects.from_field(gland, pixels.grid, SPECK_UM2, holes=True)
    lumens = Objects.from_field(lumen, pixels.grid, SPECK_UM2)
    np.minimum(gland, np.invert(lumen, out=lumen), out=gland)
    epithelium = Objects.from_field(gland, pixels.grid, SPECK_UM2, holes=True)
    return {"glands": glands, "lumens": lumens, "epithelium": epithelium}


def settle_fields(chances: Bytes, pixels: Pixels, min_lumen_um2: float) -> tuple[Bytes, Bytes]:
    """Fields on the region's pixels that are over 127 in glands, and in lumens.

    `chances` holds the probabilities of gland, core and lumen, and is overwritten.
    """
    gland, core, lumen = chances
    mask = pixels.mask
    spaces = _fill_holes(lumen > HALF, np.zeros(lumen.shape, bool))
    lumens, gaps = _sort_spaces(spaces, gland > HALF, mask[::SHRINK, ::SHRINK], min_lumen_um2)
    gland[gaps] = 0
    walled = _dilate(lumens)
    patches = _fill_holes((gland > HALF) | walled, gland < SURELY_NOT)
    labels = _label_cores((core > CORE_LEVEL) & patches | lumens, (core > SURELY) | lumens)
    spread(labels, patches)
    _drop_blank(labels, pixels)
    borders = _find_borders(labels)
    _overrule(gland, labels > 0)
    gland[borders] = np.minimum(gland[borders], NO)
    cv2.GaussianBlur(gland, (3, 3), 0.7, gland)  # or borders would show the steps of the pixels
    walled &= labels > 0
    gland[walled] = np.maximum(gland[walled], YES)
    gland[borders] = np.minimum(gland[borders], HALF)
    _overrule(lumen, lumens & (labels > 0) & ~_dilate(borders))
    return _enlarge(gland, mask), _enlarge(lumen, mask)


def _label(mask: Bools, connectivity: int = 4) -> tuple[Labels, Floats]:
    """A number for each connected piece, and the area in um^2 that has each number."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(
        mask.view(np.uint8), connectivity=connectivity
    )
    return np.asarray(labels, np.int32), np.asarray(stats[:, cv2.CC_STAT_AREA] * PIXEL_UM2)


def _holding(labels: Labels, marked: Bools) -> Bools:
    """For each label, whether it has a marked pixel."""
    found = np.zeros(labels.max() + 1, bool)
    found[labels[marked]] = True
    return found


def _label_cores(cores: Bools, sure: Bools) -> Labels:
    labels, areas = _label(cores)
    labels[cores] *= ((areas >= MIN_CORE_UM2) & _holding(labels, sure))[labels[cores]]
    return labels


def _dilate(mask: Bools) -> Bools:
    return np.asarray(cv2.dilate(mask.view(np.uint8), SQUARE)).view(bool)


def _fill_holes(mask: Bools, sure: Bools) -> Bools:
    """Only a hole that is not tiny, and has a `sure` pixel, stays."""
    gaps, areas = _label(~mask)
    filled = (areas < MIN_HOLE_UM2) | ~_holding(gaps, sure)
    filled[gaps[[0, -1]]] = filled[gaps[:, [0, -1]]] = False
    return mask | filled[gaps]


def _sort_spaces(
    spaces: Bools, gland: Bools, inside: Bools, min_area_um2: float
) -> tuple[Bools, Bools]:
    """Of the spaces that are large enough: those within epithelium, and the others."""
    labels, areas = _label(spaces, 8)
    edge = _dilate(spaces) & ~spaces & inside
    beside = _neighbours(labels, edge).max(axis=0)
    lined, total = (
        np.bincount(part, minlength=len(areas)) for part in (beside[gland[edge]], beside)
    )
    large, enclosed = areas >= min_area_um2, (total > 0) & (lined >= MIN_LINING * total)
    lumens, gaps, numbers = spaces.copy(), spaces.copy(), labels[spaces]
    lumens[spaces], gaps[spaces] = (large & enclosed)[numbers], (large & ~enclosed)[numbers]
    return lumens, gaps


def _neighbours(labels: Labels, where: Bools) -> Labels:
    """The labels of the 3 x 3 pixels round each chosen one, of shape (9, count)."""
    rows, columns = np.divmod(np.flatnonzero(where), where.shape[1])
    steps = np.indices((3, 3)).reshape(2, 9, 1) - 1
    at = (rows + steps[0]).clip(0, len(where) - 1), (columns + steps[1]).clip(0, where.shape[1] - 1)
    return np.asarray(labels[at])


def _drop_blank(labels: Labels, pixels: Pixels) -> None:
    green = np.ascontiguousarray(pixels.rgb[::SHRINK, ::SHRINK, 1])
    textured = cv2.morphologyEx(green, cv2.MORPH_GRADIENT, SQUARE) > MIN_CONTRAST
    textured &= ~_dilate(~pixels.mask[::SHRINK, ::SHRINK])  # what lies outside is no texture
    blank = ~_holding(labels, textured)
    if blank[1:].any():
        labels[blank[labels]] = 0


def _find_borders(labels: Labels) -> Bools:
    """The pixels of a gland that touch another gland."""
    borders, inside = np.zeros(labels.shape, bool), labels > 0
    before, after, both = slice(None, -1), slice(1, None), slice(None)
    pairs = (before, after), (after, before), (both, both)
    for rows, columns in ((0, 0), (0, 1), (0, 2), (2, 0)):
        first, second = zip(pairs[rows], pairs[columns], strict=True)
        touching = (labels[first] != labels[second]) & inside[first] & inside[second]
        borders[first] |= touching
        borders[second] |= touching
    return borders


def _overrule(field: Bytes, wanted: Bools) -> None:
    """Make a field say what was decided, and keep its values wherever it does so already."""
    wrong = (field > HALF) != wanted
    field[wrong] = np.where(wanted[wrong], YES, NO)


def _enlarge(field: Bytes, mask: Bools) -> Bytes:
    enlarged = cv2.resize(field, None, fx=SHRINK, fy=SHRINK)[: mask.shape[0], : mask.shape[1]]
    return np.asarray(enlarged * mask, np.uint8)

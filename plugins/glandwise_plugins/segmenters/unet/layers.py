"""From the shipped network's probabilities to glands, their lumens and their epithelium.

Decisions are taken on the network's own pixels, which are 4 um wide. They are written back into
the probabilities, so that all three layers are traced from the same smooth fields.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from glandwise import Bools, Bytes
from glandwise_plugins.segmenters.unet.separation_kernels import spread

SHRINK, PIXEL_UM2 = 2, 16.0
HALF, CORE_LEVEL = 127, 160
"""Of 255. Cores need more, so that a doubtful bridge does not join two glands."""
MIN_CORE_UM2, MIN_HOLE_UM2 = 100.0, 300.0
MIN_LINING = 0.75
"""The share of a lumen's edge, within the region, along which there must be epithelium."""
SQUARE = np.ones((3, 3), np.uint8)

Labels = NDArray[np.int32]


def settle_fields(chances: Bytes, mask: Bools, min_lumen_um2: float) -> tuple[Bytes, Bytes]:
    """Fields on the mask's pixels that are over 127 in glands, and in lumens.

    `chances` holds the probabilities of gland, core and lumen, and is overwritten.
    """
    gland, core, lumen = chances
    spaces = _fill_holes(lumen > HALF)
    lumens = _keep_lined(spaces, gland > HALF, mask[::SHRINK, ::SHRINK], min_lumen_um2)
    walled = _dilate(lumens)
    patches = _fill_holes((gland > HALF) | walled, MIN_HOLE_UM2)
    labels = _label_large((core > CORE_LEVEL) & patches | lumens, MIN_CORE_UM2)
    spread(labels, patches)
    borders = _find_borders(labels)
    _overrule(gland, labels > 0)
    gland[walled] = np.maximum(gland[walled], 200)
    gland[borders] = HALF
    _overrule(lumen, lumens & ~_dilate(borders))
    return _enlarge(gland, mask), _enlarge(lumen, mask)


def _label(mask: Bools, connectivity: int = 4) -> tuple[Labels, NDArray[np.float64]]:
    """A number for each connected piece, and the area in um^2 that has each number."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(
        mask.view(np.uint8), connectivity=connectivity
    )
    return np.asarray(labels, np.int32), stats[:, cv2.CC_STAT_AREA] * PIXEL_UM2


def _label_large(mask: Bools, min_area_um2: float) -> Labels:
    labels, areas = _label(mask)
    labels[mask] *= (areas >= min_area_um2)[labels[mask]]
    return labels


def _dilate(mask: Bools) -> Bools:
    return np.asarray(cv2.dilate(mask.view(np.uint8), SQUARE)).view(bool)


def _fill_holes(mask: Bools, max_area_um2: float = np.inf) -> Bools:
    rings, nesting = cv2.findContours(mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    filled = mask.astype(np.uint8)
    for index in np.flatnonzero(nesting[0, :, 3] >= 0) if rings else ():
        if cv2.contourArea(rings[index]) * PIXEL_UM2 < max_area_um2:
            cv2.fillPoly(filled, [rings[index]], 1)
    return filled.view(bool)


def _keep_lined(spaces: Bools, gland: Bools, inside: Bools, min_area_um2: float) -> Bools:
    """The spaces that are large enough, and lie within epithelium."""
    labels, areas = _label(spaces, 8)
    edge = _dilate(spaces) & ~spaces & inside
    beside = _neighbours(labels, edge).max(axis=0)
    lined, total = (np.bincount(part, minlength=len(areas)) for part in (beside[gland[edge]], beside))
    kept = (areas >= min_area_um2) & (total > 0) & (lined >= MIN_LINING * total)
    lumens = spaces.copy()
    lumens[spaces] = kept[labels[spaces]]
    return lumens


def _neighbours(labels: Labels, where: Bools) -> Labels:
    """The labels of the 3 x 3 pixels round each chosen one, of shape (9, count)."""
    rows, columns = np.divmod(np.flatnonzero(where), where.shape[1])
    steps = np.indices((3, 3)).reshape(2, 9, 1) - 1
    at = (rows + steps[0]).clip(0, len(where) - 1), (columns + steps[1]).clip(0, where.shape[1] - 1)
    return labels[at]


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
    field[wrong] = np.where(wanted[wrong], 200, 55)


def _enlarge(field: Bytes, mask: Bools) -> Bytes:
    enlarged = cv2.resize(field, None, fx=SHRINK, fy=SHRINK)[: mask.shape[0], : mask.shape[1]]
    return np.asarray(enlarged * mask, np.uint8)

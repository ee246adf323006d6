"""From stained cells to tissue with its lumens, and without the bays of glass along its edge."""

import cv2
import numpy as np

from glandwise.arrays import Bools
from glandwise.usable.maps import Maps
from glandwise.usable.masks import (
    CELL_UM,
    Patches,
    closed,
    grown,
    opened,
    sample_of,
    share_of,
    square,
)

SOLID_GAP_UM, WASHED_OUT_GAP_UM = 10.0, 50.0  # radii of the gaps that are closed
SMALLEST_PIECE_UM2 = 2_500.0
LARGEST_BARE_LUMEN_UM2, LARGEST_LUMEN_UM2 = 2e5, 4e6
WIDEST_MOUTH_UM = 700.0
LINING_UM = 32.0
MOST_CLEAR = 15  # % of the stained cells
CLEAR, DEEPEST_BAY_UM = 0.4, 250.0  # a share of the density of the tissue nearby


def solidity(stained: Bools) -> float:
    """From 0 for a washed-out section, which shows only strands and nuclei, to 1 for most."""
    share = share_of(stained, closed(stained, SOLID_GAP_UM))
    return float(np.interp(share, [0.7, 0.9], [0, 1]))


def join_stain(stained: Bools, solid: float) -> Bools:
    """The less solid a section is, the wider the gaps that are closed in it."""
    return closed(stained, WASHED_OUT_GAP_UM + solid * (SOLID_GAP_UM - WASHED_OUT_GAP_UM))


def edge_share(tissue: Bools) -> float:
    """How much of the picture's edge is tissue. In a patch from within a section, most is."""
    return float(np.concatenate([tissue[0], tissue[-1], tissue[:, 0], tissue[:, -1]]).mean())


def without_fringe(tissue: Bools, glass: Bools, maps: Maps) -> Bools:
    """Peels off what is nearly clear and open to the glass: bays, tears and frayed edges."""
    wide = opened(glass, 16)  # a sliver between a lumen and the picture's edge is no way out
    if not wide.any() or edge_share(tissue) > 0.65:
        return tissue
    patches = Patches(glass)
    glass = patches.only(patches.count(wide) > 0)
    level = cv2.dilate(maps.mean_density[1], square(100))
    # Were more than a few cells to count as clear, they would join up through all the tissue.
    palest = np.percentile(sample_of(maps.density[1], tissue & maps.stained), MOST_CLEAR)
    limit = np.minimum(cv2.convertScaleAbs(level, alpha=CLEAR), np.uint8(palest))
    near = cv2.dilate(glass.view(np.uint8), square(2 * DEEPEST_BAY_UM)).view(bool)
    clear = Patches(tissue & near & (maps.density[1] < limit))
    peeled = clear.only(clear.count(grown(glass, CELL_UM)) > 0)
    pieces = Patches(opened(tissue & ~peeled, CELL_UM), corners=False)
    kept = pieces.only(pieces.areas >= SMALLEST_PIECE_UM2)
    return kept if share_of(kept, tissue & maps.stained) > 0.8 else tissue  # or it was no fringe


def with_lumens(tissue: Bools, unseen: Bools, nuclear: Bools) -> Bools:
    """Adds the clear areas that tissue encloses, or would if the picture went on.

    Beyond the picture's edge, and in `unseen`, nothing is known. A lumen that is cut there has
    more wall than mouth. One in a corner, or a very large one, must be lined with nuclei.
    """
    clear = Patches(~(tissue | unseen), corners=False)
    beyond = grown(np.pad(unseen, 1, constant_values=True), CELL_UM)[1:-1, 1:-1]
    mouths, walls = clear.count(beyond), clear.count(grown(tissue, CELL_UM))
    # A row of cells along a slanting wall is shorter than the wall.
    ratio = mouths / np.maximum(1.11 * walls, 1)
    possible = (mouths * CELL_UM <= WIDEST_MOUTH_UM) & (clear.areas <= LARGEST_LUMEN_UM2)
    is_walled = (ratio <= (1.15 if edge_share(tissue) > 0.4 else 0.8)) | (clear.areas < 400)
    sure = possible & is_walled & (clear.areas <= LARGEST_BARE_LUMEN_UM2)
    filled = tissue | clear.only(sure)
    usual = share_of(nuclear, tissue)
    for box, patch in clear.crops(possible & ~sure & (ratio <= 1.7), LINING_UM):
        lining = grown(patch, LINING_UM) & tissue[box]
        if share_of(nuclear[box], lining) > 1.1 * usual:
            filled[box] |= patch
    return filled

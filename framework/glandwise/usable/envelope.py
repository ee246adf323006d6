"""From stained cells to tissue with its lumens, and without the bays of glass along its edge."""

import numpy as np

from glandwise.arrays import Bools
from glandwise.usable.masks import CELL_UM, Patches, closed, grown

SOLID_GAP_UM, WASHED_OUT_GAP_UM = 10.0, 50.0  # radii of the gaps that are closed
SMALLEST_PIECE_UM2 = 2_500.0
LARGEST_BARE_LUMEN_UM2, LARGEST_LUMEN_UM2 = 2e5, 4e6
WIDEST_MOUTH_UM = 700.0
LINING_UM = 32.0


def join_stain(stained: Bools) -> Bools:
    """A washed-out section shows only strands and nuclei, so wider gaps are closed in it."""
    solid = closed(stained, SOLID_GAP_UM)
    share = np.count_nonzero(stained) / max(np.count_nonzero(solid), 1)
    gap = float(np.interp(share, [0.7, 0.9], [WASHED_OUT_GAP_UM, SOLID_GAP_UM]))
    pieces = Patches(closed(stained, gap) if gap > SOLID_GAP_UM + CELL_UM else solid)
    return pieces.only(pieces.areas >= SMALLEST_PIECE_UM2)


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
    sure = (
        possible & ((ratio <= 0.8) | (clear.areas < 400)) & (clear.areas <= LARGEST_BARE_LUMEN_UM2)
    )
    filled = tissue | clear.only(sure)
    usual = np.count_nonzero(nuclear & tissue) / max(np.count_nonzero(tissue), 1)
    for box, patch in clear.crops(possible & ~sure & (ratio <= 1.7), LINING_UM):
        lining = grown(patch, LINING_UM) & tissue[box]
        if np.count_nonzero(lining & nuclear[box]) > 1.3 * usual * np.count_nonzero(lining):
            filled[box] |= patch
    return filled

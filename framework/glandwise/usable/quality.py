"""How sharp and how strongly stained the usable tissue is."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from glandwise.arrays import Bools, Floats
from glandwise.tissue.grid import Grid
from glandwise.usable.maps import UNIT, Maps
from glandwise.usable.usable import BLOCK_COLUMNS

BLOCK = 32  # pixels of 2 um a side in which sharpness is judged
STRIP = 256  # pixels a side that are filtered at once
LEAST_CONTRAST = 1.0  # grey levels: smooth stroma has no edge to judge by
LEAST_NOISE = 0.01  # grey levels: a block with less is painted, and not scanned


def judge_blocks(maps: Maps, usable: Bools) -> Floats:
    """A row for each block with tissue, whose columns are `BLOCK_COLUMNS`.

    Sharpness is the contrast at one scale over that at twice the scale, so stain and the amount
    of structure cancel out. It is the lower of 2 against 4 um and 4 against 8 um: in tissue that
    is far out of focus, only the camera's noise is left at 2 um.
    """
    grid, parts = maps.fine_grid, [np.empty((0, len(BLOCK_COLUMNS)))]
    for tile in grid.tiles(STRIP, STRIP):
        rows, columns = grid.window(tile)
        cells = np.s_[
            rows.start // 2 : -(-rows.stop // 2), columns.start // 2 : -(-columns.stop // 2)
        ]
        if usable[cells].any():
            green = np.ascontiguousarray(maps.fine_green[rows, columns]).astype(np.float32)
            stained = usable[cells] & maps.stained[cells]
            planes = usable[cells], stained, stained * maps.density[1][cells]
            parts.append(_blocks(tile, green, planes))
    blocks = np.concatenate(parts)
    return np.asarray(blocks[blocks[:, BLOCK_COLUMNS.index("share")] > 0])


def _blocks(tile: Grid, green: NDArray[Any], planes: Iterable[NDArray[Any]]) -> Floats:
    size = max(round(tile.width / BLOCK), 1), max(round(tile.height / BLOCK), 1)

    def means(plane: NDArray[Any]) -> Floats:
        small = cv2.resize(np.asarray(plane, np.float32), size, interpolation=cv2.INTER_AREA)
        return np.asarray(small, float).ravel()

    contrasts = []
    for _ in range(3):
        detail = cv2.subtract(green, cv2.GaussianBlur(green, (5, 5), 0))
        contrasts.append(np.maximum(np.sqrt(means(detail * detail)), 1e-6))
        green = cv2.pyrDown(green)
    (fine, middle, coarse), (share, stained, density) = contrasts, map(means, planes)
    judged = (coarse > LEAST_CONTRAST) & (fine > LEAST_NOISE) & (min(tile.shape) >= BLOCK / 2)
    sharpness = np.where(judged, np.minimum(fine / middle, middle / coarse), np.nan)
    places = np.indices(size[::-1]).reshape(2, -1)[::-1].T + 0.5
    centres = tile.to_um(places * (tile.width / size[0], tile.height / size[1]))
    return np.column_stack([centres, share, sharpness, stained, density / UNIT / np.log(10)])

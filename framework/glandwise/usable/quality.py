"""How sharp and how strongly stained the usable tissue is."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from glandwise.arrays import Bools
from glandwise.tissue.grid import Grid
from glandwise.usable.maps import Maps

BLOCK = 32  # pixels of 2 um a side in which sharpness is judged
STRIP = 256  # pixels a side that are filtered at once
LEAST_CONTRAST = 1.0  # grey levels: smooth stroma has no edge to judge by
BLURRED = 0.58  # real tissue under a Gaussian blur of about 2.5 um


def sharpness_of(maps: Maps, usable: Bools) -> tuple[float, float]:
    """The median sharpness of the tissue's blocks, and the share of it that is blurred.

    Sharpness is the contrast at one scale over that at twice the scale, so stain and the amount
    of structure cancel out. It is the lower of 2 against 4 um and 4 against 8 um: in tissue that
    is far out of focus, only the camera's noise is left at 2 um.
    """
    pixels, parts = maps.pixels, []
    whole = Grid(1, 0, 0, pixels.grid.width, pixels.grid.height)
    for tile in whole.tiles(STRIP, STRIP):
        rows, columns = whole.window(tile)
        cells = usable[
            rows.start // 2 : -(-rows.stop // 2), columns.start // 2 : -(-columns.stop // 2)
        ]
        if 8 * np.count_nonzero(cells) > BLOCK**2 and min(tile.shape) >= BLOCK / 2:
            green = np.ascontiguousarray(pixels.rgb[rows, columns, 1]).astype(np.float32)
            parts.append(_blocks(green, cells))
    weights, fine, middle, coarse = np.concatenate([np.empty((4, 0)), *parts], axis=1)
    judged = (weights > 0.5) & (coarse > LEAST_CONTRAST)
    if not judged.any():
        return math.nan, math.nan
    fine, middle, coarse = fine[judged], np.maximum(middle[judged], 1e-6), coarse[judged]
    sharpness = np.minimum(fine / middle, middle / coarse)
    blurred = weights[judged] @ (sharpness < BLURRED) / weights[weights > 0.5].sum()
    return float(np.median(sharpness)), float(blurred)


def _blocks(green: NDArray[Any], cells: Bools) -> NDArray[Any]:
    """For each block: its share of tissue, and its contrast at three scales."""
    size = max(round(green.shape[1] / BLOCK), 1), max(round(green.shape[0] / BLOCK), 1)
    rows = [cv2.resize(cells.astype(np.float32), size, interpolation=cv2.INTER_AREA)]
    for _ in range(3):
        detail = cv2.subtract(green, cv2.GaussianBlur(green, (5, 5), 0))
        rows.append(np.sqrt(cv2.resize(detail * detail, size, interpolation=cv2.INTER_AREA)))
        green = cv2.pyrDown(green)
    return np.reshape(rows, (4, -1))

"""The compiled loop of `lbp`."""

import numpy as np
from numpy.typing import NDArray

from glandwise import Bools, Bytes, Ints
from glandwise.compiled import kernel

SIDE = 2**0.5 - 1  # a diagonal point's bilinear weight on each side pixel, if the corner's is 1


@kernel
def count_codes(rgb: Bytes, table: NDArray[np.float32], counted: Bools) -> Ints:
    """How often each 8-bit code occurs in the image `table[red, green]`, off its border.

    Bit k is set if the point one pixel away, at k times 45 degrees, is at least the pixel's value.
    """
    height, width = counted.shape
    rows, codes = np.empty((3, width), np.float32), np.empty(width, np.uint8)
    counts, side = np.zeros((2, 256), np.int64), np.float32(SIDE)
    for y in range(height):
        above, here, below = rows[(y + 1) % 3], rows[(y + 2) % 3], rows[y % 3]
        for x in range(width):
            below[x] = table[rgb[y, x, 0], rgb[y, x, 1]]
        if y < 2:
            continue
        for x in range(width - 2):
            centre = here[x + 1]
            east, north = here[x + 2] - centre, above[x + 1] - centre
            west, south = here[x] - centre, below[x + 1] - centre
            codes[x] = (
                (east >= 0)
                | (above[x + 2] - centre + side * (east + north) >= 0) << 1
                | (north >= 0) << 2
                | (above[x] - centre + side * (west + north) >= 0) << 3
                | (west >= 0) << 4
                | (below[x] - centre + side * (west + south) >= 0) << 5
                | (south >= 0) << 6
                | (below[x + 2] - centre + side * (east + south) >= 0) << 7
            )
        for x in range(width - 2):
            counts[x & 1, codes[x]] += counted[y - 1, x + 1]
    totals: Ints = counts[0] + counts[1]
    return totals

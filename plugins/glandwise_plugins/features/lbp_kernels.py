"""The compiled loops of `lbp`."""

import numpy as np
from numpy.typing import NDArray

from glandwise import Bools, Bytes, Floats, Ints
from glandwise.compiled import kernel
from glandwise_plugins.strips_kernels import Box

Row = NDArray[np.float32]

SIDE = 2**0.5 - 1  # a diagonal point's bilinear weight on each side pixel, if the corner's is 1


@kernel
def count_codes(rgb: Bytes, region: Bools, box: Box, mixes: Floats, palest: int) -> Ints:
    """For two stains: how often each 8-bit code occurs in a box that is off the image's border.

    Stain i is `mixes[i, 0, red] + mixes[i, 1, green]`. A pixel counts if its green is under
    `palest`, and the 3 x 3 pixels round it are in the region.
    """
    top, bottom, left, right = box[0] - 1, box[1] + 1, box[2] - 1, box[3] + 1
    width = right - left
    rows, stained = np.empty((2, 3, width), np.float32), np.empty((3, width), np.bool_)
    codes, counted = np.empty((2, width - 2), np.uint8), np.empty(width - 2, np.bool_)
    counts = np.zeros((2, 2, 256), np.int64)
    for y in range(top, bottom):
        above, here, below = (y + 1) % 3, (y + 2) % 3, y % 3
        colours = rgb[y, left:right]
        for x in range(width):
            red, green = colours[x, 0], colours[x, 1]
            rows[0, below, x] = mixes[0, 0, red] + mixes[0, 1, green]
            rows[1, below, x] = mixes[1, 0, red] + mixes[1, 1, green]
            stained[below, x] = green < palest
        if y < top + 2:
            continue
        for x in range(width - 2):
            counted[x] = stained[here, x + 1]
        for row in range(y - 2, y + 1):
            inside = region[row, left:right]
            for x in range(width - 2):
                counted[x] &= inside[x] & inside[x + 1] & inside[x + 2]
        for stain in range(2):
            _encode(rows[stain, above], rows[stain, here], rows[stain, below], codes[stain])
        for x in range(width - 2):
            counts[x & 1, 0, codes[0, x]] += counted[x]
            counts[x & 1, 1, codes[1, x]] += counted[x]
    totals: Ints = counts[0] + counts[1]
    return totals


@kernel
def _encode(above: Row, here: Row, below: Row, codes: Bytes) -> None:
    """Bit k is set if the point a pixel away, at k times 45 degrees, is at least the pixel."""
    side = np.float32(SIDE)
    for x in range(len(codes)):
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

"""Compiled loops that walk round the patches of an image with a border of zeros.

With `floor` 0 a patch is 4-connected pixels of one non-zero value; otherwise of at least `floor`.
A crack is a side of a pixel at a patch's edge: 4 * the flat index + (left, top, right, bottom).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from glandwise.arrays import Floats, Ints
from glandwise.compiled import kernel


@kernel
def trace_cracks(image: NDArray[Any], starts: Ints, floor: int) -> tuple[Ints, Ints]:
    """The cracks of each ring, and where each ring begins, given the pixels that start a run.

    Outer rings run clockwise as displayed, and holes the other way.
    """
    width = image.shape[1]
    flat = image.ravel()
    outward = np.array([-1, -width, 1, width])
    seen = np.zeros(flat.size // 8 + 1, np.uint8)  # one bit a pixel: its left side was crossed
    cracks, offsets = [0][:0], [0]
    for start in starts:
        if seen[start >> 3] >> (start & 7) & 1:
            continue
        pixel, side, value = start, 0, flat[start]
        while True:
            cracks.append(4 * pixel + side)
            seen[pixel >> 3] |= (side == 0) << (pixel & 7)
            ahead = pixel + outward[(side + 1) & 3]
            corner = ahead + outward[side]
            if not (flat[ahead] >= floor if floor else flat[ahead] == value):
                side = (side + 1) & 3
            elif flat[corner] >= floor if floor else flat[corner] == value:
                pixel, side = corner, (side + 3) & 3
            else:
                pixel = ahead
            if pixel == start and side == 0:
                break
        offsets.append(len(cracks))
    return np.array(cracks), np.array(offsets)


@kernel
def crack_points(image: NDArray[Any], cracks: Ints, floor: int) -> Floats:
    """A point on each crack, without the border: where the image passes `floor`, or its middle."""
    width = image.shape[1]
    flat = image.ravel()
    points = np.empty((len(cracks), 2))
    for index in range(len(cracks)):
        pixel, side = cracks[index] >> 2, cracks[index] & 3
        across, down = (side == 2) - (side == 0), (side == 3) - (side == 1)
        reach = 0.5
        if floor:
            inner, outer = float(flat[pixel]), float(flat[pixel + across + down * width])
            reach = (inner - floor + 0.5) / (inner - outer)
        row = int((pixel + 0.5) / width)
        points[index, 0] = pixel - row * width - 0.5 + across * reach
        points[index, 1] = row - 0.5 + down * reach
    return points

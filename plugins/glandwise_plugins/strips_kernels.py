"""Covers a mask with flat boxes, which skip its glass and fit into the processor's cache."""

import numpy as np

from glandwise import Bools
from glandwise.compiled import kernel

Box = tuple[int, int, int, int]
"""The first row and the row after the last, and the same for columns."""

GAP = 64  # columns: a narrower gap saves less than another box costs


@kernel
def find_strips(mask: Bools, rows: int, margin: int) -> list[Box]:
    """Boxes that hold each pixel of the mask once, but for those within `margin` of its edge."""
    height, width = mask.shape
    boxes = []
    for top in range(margin, height - margin, rows):
        bottom, used = min(top + rows, height - margin), np.zeros(width, np.bool_)
        for y in range(top, bottom):
            for x in range(width):
                used[x] |= mask[y, x]
        left = right = -1
        for x in range(margin, width - margin + GAP):
            if x < width - margin and used[x]:
                left, right = x if left < 0 else left, x + 1
            elif left >= 0 and x - right >= GAP - 1:
                boxes.append((top, bottom, left, right))
                left = -1
    return boxes

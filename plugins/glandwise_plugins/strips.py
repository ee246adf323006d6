"""Covers a mask with flat boxes, which skip its glass and fit into the processor's cache."""

from collections.abc import Iterator

import numpy as np

from glandwise import Bools

Box = tuple[int, int, int, int]
"""The first row and the row after the last, and the same for columns."""

ROWS = 256
GAP = 64  # columns: a narrower gap saves less than another box costs


def find_strips(mask: Bools, margin: int) -> Iterator[Box]:
    """Boxes that hold each pixel of the mask once, but for those within `margin` of its edge."""
    height, width = mask.shape
    for top in range(margin, height - margin, ROWS):
        strip = mask[top : min(top + ROWS, height - margin), margin : width - margin]
        columns = np.flatnonzero(strip.any(axis=0))
        if not len(columns):
            continue
        for run in np.split(columns, np.flatnonzero(np.diff(columns) > GAP) + 1):
            left, right = int(run[0]), int(run[-1]) + 1
            rows = np.flatnonzero(strip[:, left:right].any(axis=1))
            yield top + int(rows[0]), top + int(rows[-1]) + 1, margin + left, margin + right

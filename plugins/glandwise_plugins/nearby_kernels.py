"""Finds the points near a point, without a list of all pairs: a slide has millions of nuclei."""

from typing import NamedTuple

import numpy as np

from glandwise import Floats, Ints
from glandwise.compiled import kernel


class Cells(NamedTuple):
    """Points sorted into square cells, which have an empty border."""

    points: Floats
    reach: float
    """The side of a cell."""
    width: int
    """The cells in a row."""
    homes: Ints
    """Each point's cell."""
    order: Ints
    """The points, cell by cell."""
    starts: Ints
    """Where each cell starts in `order`."""


def sort_into_cells(points: Floats, reach: float) -> Cells:
    """For finding the points that are up to `reach` apart. There must be at least one."""
    columns, rows = (np.floor(values / reach).astype(np.int64) for values in points.T)
    width = int(np.ptp(columns)) + 3
    homes = (rows - rows.min() + 1) * width + columns - columns.min() + 1
    starts = np.cumsum(np.bincount(homes + 1, minlength=homes.max() + width + 3))
    order = np.argsort(homes, kind="stable")
    return Cells(np.array(points, float, order="C"), float(reach), width, homes, order, starts)


@kernel
def list_nearby(cells: Cells, index: int, found: Ints) -> int:
    """Put the other points that are within reach of one into `found`, and count them."""
    points, count = cells.points, 0
    x, y = points[index, 0], points[index, 1]
    for row in range(-1, 2):
        middle = cells.homes[index] + row * cells.width
        for place in range(cells.starts[middle - 1], cells.starts[middle + 2]):
            other = found[count] = cells.order[place]
            across, down = points[other, 0] - x, points[other, 1] - y
            count += (across * across + down * down < cells.reach * cells.reach) & (other != index)
    return count

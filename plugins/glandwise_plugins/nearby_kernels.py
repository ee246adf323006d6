"""Finds the points near a point, without a list of all pairs: a slide has millions of nuclei."""

import numpy as np

from glandwise import Floats, Ints, kernel


@kernel
def sort_into_cells(points: Floats, reach: float) -> tuple[Ints, Ints, Ints, int]:
    """Square cells `reach` wide, with an empty border: each point's cell, the points in the order
    of their cells, where each cell starts in that order, and the cells in a row."""
    columns, rows = np.floor(points[:, 0] / reach), np.floor(points[:, 1] / reach)
    width = int(columns.max() - columns.min()) + 3
    cells = ((rows - rows.min() + 1) * width + columns - columns.min() + 1).astype(np.int64)
    starts = np.zeros(cells.max() + width + 4, np.int64)
    for cell in cells:
        starts[cell + 2] += 1
    starts = np.cumsum(starts)
    order = np.empty(len(points), np.int64)
    for index in range(len(points)):
        order[starts[cells[index] + 1]] = index
        starts[cells[index] + 1] += 1
    return cells, order, starts, width


@kernel
def list_nearby(
    points: Floats, index: int, reach: float, sorting: tuple[Ints, Ints, Ints, int], found: Ints
) -> int:
    """Put the other points that are closer than `reach` into `found`, and count them."""
    cells, order, starts, width = sorting
    x, y, count = points[index, 0], points[index, 1], 0
    for row in range(-1, 2):
        middle = cells[index] + row * width
        for place in range(starts[middle - 1], starts[middle + 2]):
            other = found[count] = order[place]
            near = (points[other, 0] - x) ** 2 + (points[other, 1] - y) ** 2 < reach * reach
            count += near & (other != index)
    return count

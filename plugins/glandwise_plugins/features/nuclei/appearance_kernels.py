"""Compiled loops over the outline and the pixels of each nucleus. A pixel is 1 um wide."""

import math

import numpy as np

from glandwise import Bools, Bytes, Floats, Ints
from glandwise.compiled import kernel

FEWEST_PIXELS = 4


@kernel
def second_moments(points: Floats, offsets: Ints, centroids: Floats) -> Floats:
    """The means of x x, x y and y y over each outline's area, from its centroid."""
    moments = np.empty((len(centroids), 3))
    for index in range(len(centroids)):
        moments[index, 0], moments[index, 1], moments[index, 2] = _moments(
            points, offsets[index], offsets[index + 1], centroids[index, 0], centroids[index, 1]
        )
    return moments


@kernel
def _moments(
    points: Floats, first: int, end: int, x: float, y: float
) -> tuple[float, float, float]:
    area = xx = xy = yy = 0.0
    x0, y0 = points[end - 1, 0] - x, points[end - 1, 1] - y
    for corner in range(first, end):
        x1, y1 = points[corner, 0] - x, points[corner, 1] - y
        cross = x0 * y1 - x1 * y0
        area += cross
        xx += cross * (x0 * x0 + x0 * x1 + x1 * x1)
        xy += cross * (x0 * y0 + (x0 * y1 + x1 * y0) / 2 + x1 * y1)
        yy += cross * (y0 * y0 + y0 * y1 + y1 * y1)
        x0, y0 = x1, y1
    return xx / (6 * area), xy / (6 * area), yy / (6 * area)


@kernel
def sum_chromatin(
    rgb: Bytes,
    region: Bools,
    corner: tuple[int, int],
    table: Bytes,
    points: Floats,
    offsets: Ints,
    centroids: Floats,
    indices: Ints,
) -> Floats:
    """For some nuclei: the mean of `table[red, green]`, its sd / mean, and the rim's share.

    Each outline is filled on its own, as those of other programs may overlap.
    """
    values = np.full((3, len(indices)), np.nan)
    crossings, crossed = np.empty((len(region), 64), np.int64), np.zeros(len(region), np.int64)
    for place, index in enumerate(indices):
        first, end = offsets[index], offsets[index + 1]
        if end - first > crossings.shape[1]:
            crossings = np.empty((len(region), 2 * (end - first)), np.int64)
        top, bottom = _cross_rows(points, first, end, corner, region.shape, crossings, crossed)
        xx, xy, yy = _moments(points, first, end, centroids[index, 0], centroids[index, 1])
        half = 2 * (xx * yy - xy * xy)  # the ellipse that holds half of the area
        count = total = squares = rim_count = rim_total = np.int64(0)
        for row in range(top, bottom):
            y = corner[1] + row + 0.5 - centroids[index, 1]
            for span in range(0, crossed[row], 2):
                for column in range(crossings[row, span], crossings[row, span + 1]):
                    x = corner[0] + column + 0.5 - centroids[index, 0]
                    pixel = np.uint64(row), np.uint64(column)
                    counts = np.int64(region[pixel])
                    level = counts * np.int64(table[rgb[(*pixel, 0)], rgb[(*pixel, 1)]])
                    in_rim = yy * x * x - 2 * xy * x * y + xx * y * y > half
                    count, total, squares = count + counts, total + level, squares + level * level
                    rim_count, rim_total = rim_count + in_rim * counts, rim_total + in_rim * level
            crossed[row] = 0
        if count >= FEWEST_PIXELS:
            rim, middle = rim_total / rim_count, (total - rim_total) / (count - rim_count)
            values[0, place] = total / count
            values[1, place] = math.sqrt(count * squares - total * total) / total
            values[2, place] = rim / (rim + middle)
    return values


@kernel
def _cross_rows(
    points: Floats,
    first: int,
    end: int,
    corner: tuple[int, int],
    shape: tuple[int, int],
    crossings: Ints,
    crossed: Ints,
) -> tuple[int, int]:
    """Note, in order, the columns at which an outline crosses each row, and give its rows."""
    top, bottom = shape[0], 0
    x0, y0 = points[end - 1, 0] - 0.5, points[end - 1, 1] - 0.5
    for point in range(first, end):
        x1, y1 = points[point, 0] - 0.5, points[point, 1] - 0.5
        start = max(math.ceil(min(y0, y1)) - corner[1], 0)
        stop = min(math.ceil(max(y0, y1)) - corner[1], shape[0])
        top, bottom, slope = min(top, start), max(bottom, stop), (x1 - x0) / (y1 - y0)
        for row in range(start, stop):
            column = math.ceil(x0 + (row + corner[1] - y0) * slope) - corner[0]
            column = min(max(column, 0), shape[1])
            for earlier in range(crossed[row]):
                other = crossings[row, earlier]
                crossings[row, earlier], column = min(other, column), max(other, column)
            crossings[row, crossed[row]] = column
            crossed[row] += 1
        x0, y0 = x1, y1
    return top, bottom

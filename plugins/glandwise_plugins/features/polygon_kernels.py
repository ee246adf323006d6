"""Loops over convex polygons, of which number i is `points[offsets[i]:offsets[i + 1]]`."""

import math

import numpy as np

from glandwise import Floats, Ints
from glandwise.compiled import kernel
from glandwise.measuring import TOLERANCE
from glandwise_plugins.features.tie_kernels import outranks


@kernel
def order_corners(points: Floats, offsets: Ints) -> None:
    """Sort each polygon's corners, in place, by their direction from its first."""
    for polygon in range(len(offsets) - 1):
        first = offsets[polygon]
        for corner in range(first + 2, offsets[polygon + 1]):
            while corner > first + 1 and _triangle(points, first, corner - 1, corner) < 0:
                for axis in range(2):
                    moved = points[corner, axis]
                    points[corner, axis], points[corner - 1, axis] = points[corner - 1, axis], moved
                corner -= 1


@kernel
def centres_and_boxes(points: Floats, offsets: Ints) -> tuple[Floats, Floats]:
    """The mean of each polygon's corners, and its left, top, right and bottom."""
    centres, boxes = np.empty((len(offsets) - 1, 2)), np.empty((len(offsets) - 1, 4))
    for polygon in range(len(offsets) - 1):
        for axis in range(2):
            total, low, high = 0.0, np.inf, -np.inf
            for corner in range(offsets[polygon], offsets[polygon + 1]):
                value = points[corner, axis]
                total, low, high = total + value, min(low, value), max(high, value)
            centres[polygon, axis] = total / (offsets[polygon + 1] - offsets[polygon])
            boxes[polygon, axis], boxes[polygon, axis + 2] = low, high
    return centres, boxes


@kernel
def areas(points: Floats, offsets: Ints) -> Floats:
    result = np.zeros(len(offsets) - 1)
    for polygon in range(len(result)):
        for corner in range(offsets[polygon] + 2, offsets[polygon + 1]):
            result[polygon] += _triangle(points, offsets[polygon], corner - 1, corner)
    return result


@kernel
def sides(points: Floats, offsets: Ints) -> Floats:
    """The distance from each corner to the next."""
    result = np.zeros(len(points))
    for polygon in range(len(offsets) - 1):
        first, last = offsets[polygon], offsets[polygon + 1] - 1
        for corner in range(first, last + 1):
            result[corner] = _distance(points, corner, corner + 1 if corner < last else first)
    return result


@kernel
def chords(points: Floats, offsets: Ints) -> Floats:
    count = 0
    for polygon in range(len(offsets) - 1):
        size = offsets[polygon + 1] - offsets[polygon]
        count += size * (size - 1) // 2
    result, count = np.zeros(count), 0
    for polygon in range(len(offsets) - 1):
        for corner in range(offsets[polygon], offsets[polygon + 1]):
            for other in range(offsets[polygon], corner):
                result[count] = _distance(points, corner, other)
                count += 1
    return result


@kernel
def fans(lengths: Floats, offsets: Ints) -> Ints:
    """The corners, three a triangle, of a fan over each polygon, from the lengths of its sides."""
    corners, count = np.empty(3 * (len(lengths) - 2 * (len(offsets) - 1)), np.int64), 0
    for polygon in range(len(offsets) - 1):
        first, size = offsets[polygon], offsets[polygon + 1] - offsets[polygon]
        apex = _apex(lengths[first : first + size]) if size > 3 else 0
        for step in range(1, size - 1):
            for corner in (apex, apex + step, apex + step + 1):
                corners[count] = first + corner % size
                count += 1
    return corners


@kernel
def _apex(lengths: Floats) -> int:
    """The corner from which the sides, read either way round, start with the longest.

    Corners that tie are images of each other, and give congruent triangles.
    """
    size, apex = len(lengths), 0
    best, trial = np.zeros(size), np.zeros(size)
    for corner in range(size):
        for forwards in (True, False):
            for step in range(size):
                trial[step] = lengths[(corner + step if forwards else corner - 1 - step) % size]
            if outranks(trial, best, TOLERANCE * trial[0]):
                best, trial, apex = trial, best, corner
    return apex


@kernel
def _triangle(points: Floats, a: int, b: int, c: int) -> float:
    """The area, positive if the corners run clockwise as displayed."""
    bx, by = points[b, 0] - points[a, 0], points[b, 1] - points[a, 1]
    cx, cy = points[c, 0] - points[a, 0], points[c, 1] - points[a, 1]
    return float(bx * cy - by * cx) / 2


@kernel
def _distance(points: Floats, a: int, b: int) -> float:
    x, y = points[b, 0] - points[a, 0], points[b, 1] - points[a, 1]
    return math.sqrt(x * x + y * y)

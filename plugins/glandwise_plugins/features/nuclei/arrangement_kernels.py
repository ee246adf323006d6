"""Compiled loops between points and smooth maps. The first pixel spans 0 to 1."""

import math

import numpy as np
from numpy.typing import NDArray

from glandwise import Floats
from glandwise.compiled import kernel

Map = NDArray[np.float32]
Four = tuple[float, float, float, float]


@kernel
def spread(places: Floats, shape: tuple[int, int]) -> Map:
    """A map in which each point shares a weight of 1 among pixels, by the cubic B-spline."""
    image = np.zeros(shape)
    for index in range(len(places)):
        column, across = _locate(places[index, 0], shape[1])
        row, down = _locate(places[index, 1], shape[0])
        for y, by_row in enumerate(_spline(down)):
            for x, by_column in enumerate(_spline(across)):
                image[row + y - 1, column + x - 1] += by_row * by_column
    return image.astype(np.float32)


@kernel
def read_values(image: Map, places: Floats) -> Floats:
    """The map's cubic B-spline at each point."""
    values = np.empty(len(places))
    for index in range(len(places)):
        column, across = _locate(places[index, 0], image.shape[1])
        row, down = _locate(places[index, 1], image.shape[0])
        values[index] = _dot(_sum_rows(image, row, column, _spline(across)), _spline(down))
    return values


@kernel
def read_slopes(image: Map, places: Floats, sigma: float) -> Floats:
    """Three rows: the spline's value f, then sigma |gradient| / f, and sigma^2 / f times the gap
    between the two eigenvalues of its Hessian."""
    values = np.empty((3, len(places)))
    for index in range(len(places)):
        column, across = _locate(places[index, 0], image.shape[1])
        row, down = _locate(places[index, 1], image.shape[0])
        level = _sum_rows(image, row, column, _spline(across))
        sloped = _sum_rows(image, row, column, _slope(across))
        bent = _sum_rows(image, row, column, _bend(across))
        value = values[0, index] = _dot(level, _spline(down))
        x, y = _dot(sloped, _spline(down)), _dot(level, _slope(down))
        gap, xy = _dot(bent, _spline(down)) - _dot(level, _bend(down)), _dot(sloped, _slope(down))
        values[1, index] = sigma / value * math.sqrt(x * x + y * y)
        values[2, index] = sigma * sigma / value * math.sqrt(gap * gap + 4 * xy * xy)
    return values


@kernel
def _locate(place: float, size: int) -> tuple[int, float]:
    """The pixel whose centre lies before a place, and the way on from there."""
    place = min(max(place - 0.5, 1.0), size - 2.001)
    return int(place), place - int(place)


@kernel
def _sum_rows(image: Map, row: int, column: int, weights: Four) -> Four:
    return (
        _dot(_four(image, row - 1, column), weights),
        _dot(_four(image, row, column), weights),
        _dot(_four(image, row + 1, column), weights),
        _dot(_four(image, row + 2, column), weights),
    )


@kernel
def _four(image: Map, row: int, column: int) -> Four:
    y, x = np.uint64(row), np.uint32(column - 1)
    return image[y, x], image[y, x + 1], image[y, x + 2], image[y, x + 3]


@kernel
def _dot(a: Four, b: Four) -> float:
    return a[0] * b[0] + a[1] * b[1] + (a[2] * b[2] + a[3] * b[3])


@kernel
def _spline(t: float) -> Four:
    s, sixth = 1 - t, 1 / 6
    return s**3 * sixth, 2 / 3 - t * t * (1 - t / 2), 2 / 3 - s * s * (1 - s / 2), t**3 * sixth


@kernel
def _slope(t: float) -> Four:
    s = 1 - t
    return -s * s / 2, t * (1.5 * t - 2), s * (2 - 1.5 * s), t * t / 2


@kernel
def _bend(t: float) -> Four:
    return 1 - t, 3 * t - 2, 1 - 3 * t, t

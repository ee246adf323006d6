"""Resampling of outlines from a start that depends on nothing but their shape."""

import math

import numpy as np
from numpy.typing import NDArray

from glandwise import Floats, Ints
from glandwise.compiled import kernel
from glandwise.measuring import TOLERANCE
from glandwise_plugins.features.tie_kernels import outranks

Points = NDArray[np.complex128]


@kernel
def resample(points: Floats, offsets: Ints, centroids: Floats, which: Ints, count: int) -> Points:
    """For some glands, `count` points at equal steps along the outline, from its farthest point.

    Among equally far points, it starts at the one whose followers lie farther out.
    """
    result, trial = np.empty((len(which), count), np.complex128), np.empty(count, np.complex128)
    best, squares = np.empty(count), np.empty(count)
    for row, gland in enumerate(which):
        ring = points[offsets[gland] : offsets[gland + 1]]
        corners, sides = np.empty(len(ring), np.complex128), np.empty(len(ring))
        farthest = perimeter = 0.0
        for n in range(len(ring)):
            corners[n] = complex(ring[n, 0] - centroids[gland, 0], ring[n, 1] - centroids[gland, 1])
            farthest = max(farthest, _square(corners[n]))
        for n in range(len(ring)):
            sides[n] = math.sqrt(_square(corners[_next(n, len(ring))] - corners[n]))
            perimeter += sides[n]
        best[0] = 0.0
        for start in range(len(ring)):
            if _square(corners[start]) >= farthest * (1 - TOLERANCE):
                _walk(corners, sides, start, perimeter / count, trial)
                for n in range(count):
                    squares[n] = _square(trial[n])
                if outranks(squares, best, TOLERANCE * farthest):
                    for n in range(count):
                        result[row, n], best[n] = trial[n], squares[n]
    return result


@kernel
def _walk(corners: Points, sides: Floats, corner: int, step: float, stops: Points) -> None:
    along = 0.0
    for stop in range(len(stops)):
        while along >= sides[corner]:
            along -= sides[corner]
            corner = _next(corner, len(corners))
        side = corners[_next(corner, len(corners))] - corners[corner]
        stops[stop] = corners[corner] + side * (along / sides[corner])
        along += step


@kernel
def _next(index: int, size: int) -> int:
    return index + 1 if index + 1 < size else 0


@kernel
def _square(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag

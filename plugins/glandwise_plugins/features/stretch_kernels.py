"""How far, and which way, each gland is stretched: what `size` and `alignment` share."""

import numpy as np
from numpy.typing import NDArray

from glandwise import Floats, Ints
from glandwise.compiled import kernel

Stretches = NDArray[np.complex128]


@kernel
def stretches(points: Floats, offsets: Ints, centroids: Floats) -> Stretches:
    """(a^2 - b^2) / (a^2 + b^2) exp(2i angle) for each outline.

    a >= b are the axes of the ellipse with the same second moments of area, and the angle is a's.
    """
    found = np.empty(len(centroids), np.complex128)
    for gland in range(len(centroids)):
        x, y, last = centroids[gland, 0], centroids[gland, 1], offsets[gland + 1] - 1
        start = complex(points[last, 0] - x, points[last, 1] - y)
        directed, total = 0j, 0.0
        for index in range(offsets[gland], last + 1):
            # The integrals of z^2 and abs(z)^2 over the triangle from the centroid to this side.
            end = complex(points[index, 0] - x, points[index, 1] - y)
            product = start.conjugate() * end
            squares = (start * start.conjugate() + end * end.conjugate()).real
            directed += product.imag * (start * start + start * end + end * end)
            total += product.imag * (squares + product.real)
            start = end
        # Only an outline that crosses itself has no such ellipse.
        found[gland] = directed / total if abs(directed) < total else np.nan
    return found

"""The compiled loop over each nucleus's close neighbours."""

import math

import numpy as np
from numpy.typing import NDArray

from glandwise import Bools, Floats
from glandwise.compiled import kernel
from glandwise_plugins.nearby_kernels import Cells, list_nearby


@kernel
def compare_neighbours(cells: Cells, axes: NDArray[np.complex128], wanted: Bools) -> Floats:
    """A row for each of `measures.NEIGHBOURS`.

    An axis is NaN where it is not known. A neighbour's weight falls to 0 at the reach, so that a
    small move makes a small change.
    """
    centres, reach = cells.points, cells.reach
    values, nearby = np.full((7, len(centres)), np.nan), np.empty(len(centres) + 1, np.int64)
    for index in range(len(centres)):
        if not wanted[index]:
            continue
        axis, nearest = axes[index], reach
        count = whole = 0.0
        pull = line = grain = 0j
        for place in range(list_nearby(cells, index, nearby)):
            other = nearby[place]
            x, y = centres[other, 0] - centres[index, 0], centres[other, 1] - centres[index, 1]
            distance, weight = math.sqrt(x * x + y * y), 1 - (x * x + y * y) * reach**-2
            scale = 1 / max(distance, 1e-6)
            toward = complex(x * scale, y * scale)
            nearest, count = min(nearest, distance), count + weight
            pull, line = pull + weight * toward, line + weight * toward * toward
            if not math.isnan(axes[other].real):
                whole, grain = whole + weight, grain + weight * axes[other]
        in_line = math.sqrt(line.real**2 + line.imag**2)
        values[0, index], values[1, index] = nearest, count
        values[2, index], values[3, index] = in_line / (count + 1), count - in_line
        values[4, index] = math.sqrt(pull.real**2 + pull.imag**2) / (count + 1)
        values[5, index] = (grain * axis.conjugate()).real / whole
        values[6, index] = (1 + (line * axis.conjugate()).real / count) / 2
    return values

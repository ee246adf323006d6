"""The compiled loop over each nucleus's close neighbours."""

import math

import numpy as np

from glandwise import Bools, Floats, kernel
from glandwise_plugins.nearby_kernels import Cells, list_nearby


@kernel
def compare_neighbours(cells: Cells, traits: Floats, wanted: Bools) -> Floats:
    """A row for each of `measures.NEIGHBOURS`.

    `traits` holds each nucleus's axis (two columns), log area and darkness, or NaN. A neighbour's
    weight falls to 0 at the reach, so that a small move makes a small change.
    """
    centres, reach = cells.points, cells.reach
    values, nearby = np.full((9, len(centres)), np.nan), np.empty(len(centres) + 1, np.int64)
    for index in range(len(centres)):
        if not wanted[index]:
            continue
        axis, nearest = complex(traits[index, 0], traits[index, 1]), reach
        count = shaped = stained = sizes = stains = 0.0
        pull = line = axes = 0j
        for place in range(list_nearby(cells, index, nearby)):
            other = nearby[place]
            x, y = centres[other, 0] - centres[index, 0], centres[other, 1] - centres[index, 1]
            distance, weight = math.sqrt(x * x + y * y), 1 - (x * x + y * y) * reach**-2
            scale = 1 / max(distance, 1e-6)
            toward = complex(x * scale, y * scale)
            nearest, count = min(nearest, distance), count + weight
            pull, line = pull + weight * toward, line + weight * toward * toward
            size = abs(traits[other, 2] - traits[index, 2])
            if not math.isnan(size):
                shaped, sizes = shaped + weight, sizes + weight * size
                axes += weight * complex(traits[other, 0], traits[other, 1])
            own, theirs = traits[index, 3], traits[other, 3]
            if own + theirs > 0:
                stained += weight
                stains += weight * 2 * abs(own - theirs) / (own + theirs)
        in_line = math.sqrt(line.real**2 + line.imag**2)
        values[0, index], values[1, index] = nearest, count
        values[2, index], values[3, index] = in_line / (count + 1), count - in_line
        values[4, index] = math.sqrt(pull.real**2 + pull.imag**2) / (count + 1)
        values[5, index] = (axes * axis.conjugate()).real / shaped
        values[6, index] = (1 + (line * axis.conjugate()).real / count) / 2
        values[7, index], values[8, index] = sizes / shaped, stains / stained
    return values

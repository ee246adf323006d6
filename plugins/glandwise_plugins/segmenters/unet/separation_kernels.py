"""Compiled loops of the `learned` segmenter."""

import numpy as np
from numpy.typing import NDArray

from glandwise import Bools
from glandwise.compiled import kernel


@kernel
def spread(labels: NDArray[np.int32], allowed: Bools) -> None:
    """Give each allowed pixel the label that is fewest steps away through allowed pixels."""
    height, width = labels.shape
    queue = np.empty(labels.size, np.int32)
    done = waiting = 0
    for row in range(height):
        for column in range(width):
            if labels[row, column]:
                queue[waiting] = row * width + column
                waiting += 1
    while done < waiting:
        row, column = divmod(queue[done], width)
        done += 1
        for y, x in ((row - 1, column), (row, column - 1), (row, column + 1), (row + 1, column)):
            if 0 <= y < height and 0 <= x < width and allowed[y, x] and not labels[y, x]:
                labels[y, x] = labels[row, column]
                queue[waiting] = y * width + x
                waiting += 1

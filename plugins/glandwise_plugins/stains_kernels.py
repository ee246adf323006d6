"""Compiled loops over the red and green of 8-bit pixels."""

import numpy as np

from glandwise import Bools, Bytes, Ints
from glandwise.compiled import kernel


@kernel
def count_colours(rgb: Bytes, mask: Bools) -> tuple[Ints, float]:
    """Counts by red and green, and the mean squared step in green between adjacent pixels."""
    counts = np.zeros((256, 256), np.int64)
    squares = steps = 0
    for y in range(mask.shape[0]):
        for x in range(mask.shape[1]):
            if not mask[y, x]:
                continue
            green = rgb[y, x, 1]
            counts[rgb[y, x, 0], green] += 1
            if x and y and mask[y, x - 1] and mask[y - 1, x]:
                across = np.int64(rgb[y, x - 1, 1]) - np.int64(green)
                down = np.int64(rgb[y - 1, x, 1]) - np.int64(green)
                squares += int(across * across + down * down)
                steps += 2
    return counts, squares / steps


@kernel
def look_up(rgb: Bytes, region: Bools, table: Bytes, outside: int) -> Bytes:
    """`table[red, green]` for each pixel of the region."""
    image = np.empty(region.shape, np.uint8)
    for y in range(region.shape[0]):
        for x in range(region.shape[1]):
            image[y, x] = table[rgb[y, x, 0], rgb[y, x, 1]] if region[y, x] else outside
    return image

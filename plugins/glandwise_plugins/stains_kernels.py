"""Compiled loops over the red and green of 8-bit pixels."""

import numpy as np

from glandwise import Bools, Bytes, Floats, Ints
from glandwise.compiled import kernel
from glandwise_plugins.strips_kernels import Box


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
def tabulate_sums(by_red: Floats, by_green: Floats) -> Bytes:
    """Each sum, rounded to 8 bits."""
    table = np.empty((len(by_red), len(by_green)), np.uint8)
    for red in range(len(by_red)):
        for green in range(len(by_green)):
            level = np.float32(by_red[red] + by_green[green]) + np.float32(0.5)
            table[red, green] = min(max(level, np.float32(0)), np.float32(255))
    return table


@kernel
def look_up(rgb: Bytes, region: Bools, box: Box, table: Bytes, outside: int) -> Bytes:
    """`table[red, green]` for each pixel of the region in a box."""
    top, bottom, left, right = box
    image = np.empty((bottom - top, right - left), np.uint8)
    for y in range(top, bottom):
        colours, inside, levels = rgb[y, left:right], region[y, left:right], image[y - top]
        for x in range(len(levels)):
            levels[x] = table[colours[x, 0], colours[x, 1]] if inside[x] else outside
    return image

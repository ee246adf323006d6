"""Compiled loops of the `kmeans` segmenter."""

import math

import numpy as np

from glandwise import Bools, Bytes, Floats
from glandwise.compiled import kernel

MOST_STEPS = 300


@kernel
def lloyd(points: Floats, centres: Floats) -> Floats:
    """Move RGB centres to the mean of their points, until no point changes its centre."""
    nearest = np.full(len(points), -1)
    sums = np.zeros((len(centres), 4))
    for _ in range(MOST_STEPS):
        moved = False
        for index in range(len(points)):
            red, green, blue = points[index, 0], points[index, 1], points[index, 2]
            best, least = 0, np.inf
            for centre in range(len(centres)):
                distance = (red - centres[centre, 0]) ** 2 + (green - centres[centre, 1]) ** 2
                distance += (blue - centres[centre, 2]) ** 2
                if distance < least:
                    best, least = centre, distance
            if best != nearest[index]:
                for centre, sign in ((nearest[index], -1), (best, 1)):
                    if centre >= 0:
                        for channel in range(3):
                            sums[centre, channel] += sign * points[index, channel]
                        sums[centre, 3] += sign
                nearest[index], moved = best, True
        if not moved:
            break
        for centre in range(len(centres)):
            if sums[centre, 3]:
                for channel in range(3):
                    centres[centre, channel] = sums[centre, channel] / sums[centre, 3]
    return centres


def nearest_to_last(
    rgb: Bytes, mask: Bools, centres: Floats, max_saturation: float, least_green: float
) -> Bytes:
    """255 for the bright, unsaturated pixels in the mask whose nearest centre is the last."""
    # Nearer to one centre than to another is one side of the plane between them.
    levels = np.sum(centres[-1] ** 2 - centres[:-1] ** 2, axis=1) / 2
    planes = np.column_stack([centres[-1] - centres[:-1], levels])
    chosen = np.empty(mask.shape, np.uint8)  # numpy asks for large pages, and numba does not
    _choose(rgb, mask, planes, 1 - max_saturation, math.ceil(least_green), chosen)
    return chosen


@kernel
def _choose(
    rgb: Bytes, mask: Bools, planes: Floats, paleness: float, least_green: int, chosen: Bytes
) -> None:
    """Short loops without branches, which compile to take many pixels at a time."""
    height, width = mask.shape
    flat, channels = rgb.reshape(height, width * 3), np.empty((3, width), np.uint8)
    red, green, blue = channels[0], channels[1], channels[2]
    for y in range(height):
        line, inside, out = flat[y], mask[y], chosen[y]
        for x in range(width):
            red[x], green[x], blue[x] = line[3 * x], line[3 * x + 1], line[3 * x + 2]
        for x in range(width):
            pale = min(red[x], green[x], blue[x]) >= paleness * max(red[x], green[x], blue[x])
            out[x] = 255 * (inside[x] & pale & (green[x] >= least_green))
        for by_red, by_green, by_blue, level in planes:
            for x in range(width):
                out[x] &= 255 * (by_red * red[x] + by_green * green[x] + by_blue * blue[x] > level)

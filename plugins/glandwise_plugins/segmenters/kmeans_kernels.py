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


@kernel
def nearest_to_last(
    rgb: Bytes, mask: Bools, centres: Floats, max_saturation: float, least_green: float
) -> Bytes:
    """255 for the bright, unsaturated pixels in the mask whose nearest centre is the last."""
    height, width = mask.shape
    flat = rgb.reshape(height, width * 3)
    chosen = np.empty((height, width), np.uint8)
    floor, paleness = math.ceil(least_green), 1 - max_saturation
    # Nearer to one centre than to another is one side of the plane between them.
    planes = np.zeros((len(centres) - 1, 4))
    for other in range(len(planes)):
        for channel in range(3):
            planes[other, channel] = centres[-1, channel] - centres[other, channel]
            planes[other, 3] += (centres[-1, channel] ** 2 - centres[other, channel] ** 2) / 2
    # For each red and blue, the greens that pass are a range: two look-ups then settle a pixel.
    lowest, highest = np.empty(65_536, np.uint8), np.empty(65_536, np.uint8)
    for red in range(256):
        for blue in range(256):
            low = max(floor, math.ceil(paleness * max(red, blue)))
            high = min(red, blue) / paleness if paleness else 255.0
            if min(red, blue) < paleness * max(red, blue):
                high = -1.0
            for plane in planes:
                needed = plane[3] - plane[0] * red - plane[2] * blue
                if plane[1] > 0:
                    low = max(low, math.floor(min(max(needed / plane[1], -1.0), 256.0)) + 1)
                elif plane[1] < 0:
                    high = min(high, np.ceil(needed / plane[1]) - 1)
                elif needed >= 0:
                    high = -1.0
            empty = low > min(high, 255.0)
            lowest[red << 8 | blue] = 255 if empty else low
            highest[red << 8 | blue] = 0 if empty else int(min(high, 255.0))
    for y in range(height):
        line, inside, out = flat[y], mask[y], chosen[y]
        for x in range(width):
            green, pair = line[3 * x + 1], np.uint16(256 * np.int32(line[3 * x]) + line[3 * x + 2])
            out[x] = 255 * (inside[x] & (lowest[pair] <= green) & (green <= highest[pair]))
    return chosen

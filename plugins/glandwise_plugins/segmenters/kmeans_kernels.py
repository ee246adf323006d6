"""Compiled loops of the `kmeans` segmenter."""

import numpy as np

from glandwise import Bools, Bytes, Floats, kernel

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
    reds, greens = np.empty(width, np.float32), np.empty(width, np.float32)
    blues = np.empty(width, np.float32)
    paleness, floor = np.float32(1 - max_saturation), np.float32(least_green)
    # Short loops over one row, without branches, so that each is vectorised.
    for y in range(height):
        line, inside, out = flat[y], mask[y], chosen[y]
        for x in range(width):
            reds[x], greens[x], blues[x] = line[3 * x], line[3 * x + 1], line[3 * x + 2]
        for x in range(width):
            low, high = min(reds[x], greens[x], blues[x]), max(reds[x], greens[x], blues[x])
            out[x] = 255 * (inside[x] & (low >= paleness * high) & (greens[x] >= floor))
        for other in range(len(centres) - 1):
            # Nearer to one centre than to another is one side of the plane between them.
            middle = 0.0
            for channel in range(3):
                middle += (centres[-1, channel] ** 2 - centres[other, channel] ** 2) / 2
            limit = np.float32(middle)
            red = np.float32(centres[-1, 0] - centres[other, 0])
            green = np.float32(centres[-1, 1] - centres[other, 1])
            blue = np.float32(centres[-1, 2] - centres[other, 2])
            for x in range(width):
                nearer = red * reds[x] + green * greens[x] + blue * blues[x] > limit
                out[x] = out[x] if nearer else 0
    return chosen

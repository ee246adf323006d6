"""Compiled loops that measure the wall round a space. Points and lengths are in pixels."""

import math

import numpy as np

from glandwise import Bools, Bytes, Floats, Ints
from glandwise.compiled import kernel

TANGENT_POINTS = 4  # either side of a point
OWN_EDGE = 2  # pixels of a ray that may still be clear
WINDOW_STEP = 3  # points between two windows, which overlap widely
FAINT_GRADIENT = 0.003  # squared, in typical densities a pixel: below this is noise


@kernel
def outward(outline: Floats, index: int) -> tuple[float, float]:
    """The unit normal of a clockwise outline."""
    reach = min(TANGENT_POINTS, (len(outline) - 1) // 2)
    before, after = outline[index - reach], outline[(index + reach) % len(outline)]
    x, y = after[1] - before[1], before[0] - after[0]
    length = max(math.hypot(x, y), 1e-9)
    return x / length, y / length


@kernel
def inside(mask: Bools, row: int, column: int) -> bool:
    """Whether a pixel is in the region, and has eight neighbours in the image."""
    return 0 < row < mask.shape[0] - 1 and 0 < column < mask.shape[1] - 1 and mask[row, column]


@kernel
def lining(
    points: Floats,
    offsets: Ints,
    rgb: Bytes,
    mask: Bools,
    clear: Bytes,
    by_red: Floats,
    by_green: Floats,
    depth: float,
    share: float,
) -> Floats:
    """For each outline, the haematoxylin that a share of its outward rays meet.

    A ray ends at the next clear space. One that leaves the region in its first third has seen
    no wall and does not count; an outline with no other rays gives NaN.
    """
    result = np.full(len(offsets) - 1, np.nan)
    for space in range(len(result)):
        outline = points[offsets[space] : offsets[space + 1]]
        met, rays = np.empty(len(outline)), 0
        for index in range(len(outline)):
            across, down = outward(outline, index)
            most, counts = 0.0, True
            for step in range(1, int(depth) + 1):
                row = math.floor(outline[index, 1] + step * down)
                column = math.floor(outline[index, 0] + step * across)
                if not inside(mask, row, column):
                    counts = step > depth / 3
                    break
                if step > OWN_EDGE and clear[row, column] > 127:
                    break
                most = max(most, haematoxylin(rgb, row, column, by_red, by_green))
            if counts:
                met[rays] = most
                rays += 1
        if rays:
            result[space] = np.sort(met[:rays])[int((1 - share) * rays)]
    return result


@kernel
def haematoxylin(rgb: Bytes, row: int, column: int, by_red: Floats, by_green: Floats) -> float:
    """The mean of 3 x 3 pixels, which a nucleus fills and a speck does not."""
    total = 0.0
    for y in range(row - 1, row + 2):
        for x in range(column - 1, column + 2):
            total += by_red[rgb[y, x, 0]] - by_green[rgb[y, x, 1]]
    return total / 9


@kernel
def wall_isotropy(
    points: Floats,
    offsets: Ints,
    rgb: Bytes,
    mask: Bools,
    densities: Floats,
    radius: float,
    least_density: float,
) -> Floats:
    """For each outline, the mean isotropy of round windows that touch it from outside."""
    result = np.full(len(offsets) - 1, np.nan)
    for space in range(len(result)):
        outline = points[offsets[space] : offsets[space + 1]]
        total, windows = 0.0, 0
        for index in range(0, len(outline), WINDOW_STEP):
            across, down = outward(outline, index)
            row = math.floor(outline[index, 1] + radius * down)
            column = math.floor(outline[index, 0] + radius * across)
            if inside(mask, row, column):
                total += isotropy(rgb, mask, densities, row, column, radius, least_density)
                windows += 1
        if windows:
            result[space] = total / windows
    return result


@kernel
def isotropy(
    rgb: Bytes,
    mask: Bools,
    densities: Floats,
    row: int,
    column: int,
    radius: float,
    least_density: float,
) -> float:
    """1 less the coherence of the gradients in a disc, or 0 if it has none.

    Each gradient has about one vote, so that faint fibres count as much as a dark nucleus.
    """
    straight = diagonal = votes = 0.0
    for y in range(row - int(radius), row + int(radius) + 1):
        half = int(math.sqrt(radius**2 - (y - row) ** 2))
        for x in range(column - half, column + half + 1):
            if not inside(mask, y, x):
                continue
            left, right = densities[rgb[y, x - 1, 1]], densities[rgb[y, x + 1, 1]]
            above, below = densities[rgb[y - 1, x, 1]], densities[rgb[y + 1, x, 1]]
            if min(left, right, above, below) < least_density:
                continue
            across, down = (right - left) / 2, (below - above) / 2
            weight = 1 / (across**2 + down**2 + FAINT_GRADIENT)
            straight += weight * (across**2 - down**2)
            diagonal += weight * 2 * across * down
            votes += weight * (across**2 + down**2)
    return 1 - math.hypot(straight, diagonal) / votes if votes else 0.0

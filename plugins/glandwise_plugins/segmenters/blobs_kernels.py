"""Compiled loops that find peaks of stain and outline them. Lengths are in pixels."""

import numpy as np
from numpy.typing import NDArray

from glandwise import Bools, Floats, Ints
from glandwise.compiled import kernel
from glandwise_plugins.nearby_kernels import Cells, list_nearby

Image = NDArray[np.float32]

RAYS, LONGEST_RAY, SHORTEST_RAY = 12, 9, 0.8
COS, SIN = (wave(2 * np.pi * np.arange(RAYS) / RAYS) for wave in (np.cos, np.sin))
BORDER, REACH = LONGEST_RAY + 2, 2.0 * LONGEST_RAY
PEAK_RADIUS = 3
SURROUND = 0.85  # the share of the broad blur that is taken from the fine one
EDGE = 0.6  # the share of the way from a peak down to its surroundings
DIP = 0.05  # a ray passes valleys that are less than this share below its peak
DUPLICATE = 2.0  # the shares of the way between two peaks that their outlines reach, summed
SPIKE = 1.2  # no ray is longer than this times the longer of the two beside it


@kernel
def find_peaks(fine: Image, broad: Image, region: Bools, least: float) -> tuple[Ints, Floats]:
    """The (x, y) and the height, 2 fine - broad, of each peak that is higher than `least`."""
    peaks, heights = [0][:0], [0.0][:0]
    width = fine.shape[1]
    sharp, likely = np.empty((3, width), np.float32), np.zeros(width, np.bool_)
    surround, lowest = np.float32(SURROUND), np.float32(least)
    for y in range(BORDER - 2, fine.shape[0] - BORDER):
        above, here, below = sharp[(y - 1) % 3], sharp[y % 3], sharp[(y + 1) % 3]
        for x in range(width):
            below[x] = fine[y + 1, x] - surround * broad[y + 1, x]
        if y < BORDER:
            continue
        # A quick test of a whole row leaves few pixels for the full one.
        for x in range(width - 2):
            value = here[x + 1]
            top = max(here[x], here[x + 2], above[x + 1], below[x + 1])
            high = fine[y, x + 1] + fine[y, x + 1] - broad[y, x + 1] > lowest
            likely[x + 1] = (value >= top) & high
        for x in range(BORDER, width - BORDER):
            if likely[x] and region[y, x] and _is_peak(fine, broad, x, y):
                peaks.append(x)
                peaks.append(y)
                heights.append(2.0 * fine[y, x] - broad[y, x])
    return np.array(peaks).reshape(-1, 2), np.array(heights)


@kernel
def _is_peak(fine: Image, broad: Image, x: int, y: int) -> bool:
    """Of equal pixels, the first in reading order is the peak."""
    surround = np.float32(SURROUND)
    value = fine[y, x] - surround * broad[y, x]
    for down in range(-PEAK_RADIUS, PEAK_RADIUS + 1):
        for across in range(-PEAK_RADIUS, PEAK_RADIUS + 1):
            if down * down + across * across <= PEAK_RADIUS * PEAK_RADIUS:
                other = fine[y + down, x + across] - surround * broad[y + down, x + across]
                if other > value or (other == value and (down, across) < (0, 0)):
                    return False
    return True


@kernel
def cast_rays(fine: Image, peaks: Ints) -> tuple[Floats, Floats]:
    """For each peak: the length of each ray to the edge, and how far the stain falls round it."""
    radii, depths = np.empty((len(peaks), RAYS)), np.empty(len(peaks))
    flat, (places, weights) = fine.ravel(), _ray_pixels(fine.shape[1])
    profiles = np.empty((RAYS, LONGEST_RAY + 1), np.float32)
    ends, floors, lengths = np.empty(RAYS, np.int64), np.empty(RAYS, np.float32), np.empty(RAYS)
    for index in range(len(peaks)):
        start = peaks[index, 1] * fine.shape[1] + peaks[index, 0]
        top = flat[start]
        for ray in range(RAYS):
            # A ray ends in the first valley, which parts its nucleus from the next.
            profiles[ray, 0], lowest, end = top, top, 0
            for step in range(1, LONGEST_RAY + 1):
                value = np.float32(0)
                for corner in range(4):
                    place = np.uint64(start + places[ray, step, corner])
                    value += weights[ray, step, corner] * flat[place]
                profiles[ray, step] = value
                if value < lowest:
                    lowest, end = value, step
                elif lowest < (1 - DIP) * top:
                    break
            ends[ray], floors[ray] = end, lowest
        floor = _median(floors)
        for ray in range(RAYS):
            level, lengths[ray] = top - EDGE * (top - max(floor, floors[ray])), 0
            for step in range(1, ends[ray] + 1):
                inner, outer = profiles[ray, step - 1], profiles[ray, step]
                if outer < level:
                    lengths[ray] = step - (level - outer) / (inner - outer)
                    break
        for ray in range(RAYS):
            beside = max(lengths[ray - 1], lengths[ray + 1 - RAYS])
            radii[index, ray] = max(min(lengths[ray], SPIKE * beside), SHORTEST_RAY)
        depths[index] = top - floor
    return radii, depths


@kernel
def _ray_pixels(width: int) -> tuple[Ints, Image]:
    """The four pixels round each step of each ray, from the peak's, and their bilinear weights."""
    places = np.empty((RAYS, LONGEST_RAY + 1, 4), np.int64)
    weights = np.empty(places.shape, np.float32)
    for ray, step, corner in np.ndindex(places.shape):
        x, y = step * COS[ray], step * SIN[ray]
        column, row = np.floor(x) + corner % 2, np.floor(y) + corner // 2
        places[ray, step, corner] = row * width + column
        weights[ray, step, corner] = (1 - abs(x - column)) * (1 - abs(y - row))
    return places, weights


@kernel
def _median(values: Image) -> float:
    """The lower of the two middle values. Counting is quicker than sorting so few."""
    middle = np.inf
    for value in values:
        up_to = 0
        for other in values:
            up_to += other <= value
        middle = min(middle, value if 2 * up_to >= len(values) else np.inf)
    return middle


@kernel
def find_distinct(cells: Cells, radii: Floats, strengths: Floats) -> Bools:
    """Of two blobs that overlap widely, as a long or a hollow nucleus gives, the stronger stays."""
    centres, nearby = cells.points, np.empty(len(radii) + 1, np.int64)
    kept = np.ones(len(radii), np.bool_)
    for index in range(len(radii)):
        for place in range(list_nearby(cells, index, nearby)):
            other = nearby[place]
            if (strengths[other], other) > (strengths[index], index):
                x, y = _way(centres, index, other)
                overlap = _extent(radii, index, x, y) + _extent(radii, other, -x, -y)
                kept[index] &= overlap < DUPLICATE
    return kept


@kernel
def part_outlines(cells: Cells, radii: Floats) -> Floats:
    """The outlines' corners. Two that would overlap share the way between their centres."""
    centres, nearby = cells.points, np.empty(len(radii) + 1, np.int64)
    points, lengths = np.empty((len(radii) * RAYS, 2)), radii.copy()
    for index in range(len(radii)):
        for place in range(list_nearby(cells, index, nearby)):
            x, y = _way(centres, index, nearby[place])
            own, theirs = _extent(radii, index, x, y), _extent(radii, nearby[place], -x, -y)
            for ray in range(RAYS if own + theirs > 1 else 0):
                toward = x * COS[ray] + y * SIN[ray]
                if toward > 0:
                    lengths[index, ray] = min(lengths[index, ray], own / (own + theirs) / toward)
        for ray in range(RAYS):
            points[index * RAYS + ray, 0] = centres[index, 0] + lengths[index, ray] * COS[ray]
            points[index * RAYS + ray, 1] = centres[index, 1] + lengths[index, ray] * SIN[ray]
    return points


@kernel
def _way(centres: Floats, start: int, end: int) -> tuple[float, float]:
    """A vector whose dot product with a step from one centre is its share of the way to another."""
    x, y = centres[end, 0] - centres[start, 0], centres[end, 1] - centres[start, 1]
    return x / (x * x + y * y), y / (x * x + y * y)


@kernel
def _extent(radii: Floats, index: int, x: float, y: float) -> float:
    """The share of a `_way` that an outline reaches."""
    extent = 0.0
    for ray in range(RAYS):
        extent = max(extent, radii[index, ray] * (x * COS[ray] + y * SIN[ray]))
    return extent

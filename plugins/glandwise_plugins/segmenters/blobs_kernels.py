"""Compiled loops that find peaks of stain and outline them. A pixel is 1 um wide."""

import numpy as np
from numpy.typing import NDArray

from glandwise import Bools, Bytes, Floats, Ints
from glandwise.compiled import kernel
from glandwise_plugins.nearby_kernels import Cells, list_nearby

Image = NDArray[np.float32]


def weigh_gaussian(sigma: float) -> tuple[int, ...]:
    """The weights of a blur, in 256ths, from its middle outwards."""
    reach = round(2.75 * sigma)
    bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    totals = np.round(256 * np.cumsum(bell / bell.sum()))
    return tuple(map(int, np.diff(totals)[reach - 1 :]))


FINE, BROAD = weigh_gaussian(1.4), weigh_gaussian(4.0)
RAYS, LONGEST_RAY, SHORTEST_RAY = 12, 9, 0.8
COS, SIN = (wave(2 * np.pi * np.arange(RAYS) / RAYS) for wave in (np.cos, np.sin))
REACH, PEAK_RADIUS = 2.0 * LONGEST_RAY, 3
BORDER = max(LONGEST_RAY + len(FINE), PEAK_RADIUS + len(BROAD))  # all that a blob depends on
SURROUND = 0.85  # the share of the broad blur that is taken from the fine one
EDGE = 0.6  # the share of the way from a peak down to its surroundings
DIP = 0.05  # a ray passes valleys that are less than this share below its peak
DUPLICATE = 2.0  # the shares of the way between two peaks that their outlines reach, summed
BATCH = 64
SPIKE = 1.2  # no ray is longer than this times the longer of the two beside it


@kernel
def blur(image: Bytes, weights: tuple[int, ...]) -> Image:
    """By `weigh_gaussian`, and 0 where that reaches beyond the image.

    It has no rounding, so tiles agree exactly.
    """
    height, width = image.shape
    reach = len(weights) - 1
    blurred, sums = np.zeros(image.shape, np.float32), np.empty(width, np.uint16)
    line = np.empty(width, np.float32)
    for y in range(reach, height - reach):
        for x in range(width):
            sums[x] = weights[0] * image[y, x]
        for step in range(1, len(weights)):
            above, below, weight = image[y - step], image[y + step], np.uint16(weights[step])
            for x in range(width):
                sums[x] += weight * np.uint16(above[x] + below[x])
        for x in range(width):
            line[x] = np.float32(sums[x]) * np.float32(2**-16)
        row = blurred[y, reach : width - reach]
        for x in range(len(row)):
            total = np.float32(weights[0]) * line[x + reach]
            for step in range(1, len(weights)):
                pair = line[np.uint64(x + reach - step)] + line[np.uint64(x + reach + step)]
                total += np.float32(weights[step]) * pair
            row[x] = total
    return blurred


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
    """For each peak: the length of each ray to the edge, and how far the stain falls round it.

    The innermost loops run over a batch of peaks and never branch, so many go in one instruction.
    """
    radii, depths = np.empty((len(peaks), RAYS)), np.empty(len(peaks))
    for first in range(0, len(peaks), BATCH):
        batch = peaks[first : first + BATCH]
        profiles = _read_profiles(fine, batch[:, 1] * fine.shape[1] + batch[:, 0])
        valleys = _end_in_valleys(profiles)
        floors = _medians(valleys)
        lengths = _find_edges(profiles, valleys, floors)
        for peak in range(len(batch)):
            for ray in range(RAYS):
                beside = max(lengths[ray - 1, peak], lengths[ray + 1 - RAYS, peak])
                radii[first + peak, ray] = max(
                    min(lengths[ray, peak], SPIKE * beside), SHORTEST_RAY
                )
            depths[first + peak] = np.float64(profiles[0, 0, peak]) - floors[peak]
    return radii, depths


@kernel
def _read_profiles(fine: Image, starts: Ints) -> Image:
    """By ray, step and peak: the image, between its pixels."""
    flat, width = fine.ravel(), fine.shape[1]
    profiles = np.empty((RAYS, LONGEST_RAY + 1, len(starts)), np.float32)
    for ray, step in np.ndindex(RAYS, LONGEST_RAY + 1):
        x, y = step * COS[ray], step * SIN[ray]
        across, down = x - np.floor(x), y - np.floor(y)
        a, b = np.float32((1 - across) * (1 - down)), np.float32(across * (1 - down))
        c, d = np.float32((1 - across) * down), np.float32(across * down)
        shift = int(np.floor(y) * width + np.floor(x))
        for peak in range(len(starts)):
            upper, lower = np.uint32(starts[peak] + shift), np.uint32(starts[peak] + shift + width)
            value = a * flat[upper] + b * flat[upper + 1]
            profiles[ray, step, peak] = value + c * flat[lower] + d * flat[lower + 1]
    return profiles


@kernel
def _end_in_valleys(profiles: Image) -> Image:
    """End each ray, with NaN, in the first valley, which parts its nucleus from the next.

    Gives the valleys' levels, by ray and peak.
    """
    valleys = np.empty((RAYS, profiles.shape[2]), np.float32)
    for ray in range(RAYS):
        for peak in range(profiles.shape[2]):
            lowest, ended = profiles[ray, 0, peak], False
            shallow = (1 - DIP) * lowest
            for step in range(1, LONGEST_RAY + 1):
                value = profiles[ray, step, peak]
                ended |= (value >= lowest) & (lowest < shallow)
                profiles[ray, step, peak] = value = np.float32(np.nan) if ended else value
                lowest = value if value < lowest else lowest
            valleys[ray, peak] = lowest
    return valleys


@kernel
def _find_edges(profiles: Image, valleys: Image, floors: Image) -> Floats:
    """By ray and peak: where the profile first falls below the edge's level, or 0."""
    lengths, levels = np.zeros(valleys.shape), np.empty(len(floors))
    for ray in range(RAYS):
        for peak in range(len(floors)):
            top = np.float64(profiles[ray, 0, peak])
            levels[peak] = top - EDGE * (top - max(floors[peak], valleys[ray, peak]))
        for step in range(LONGEST_RAY, 0, -1):
            for peak in range(len(floors)):
                inner, outer = profiles[ray, step - 1, peak], profiles[ray, step, peak]
                crossing = step - (levels[peak] - outer) / (inner - outer)
                lengths[ray, peak] = crossing if outer < levels[peak] else lengths[ray, peak]
    return lengths


@kernel
def _medians(values: Image) -> Image:
    """The lower of the two middle values of each column. Counting is quicker than sorting."""
    medians = np.full(values.shape[1], np.inf, np.float32)
    for ray in range(RAYS):
        for peak in range(len(medians)):
            value, up_to = values[ray, peak], 0
            for other in range(RAYS):
                up_to += values[other, peak] <= value
            medians[peak] = (
                value if (2 * up_to >= RAYS) & (value < medians[peak]) else medians[peak]
            )
    return medians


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

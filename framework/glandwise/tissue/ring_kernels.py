"""Compiled loops over closed lines."""

import math

import numpy as np

from glandwise.arrays import Bools, Floats, Ints
from glandwise.compiled import kernel


@kernel
def ring_moments(points: Floats, offsets: Ints) -> Floats:
    """For each ring: signed area, length, centroid x and y, and the line's covariance xx, xy, yy.

    All are exact integrals over the polygon, so they do not depend on how it is sampled.
    """
    moments = np.empty((len(offsets) - 1, 7))
    for ring in range(len(offsets) - 1):
        # Counting from the ring's first point keeps digits far from the slide's origin.
        left, top = points[offsets[ring], 0], points[offsets[ring], 1]
        x0, y0 = points[offsets[ring + 1] - 1, 0] - left, points[offsets[ring + 1] - 1, 1] - top
        area = length = area_x = area_y = line_x = line_y = xx = xy = yy = 0.0
        for index in range(offsets[ring], offsets[ring + 1]):
            x1, y1 = points[index, 0] - left, points[index, 1] - top
            triangle = (x0 * y1 - x1 * y0) / 2
            area += triangle
            area_x += triangle * (x0 + x1) / 3
            area_y += triangle * (y0 + y1) / 3
            dx, dy, x, y = x1 - x0, y1 - y0, (x0 + x1) / 2, (y0 + y1) / 2
            step = math.sqrt(dx * dx + dy * dy)
            length += step
            line_x += step * x
            line_y += step * y
            xx += step * (x * x + dx * dx / 12)
            xy += step * (x * y + dx * dy / 12)
            yy += step * (y * y + dy * dy / 12)
            x0, y0 = x1, y1
        line_x, line_y = line_x / length, line_y / length
        moments[ring, 0], moments[ring, 1] = area, length
        moments[ring, 2], moments[ring, 3] = left + area_x / area, top + area_y / area
        moments[ring, 4] = xx / length - line_x * line_x
        moments[ring, 5] = xy / length - line_x * line_y
        moments[ring, 6] = yy / length - line_y * line_y
    return moments


@kernel
def blur_rings(points: Floats, offsets: Ints, weights: Floats) -> Floats:
    """Convolve each ring with centred weights."""
    blurred = np.empty(points.shape)
    for ring in range(len(offsets) - 1):
        first, count = offsets[ring], offsets[ring + 1] - offsets[ring]
        for index in range(count):
            x = y = 0.0
            other = (index - len(weights) // 2) % count
            for weight in weights:
                x += weight * points[first + other, 0]
                y += weight * points[first + other, 1]
                other = other + 1 if other + 1 < count else 0
            blurred[first + index, 0], blurred[first + index, 1] = x, y
    return blurred


@kernel
def lie_within(points: Floats, offsets: Ints, probes: Floats, owners: Ints) -> Bools:
    """Which probes, sorted by y, lie inside a ring other than the one that owns them."""
    found, heights = np.zeros(len(probes), np.bool_), probes[:, 1].copy()
    for ring in range(len(offsets) - 1):
        line = points[offsets[ring] : offsets[ring + 1]]
        left = top = np.inf
        right = bottom = -np.inf
        for index in range(len(line)):
            left, right = min(left, line[index, 0]), max(right, line[index, 0])
            top, bottom = min(top, line[index, 1]), max(bottom, line[index, 1])
        for probe in range(np.searchsorted(heights, top), len(probes)):
            x, y = probes[probe, 0], probes[probe, 1]
            if y > bottom:
                break
            if left < x < right and owners[probe] != ring:
                inside, x0, y0 = False, line[-1, 0], line[-1, 1]
                for index in range(len(line)):
                    x1, y1 = line[index, 0], line[index, 1]
                    if (y0 > y) != (y1 > y) and x < x0 + (y - y0) * (x1 - x0) / (y1 - y0):
                        inside = not inside
                    x0, y0 = x1, y1
                found[probe] |= inside
    return found


@kernel
def count_in_rings(flags: Bools, offsets: Ints) -> Floats:
    """numpy would first make floats of all flags, and a slide has a hundred million."""
    counts = np.zeros(len(offsets) - 1)
    for ring in range(len(counts)):
        for index in range(offsets[ring], offsets[ring + 1]):
            counts[ring] += flags[index]
    return counts

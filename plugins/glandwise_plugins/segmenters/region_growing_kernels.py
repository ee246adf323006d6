"""Compiled loops of the `region_growing` segmenter.

Images have a margin of one pixel that is outside the mask, and pixels are flat indices.
"""

import numpy as np

from glandwise import Bools, Bytes, Ints
from glandwise.compiled import kernel

OUTSIDE, FREE, BORDER, GROWN = 0, 1, 2, 3
LEVELS = 256
NONE = -1
LEAST_OWN, MOST_OTHER = 170, 85  # of 255: an outline passes between a region and its border


@kernel
def neighbours(width: int) -> tuple[int, ...]:
    return -width - 1, -width, 1 - width, -1, 1, width - 1, width, width + 1


@kernel
def grow(
    lightness: Bytes, state: Bytes, width: int, seed: Ints, most: int, work: Ints
) -> tuple[int, float, float]:
    """Add the brightest border pixel, the oldest of equals, until the box or `most` is reached.

    Gives the size at which the boundary was strongest, and the mean lightness of the edge and
    of the border then. `work[0]` holds the pixels in their order, and `state` is left as found.
    """
    order, behind, exposed = work[0], work[1], work[2]
    # The border is one queue for each lightness, linked through `behind`.
    first, last = np.full(LEVELS, NONE), np.full(LEVELS, NONE)
    pixel, size, top = seed[0] * width + seed[1], 0, 0
    edge_sum = edge_count = border_sum = border_count = 0
    best = (0, 0.0, 0.0)
    while True:
        state[pixel], order[size], exposed[pixel] = GROWN, pixel, 0
        size += 1
        for step in neighbours(width):
            other = pixel + step
            level = int(np.int64(lightness[other]))
            if state[other] == GROWN:
                exposed[other] -= 1
                if not exposed[other]:
                    edge_sum, edge_count = edge_sum - level, edge_count - 1
            elif state[other] != OUTSIDE:
                exposed[pixel] += 1
            if state[other] == FREE:
                state[other], behind[other] = BORDER, NONE
                if first[level] == NONE:
                    first[level] = other
                else:
                    behind[last[level]] = other
                last[level], top = other, max(top, level)
                border_sum, border_count = border_sum + level, border_count + 1
        if exposed[pixel]:
            edge_sum, edge_count = edge_sum + int(np.int64(lightness[pixel])), edge_count + 1
        if not border_count:
            break
        edge, border = edge_sum / edge_count, border_sum / border_count
        if edge - border > best[1] - best[2]:
            best = (size, edge, border)
        while first[top] == NONE:
            top -= 1
        pixel = first[top]
        if (
            size == most
            or max(abs(pixel // width - seed[0]), abs(pixel % width - seed[1])) > seed[2]
        ):
            break
        first[top] = behind[pixel]
        border_sum, border_count = border_sum - top, border_count - 1
    for pixel in order[:size]:
        state[pixel] = FREE
        for step in neighbours(width):
            state[pixel + step] = min(state[pixel + step], FREE)
    return best


@kernel
def strongest_regions(
    lightness: Bytes, mask: Bools, clear: Bools, seeds: Ints, least_size: float, least_clear: float
) -> Bytes:
    """The regions that no stronger one overlaps, as each pixel's share of lumen.

    A seed is a row, a column and a reach. Regions that are small or not clear take no part.
    """
    width, light, state = mask.shape[1], lightness.ravel(), mask.ravel().astype(np.uint8)
    work, flat_clear = np.empty((3, mask.size), np.int64), clear.ravel()
    sizes, strengths = np.zeros(len(seeds), np.int64), np.zeros(len(seeds))
    for index, seed in enumerate(seeds):
        size, edge, border = grow(light, state, width, seed, mask.size, work)
        if size >= least_size and flat_clear[work[0, :size]].sum() >= least_clear * size:
            sizes[index], strengths[index] = size, edge - border
    labels, shares = np.zeros(mask.size, np.int64), np.zeros(mask.size, np.uint8)
    for taken in np.argsort(-strengths, kind="mergesort"):
        if sizes[taken] and not labels[seeds[taken, 0] * width + seeds[taken, 1]]:
            size, edge, border = grow(light, state, width, seeds[taken], sizes[taken], work)
            region = work[0, :size]
            if not labels[region].any():
                labels[region] = taken + 1
                shade(shares, labels, light, state, width, region, edge, border)
    return shares.reshape(mask.shape)


@kernel
def shade(
    shares: Bytes,
    labels: Ints,
    lightness: Bytes,
    state: Bytes,
    width: int,
    region: Ints,
    edge: float,
    border: float,
) -> None:
    """Where a pixel lies between the border's lightness and the edge's is its share of lumen."""
    for pixel in region:
        own = 255 * (lightness[pixel] - border) / (edge - border)
        inner, touching = True, False
        for step in neighbours(width):
            other = pixel + step
            if labels[other]:
                touching |= labels[other] != labels[pixel]
            elif state[other] != OUTSIDE:
                share = 255 * (lightness[other] - border) / (edge - border)
                shares[other], inner = min(max(share, 0), MOST_OTHER), False
        # A gap keeps the outline apart from that of a stronger region.
        shares[pixel] = 0 if touching else 255 if inner else min(max(own, LEAST_OWN), 255)

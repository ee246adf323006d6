"""Where simulated glands lie: from far apart, to so crowded that only a line parts them."""

import cv2
import numpy as np
from scipy import ndimage

SIDE = 288


def make_noise(width, rng, shape=(SIDE, SIDE)):
    """A smooth random field with a standard deviation near 1, and features so many pixels wide."""
    coarse = rng.standard_normal([int(side / width) + 3 for side in shape], np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def measure_depth(mask):
    """Each pixel's distance from the outside of the mask, in pixels."""
    return np.minimum(cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 5), 1000)


def divide_plane(width, rng, merged_share=0.0, bend=0.13):
    """Bent Voronoi cells of about this width, numbered from 1."""
    wide = 2 * SIDE
    steps = np.arange(0, wide, width)
    seeds = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
    seeds = np.clip(seeds + rng.normal(0, 0.28 * width, seeds.shape), 0, wide - 1).astype(int)
    seeds = seeds[rng.random(len(seeds)) < 0.85]
    plane = np.ones((wide, wide), np.uint8)
    plane[seeds[:, 0], seeds[:, 1]] = 0
    cells = cv2.distanceTransformWithLabels(plane, cv2.DIST_L2, 5)[1]
    numbers = np.arange(cells.max() + 1)
    for row, column in seeds[rng.random(len(seeds)) < merged_share]:
        near = np.clip(rng.normal((row, column), 0.6 * width), 0, wide - 1).astype(int)
        numbers[cells[row, column]] = numbers[cells[tuple(near)]]
    stretch = rng.lognormal(0, 0.22)
    rows, columns = np.mgrid[:SIDE, :SIDE] - SIDE / 2
    at = [
        np.clip(SIDE + axis + bend * width * make_noise(width, rng), 0, wide - 1).astype(int)
        for axis in (rows * stretch, columns / stretch)
    ]
    return np.unique(numbers[cells[*at]], return_inverse=True)[1] + 1


def each_object(labels, margin):
    """Each number, with a window round its pixels and their mask in it."""
    for number, box in enumerate(ndimage.find_objects(labels), 1):
        if box is not None:
            window = tuple(slice(max(s.start - margin, 0), s.stop + margin) for s in box)
            yield number, window, labels[window] == number


def lay_out_glands(width, rng, merged_share=0.0):
    """A number for each gland, and 0 for stroma."""
    cells = divide_plane(width, rng, merged_share)
    crowded = rng.random() < (0.65 if width < 130 else 0.25)
    gap = rng.uniform(0.9, 2.2) if crowded else rng.uniform(2, min(0.22 * width, 25))
    gaps = np.maximum(gap * np.exp(0.4 * make_noise(width, rng)), 0.9)
    kept_share = rng.uniform(0.85, 1.1) if crowded else rng.uniform(0.3, 1)
    labels, rounding = np.zeros_like(cells), width * rng.uniform(0.05, 0.16)
    for number, window, cell in each_object(cells, int(width / 4)):
        inner = measure_depth(cell) > gaps[window]
        gland = inner & (cv2.GaussianBlur(inner.astype(np.float32), (0, 0), rounding) > 0.52)
        if rng.random() < kept_share and gland.sum() > 120:
            labels[window][gland] = number
    return labels

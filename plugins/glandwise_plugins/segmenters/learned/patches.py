"""A sample of the examples' pixels, with what the network should say about them."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from glandwise import Bytes, Example, Glands, Pixels
from glandwise_plugins.segmenters.learned.network import MPP

SIDE = 512
MOST_PATCHES = 200
RIM_UM = 8.0
"""A gland's core is what lies further than this from its outline."""


@dataclass(frozen=True)
class Patch:
    rgb: Bytes
    truth: Bytes
    """Three channels of 0 or 255: in a gland, in a core, and labelled at all."""

    @property
    def labelled(self) -> int:
        return int(np.count_nonzero(self.truth[..., 2]))

    @property
    def has_core(self) -> bool:
        return bool(self.truth[..., 1].any())

    def digest(self) -> bytes:
        return hashlib.sha256(self.rgb.tobytes() + self.truth.tobytes()).digest()


def sample_patches(examples: Sequence[Example], seed: int) -> list[Patch]:
    """In an order that does not depend on the examples'. Large regions are read only in part."""
    each = math.ceil(MOST_PATCHES / max(len(examples), 1))
    patches = (
        _patch(pixels, example.truth)
        for example in examples
        for pixels in example.tissue.crops(_windows(example, each, seed), MPP)
        if pixels.mask.any()
    )
    return sorted(patches, key=Patch.digest)


def _windows(example: Example, most: int, seed: int) -> Glands:
    grid = example.tissue.grid(MPP)
    width, height = (math.ceil(side / math.ceil(side / SIDE)) for side in (grid.width, grid.height))
    boxes = np.array([shapely.box(*tile.bounds) for tile in grid.tiles(width, height)])
    boxes = boxes[shapely.intersects(example.tissue.outline, boxes)]
    return Glands.from_polygons(np.random.default_rng(seed).permutation(boxes)[:most])


def _patch(pixels: Pixels, glands: Glands) -> Patch:
    labels, known = glands.labels(pixels.grid).astype(np.float32), pixels.mask
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(RIM_UM / MPP) + 1,) * 2)
    # The region's edge is no outline: a gland that it cuts keeps its core.
    lowest = cv2.erode(np.where(known, labels, np.inf), disc)
    highest = cv2.dilate(np.where(known, labels, 0), disc)
    gland = known & (labels > 0)
    truth = np.dstack([gland, gland & (lowest == highest), known])
    return Patch(pixels.rgb.copy(), truth * np.uint8(255))

"""Sheets to train on, from a sample of the user's own regions."""

import hashlib
import math
from collections.abc import Sequence

import numpy as np
import shapely

from glandwise import Glands
from glandwise.plugin import Example
from glandwise_plugins.segmenters.unet.sheets import SHEET_MPP, Sheet

SIDE = 640
MOST_SHEETS = 200


def sample_sheets(examples: Sequence[Example], seed: int) -> list[Sheet]:
    """In an order that does not depend on the examples'. Large regions are read only in part."""
    each = math.ceil(MOST_SHEETS / max(len(examples), 1))
    sheets = (
        Sheet.from_labels(pixels.rgb, example.truth.labels(pixels.grid), pixels.mask)
        for example in examples
        for pixels in example.tissue.crops(_choose_windows(example, each, seed), SHEET_MPP)
        if pixels.mask.any()
    )
    return sorted(sheets, key=_digest)


def _choose_windows(example: Example, most: int, seed: int) -> Glands:
    grid = example.tissue.grid(SHEET_MPP)
    width, height = (math.ceil(side / math.ceil(side / SIDE)) for side in (grid.width, grid.height))
    boxes = np.array([shapely.box(*tile.bounds) for tile in grid.tiles(width, height)])
    boxes = boxes[shapely.intersects(example.tissue.outline, boxes)]
    return Glands.from_polygons(np.random.default_rng(seed).permutation(boxes)[:most])


def _digest(sheet: Sheet) -> bytes:
    return hashlib.sha256(sheet.rgb.tobytes() + sheet.truth.tobytes()).digest()

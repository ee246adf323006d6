"""Operations on boolean maps, with sizes in um. A whole mount has a hundred million cells."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from glandwise.arrays import Bools, Ints, read_only
from glandwise.usable.mask_kernels import count_labels, find_boxes, pick_labels

CELL_UM = 4.0
"""The pixel size of every map in this package."""
Box = tuple[slice, slice]
LARGEST_DISC = 4  # cells: a distance transform is faster for more


def grown(mask: Bools, radius_um: float) -> Bools:
    radius = radius_um / CELL_UM
    if not mask.any():
        return mask
    if radius > LARGEST_DISC:
        return np.asarray(cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 5) <= radius)
    y, x = np.ogrid[-int(radius) : int(radius) + 1, -int(radius) : int(radius) + 1]
    disc = (np.hypot(x, y) <= radius + 0.25).astype(np.uint8)
    return np.asarray(cv2.dilate(mask.view(np.uint8), disc)).view(bool)


def shrunk(mask: Bools, radius_um: float) -> Bools:
    """The image's edge does not wear it down."""
    return ~grown(~mask, radius_um)


def opened(mask: Bools, radius_um: float) -> Bools:
    """The parts that are wide enough for a disc."""
    return grown(shrunk(mask, radius_um), radius_um) if mask.any() else mask


def closed(mask: Bools, radius_um: float) -> Bools:
    """With the gaps filled that are too narrow for a disc."""
    if not mask.any():
        return mask
    reach = int(radius_um / CELL_UM) + 2
    wide = shrunk(grown(np.pad(mask, reach), radius_um), radius_um)
    return wide[reach:-reach, reach:-reach] | mask


def share_of(part: Bools, whole: Bools) -> float:
    """How much of `whole` lies in `part`, or 0 if it is empty."""
    return int(np.count_nonzero(part & whole)) / max(int(np.count_nonzero(whole)), 1)


def local_mean(values: NDArray[Any], width_um: float) -> NDArray[Any]:
    side = int(width_um / CELL_UM) | 1
    return np.asarray(cv2.blur(values, (side, side), borderType=cv2.BORDER_REFLECT))


def square(width_um: float) -> NDArray[np.uint8]:
    return np.ones((int(width_um / CELL_UM) | 1,) * 2, np.uint8)


def sample_of(values: NDArray[Any], mask: Bools, most: int = 20_000) -> NDArray[Any]:
    """The values of cells in a mask, on a lattice that leaves about this many."""
    step = int(np.sqrt(np.count_nonzero(mask) / most)) + 1
    sample: NDArray[Any] = values[::step, ::step][mask[::step, ::step]]
    return sample if len(sample) else values[mask]


class Patches:
    """The connected parts of a mask. Arrays have one entry a patch, after an empty entry 0."""

    def __init__(self, mask: Bools, corners: bool = True) -> None:
        self.mask, neighbours = mask, 8 if corners else 4
        self.size, labels = cv2.connectedComponents(mask.view(np.uint8), None, neighbours)
        self.labels = np.asarray(labels, np.int32)
        self.cells = self.count(mask)
        self.areas = self.cells * CELL_UM**2

    @cached_property
    def boxes(self) -> Ints:
        """Left, top, width and height."""
        return find_boxes(self.labels, self.size)

    def count(self, mask: Bools) -> Ints:
        """How many of each patch's cells lie in a mask."""
        return count_labels(self.labels, read_only(mask), self.size)

    def only(self, chosen: Bools) -> Bools:
        if not chosen[1:].any():
            return np.zeros(self.labels.shape, bool)
        return pick_labels(self.labels, np.append(False, chosen[1:]))

    def crops(self, chosen: Bools, margin_um: float) -> Iterator[tuple[Box, Bools]]:
        """For each chosen patch: its box with a margin, and its cells in that box."""
        reach = int(margin_um / CELL_UM) + 1
        for label in np.flatnonzero(chosen[1:]) + 1:
            left, top, width, height = self.boxes[label]
            down = slice(max(top - reach, 0), top + height - 1 + reach)
            across = slice(max(left - reach, 0), left + width - 1 + reach)
            yield (down, across), self.labels[down, across] == label

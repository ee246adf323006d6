"""Pixel grids on a slide. Positions are (x, y) in um from its top left corner, y downwards."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from glandwise import limits
from glandwise.arrays import Bools, Bytes, Floats, read_only
from glandwise.errors import RegionError

Bounds = tuple[float, float, float, float]
"""Left, top, right and bottom, in um."""

WORKING_MPP = 2.0
"""Every coarser view of a region is made from this one, so it does not depend on the pyramid."""

ROUNDING = 1e-6  # of a pixel


@dataclass(frozen=True)
class Grid:
    """A window of square pixels, `mpp` um wide, counted from the slide's top left corner."""

    mpp: float
    left: int
    top: int
    width: int
    height: int

    @classmethod
    def covering(cls, bounds: Bounds, mpp: float) -> Self:
        left, top = (math.floor(edge / mpp + ROUNDING) for edge in bounds[:2])
        right, bottom = (math.ceil(edge / mpp - ROUNDING) for edge in bounds[2:])
        return cls(mpp, left, top, max(right - left, 1), max(bottom - top, 1))

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def bounds(self) -> Bounds:
        right, bottom = self.left + self.width, self.top + self.height
        return self.left * self.mpp, self.top * self.mpp, right * self.mpp, bottom * self.mpp

    def to_um(self, points: Floats) -> Floats:
        """From (x, y) in this window's pixels, where the first pixel spans 0 to 1."""
        return _scaled(points, self.mpp, complex(self.left, self.top) * self.mpp)

    def to_pixels(self, points: Floats) -> Floats:
        return _scaled(points, 1 / self.mpp, -complex(self.left, self.top))

    def holds(self, other: "Grid") -> bool:
        return (
            self.mpp == other.mpp
            and 0 <= other.left - self.left <= self.width - other.width
            and 0 <= other.top - self.top <= self.height - other.height
        )

    def window(self, inner: "Grid") -> tuple[slice, slice]:
        """The rows and columns that a part of this grid takes up."""
        row, column = inner.top - self.top, inner.left - self.left
        return slice(row, row + inner.height), slice(column, column + inner.width)

    def tiles(self, width: int, height: int) -> Iterator["Grid"]:
        right, bottom = self.left + self.width, self.top + self.height
        for top in range(self.top, bottom, height):
            for left in range(self.left, right, width):
                yield Grid(self.mpp, left, top, min(width, right - left), min(height, bottom - top))

    def check_size(self) -> None:
        if self.width * self.height > limits.PIXELS:
            raise RegionError(
                f"the region is {self.width:,} x {self.height:,} pixels at {self.mpp:g} um/px, "
                f"over the limit of {limits.PIXELS:,} pixels a region. Check the pixel size."
            )


def _scaled(points: Floats, factor: float, shift: complex) -> Floats:
    scaled = np.multiply(points, factor, dtype=float, order="C")
    scaled.view(complex)[...] += shift  # numpy is slow to broadcast over pairs
    return scaled


@dataclass(frozen=True)
class Pixels:
    """Read-only 8-bit `rgb` of shape (rows, columns, 3). Only pixels in `mask` count."""

    rgb: Bytes
    mask: Bools
    grid: Grid

    def __post_init__(self) -> None:
        object.__setattr__(self, "rgb", read_only(self.rgb))
        object.__setattr__(self, "mask", read_only(self.mask))

"""Pixel grids on a slide. Positions are (x, y) in um from its top left corner, y downwards."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from glandwise import limits
from glandwise.arrays import Bools, Bytes, Floats, Ints, read_only
from glandwise.errors import RegionError

Bounds = tuple[float, float, float, float]
"""Left, top, right and bottom, in um."""

WORKING_MPP = 2.0
"""Every coarser view of a region is made from this one, so it does not depend on the pyramid."""

ROUNDING = 1e-6  # of a pixel


@dataclass(frozen=True)
class Grid:
    """A window of square pixels, `mpp` um wide, counted from the slide's top left corner.

    `left`, `top`, `width` and `height` are in those pixels. Points are (x, y), with y downwards.

    >>> grid = Grid.covering((10, 0, 30, 8), mpp=2)
    >>> grid.shape
    (4, 10)
    >>> grid.to_um(np.array([[0.5, 0.5]])).tolist()
    [[11.0, 1.0]]
    """

    mpp: float
    left: int
    top: int
    width: int
    height: int

    @classmethod
    def covering(cls, bounds: Bounds, mpp: float) -> Self:
        """The smallest grid that covers `bounds`: left, top, right and bottom in um."""
        left, top = (math.floor(edge / mpp + ROUNDING) for edge in bounds[:2])
        right, bottom = (math.ceil(edge / mpp - ROUNDING) for edge in bounds[2:])
        return cls(mpp, left, top, max(right - left, 1), max(bottom - top, 1))

    @property
    def shape(self) -> tuple[int, int]:
        """Its rows and columns."""
        return self.height, self.width

    @property
    def bounds(self) -> Bounds:
        """Its left, top, right and bottom edges in um."""
        right, bottom = self.left + self.width, self.top + self.height
        return self.left * self.mpp, self.top * self.mpp, right * self.mpp, bottom * self.mpp

    def to_um(self, points: Floats) -> Floats:
        """Convert (n, 2) points from its pixels to um. Its first pixel spans 0 to 1."""
        return _scaled(points, self.mpp, complex(self.left, self.top) * self.mpp)

    def to_pixels(self, points: Floats) -> Floats:
        """Convert (n, 2) points from um to its pixels."""
        return _scaled(points, 1 / self.mpp, -complex(self.left, self.top))

    def pixels_at(self, points: Floats) -> tuple[Ints, Ints]:
        """The rows and columns of points in um. A point outside gets the nearest pixel."""
        x, y = np.floor(self.to_pixels(points)).astype(np.int64).T
        return np.clip(y, 0, self.height - 1), np.clip(x, 0, self.width - 1)

    def widened(self, pixels: int) -> Grid:
        """The grid with this many more `pixels` on each side."""
        width, height = self.width + 2 * pixels, self.height + 2 * pixels
        return Grid(self.mpp, self.left - pixels, self.top - pixels, width, height)

    def overlap(self, other: Grid) -> Grid | None:
        """What it shares with a grid of the same pixel size, or None."""
        left, top = max(self.left, other.left), max(self.top, other.top)
        width = min(self.left + self.width, other.left + other.width) - left
        height = min(self.top + self.height, other.top + other.height) - top
        return Grid(self.mpp, left, top, width, height) if width > 0 and height > 0 else None

    def around(self, inner: Grid) -> Iterator[Grid]:
        """The strips that are left when a part of this grid is taken out."""
        right, bottom = inner.left + inner.width, inner.top + inner.height
        strips = (
            (self.left, self.top, self.width, inner.top - self.top),
            (self.left, bottom, self.width, self.top + self.height - bottom),
            (self.left, inner.top, inner.left - self.left, inner.height),
            (right, inner.top, self.left + self.width - right, inner.height),
        )
        return (Grid(self.mpp, *strip) for strip in strips if strip[2] and strip[3])

    def holds(self, other: Grid) -> bool:
        """Whether the other grid has the same pixel size and lies within this one."""
        return (
            self.mpp == other.mpp
            and 0 <= other.left - self.left <= self.width - other.width
            and 0 <= other.top - self.top <= self.height - other.height
        )

    def window(self, inner: Grid) -> tuple[slice, slice]:
        """The rows and columns that a part of this grid takes up."""
        row, column = inner.top - self.top, inner.left - self.left
        return slice(row, row + inner.height), slice(column, column + inner.width)

    def tiles(self, width: int, height: int, over: Grid | None = None) -> Iterator[Grid]:
        """Cut it into tiles of up to `width` by `height` pixels, row by row.

        With `over`, which is a part of this grid, only the tiles that meet it are given.
        """
        right, bottom, over = self.left + self.width, self.top + self.height, over or self
        first_row = over.top - (over.top - self.top) % height
        first_column = over.left - (over.left - self.left) % width
        for top in range(first_row, over.top + over.height, height):
            for left in range(first_column, over.left + over.width, width):
                yield Grid(self.mpp, left, top, min(width, right - left), min(height, bottom - top))

    def check_size(self) -> None:
        """Raise `RegionError` if it has more pixels than `limits.PIXELS`."""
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
    """A read-only picture of a region, with its place on the slide."""

    rgb: Bytes
    """Red, green and blue from 0 to 255, of shape (rows, columns, 3)."""
    mask: Bools
    """The pixels that count, of shape (rows, columns)."""
    grid: Grid

    def __post_init__(self) -> None:
        object.__setattr__(self, "rgb", read_only(self.rgb))
        object.__setattr__(self, "mask", read_only(self.mask))


@dataclass(frozen=True)
class Tile(Pixels):
    """A part of a region with a margin round it. The margin is not in `mask`, but in `region`."""

    region: Bools
    """The pixels that lie in the region, the margin's included."""
    core: Grid
    """The tile without its margin."""

"""A pyramid of pixels with a known pixel size, whatever file it comes from."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from glandwise.arrays import Bools, Bytes, Floats, read_only
from glandwise.tissue.grid import ROUNDING, Grid, Pixels

LEVEL_TOLERANCE = 1.05  # a level at 2.016 um/px serves for 2: the next costs 4 or 16 times as much
BLOCK = 2048  # level pixels a side that are decoded at once
LEAST_BAND = 512  # rows that are worth a thread

Block = tuple[Bytes, Bools | None]
"""RGB, and which pixels are opaque (None if all are)."""


@dataclass(frozen=True)
class SlideInfo:
    """What a slide's header says, with the pixel size that holds."""

    width: int
    """The width and height are in level-0 pixels."""
    height: int
    mpp: tuple[float, float]
    """Width and height of a level-0 pixel in um."""
    properties: Mapping[str, str] = field(default_factory=dict)
    """OpenSlide's properties, for the slides that it reads; for a sparse TIFF, its bounds."""
    orientation: int = 1
    """The EXIF or TIFF tag that asks viewers to turn or mirror the image. It is not applied."""

    @property
    def bounds_offset(self) -> tuple[float, float]:
        """The level-0 pixel at which the scanned area starts. QuPath counts from there."""
        x, y = (float(self.properties.get(f"openslide.bounds-{axis}", 0)) for axis in "xy")
        return x, y

    @property
    def bounds_size(self) -> tuple[float, float]:
        """The width and height of the scanned area, in level-0 pixels."""
        left, top = self.bounds_offset
        width = self.properties.get("openslide.bounds-width", self.width - left)
        height = self.properties.get("openslide.bounds-height", self.height - top)
        return float(width), float(height)


class Pyramid(ABC):
    """One picture at one or more resolutions, without a scale."""

    sizes: list[tuple[int, int]]
    """Width and height of each level, the finest first."""
    stated_mpp: tuple[float, float] | None = None
    """The width and height of a level-0 pixel in um, if the file says."""
    properties: Mapping[str, str] = {}
    icc_profile: bool = False
    orientation: int = 1
    companions: tuple[Path, ...] = ()
    """Other files that hold its pixels."""
    thread_safe: bool = False

    @abstractmethod
    def read(self, level: int, left: int, top: int, width: int, height: int) -> Block:
        """Read a window that lies within a level, in that level's pixels.

        Returns 8-bit RGB of shape (height, width, 3), and a mask of the opaque pixels, or None if
        all are opaque.
        """

    def block_size(self, level: int) -> tuple[int, int]:
        """The width and height of the largest window that should be read at once."""
        return BLOCK, BLOCK

    def close(self) -> None:  # noqa: B027 (not every source holds a file open)
        """Let go of the file."""

    def downsample(self, level: int) -> Floats:
        """Level-0 pixels to one of this level, in x and y.

        Sizes are rounded, so a ratio of 4.000121 means 4.
        """
        full, size = np.array(self.sizes[0]), np.array(self.sizes[level])
        ratio: Floats = full / size
        for whole in (2.0 ** round(math.log2(ratio.max())), float(round(ratio.max()))):
            if np.all(np.abs(full / whole - size) < 1):
                return np.array([whole, whole])
        return ratio


class ArrayPyramid(Pyramid):
    """Pixels that are in memory."""

    def __init__(self, rgb: Bytes, opaque: Bools | None = None) -> None:
        self.rgb, self.opaque = rgb, opaque
        self.sizes = [(rgb.shape[1], rgb.shape[0])]

    def block_size(self, level: int) -> tuple[int, int]:
        return self.sizes[0]

    def read(self, level: int, left: int, top: int, width: int, height: int) -> Block:
        window = np.s_[top : top + height, left : left + width]
        return self.rgb[window], None if self.opaque is None else self.opaque[window]


def split_alpha(samples: Bytes) -> Block:
    """Part RGB or RGBA into colours and opacity."""
    if samples.shape[2] == 3:
        return samples, None
    import cv2

    opaque = samples[..., 3] >= 128
    rgb = np.asarray(cv2.cvtColor(samples, cv2.COLOR_RGBA2RGB), np.uint8)
    return rgb, None if opaque.all() else opaque


class Slide:
    """Reads a pyramid on any grid, block by block, by area averaging.

    `mpp` is the width and height of a level-0 pixel in um. `info` is its `SlideInfo`, and `bounds`
    its left, top, right and bottom in um.
    """

    def __init__(self, pyramid: Pyramid, mpp: tuple[float, float], threads: int = 1) -> None:
        self.pyramid, self.threads = pyramid, threads
        self.info = SlideInfo(*pyramid.sizes[0], mpp, pyramid.properties, pyramid.orientation)
        self.bounds = (0.0, 0.0, self.info.width * mpp[0], self.info.height * mpp[1])
        self._last: Pixels | None = None

    def level_for(self, mpp: float) -> int:
        """The coarsest level that is fine enough for pixels of `mpp` um."""
        levels = range(len(self.pyramid.sizes))
        fine = (n for n in levels if self._pixel_size(n).max() <= mpp * LEVEL_TOLERANCE)
        return max(fine, default=0)

    def read(self, grid: Grid, keep: bool = False) -> Pixels:
        """Read the pixels of a grid. The mask holds what was scanned, and other pixels are white.

        With `keep`, they stay in memory and serve later reads within that grid.
        """
        if self._last is not None and self._last.grid.holds(grid):
            window = self._last.grid.window(grid)
            pixels = Pixels(self._last.rgb[window], self._last.mask[window], grid)
        else:
            self._last = None if keep else self._last
            pixels = self._decode(grid)
        if keep:
            self._last = pixels
        return pixels

    def _decode(self, grid: Grid) -> Pixels:
        grid.check_size()
        level = self.level_for(grid.mpp)
        step = grid.mpp / self._pixel_size(level)
        width, height = np.maximum(self.pyramid.block_size(level) // step, 1).astype(int)
        threads = self.threads if self.pyramid.thread_safe else 1
        height = min(height, max(-(-grid.height // threads), LEAST_BAND))
        tiles = list(grid.tiles(int(width), int(height)))
        if len(tiles) == 1:
            return Pixels(*self._tile(level, grid, step), grid)
        rgb, scanned = np.empty((*grid.shape, 3), np.uint8), np.empty(grid.shape, bool)

        def fill(tile: Grid) -> None:
            rgb[grid.window(tile)], scanned[grid.window(tile)] = self._tile(level, tile, step)

        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(fill, tiles))
        return Pixels(rgb, scanned, grid)

    def _tile(self, level: int, tile: Grid, step: Floats) -> tuple[Bytes, Bools]:
        level_width, level_height = self.pyramid.sizes[level]
        xs = np.clip((tile.left + np.arange(tile.width + 1)) * step[0], 0, level_width)
        ys = np.clip((tile.top + np.arange(tile.height + 1)) * step[1], 0, level_height)
        left, top = (math.floor(edges[0] + ROUNDING) for edges in (xs, ys))
        right, bottom = (math.ceil(edges[-1] - ROUNDING) for edges in (xs, ys))
        if right <= left or bottom <= top:
            return np.full((*tile.shape, 3), 255, np.uint8), np.zeros(tile.shape, bool)
        rgb, opaque = self.pyramid.read(level, left, top, right - left, bottom - top)
        if opaque is None and rgb.shape[:2] == tile.shape and np.all(np.abs(step - 1) < 1e-9):
            return rgb, np.ones(tile.shape, bool)
        return _averaged(rgb, opaque, xs - left, ys - top)

    def _pixel_size(self, level: int) -> Floats:
        return self.pyramid.downsample(level) * self.info.mpp


def shrink(pixels: Pixels, grid: Grid) -> Pixels:
    """Average the pixels in the mask onto another grid. The new mask is where most were in it."""
    old, step = pixels.grid, grid.mpp / pixels.grid.mpp
    xs = np.clip((grid.left + np.arange(grid.width + 1.0)) * step - old.left, 0, old.width)
    ys = np.clip((grid.top + np.arange(grid.height + 1.0)) * step - old.top, 0, old.height)
    return Pixels(*_averaged(pixels.rgb, None if pixels.mask.all() else pixels.mask, xs, ys), grid)


def _averaged(rgb: Bytes, opaque: Bools | None, xs: Floats, ys: Floats) -> tuple[Bytes, Bools]:
    from glandwise.tissue.raster_kernels import area_average

    opaque = np.empty((0, 0), bool) if opaque is None else opaque
    return area_average(read_only(rgb), read_only(opaque), xs, ys)

"""A pyramid of pixels with a known pixel size, whatever file it comes from."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from glandwise.arrays import Bools, Bytes, Floats, read_only
from glandwise.tissue.grid import ROUNDING, WORKING_MPP, Grid, Pixels
from glandwise.tissue.kept_pixels import PIECE, KeptPixels

LEVEL_TOLERANCE = 1.05  # a level at 2.016 um/px serves for 2: the next costs 4 or 16 times as much
BLOCK = 2048  # level pixels a side that are decoded at once
LEAST_BAND = 512  # rows that are worth a thread
FINEST_KEPT_MPP = 0.7
GLASS = 200  # a block with nothing darker is unlikely to be asked for again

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
        self.expects_fine = False
        """Whether pixels of 1 um will be asked for. Decoding for 2 um then yields them too."""
        self._last: tuple[Grid, Bytes, Bools | None] | None = None
        self._kept = KeptPixels()

    def level_for(self, mpp: float) -> int:
        """The coarsest level that is fine enough for pixels of `mpp` um."""
        levels = range(len(self.pyramid.sizes))
        fine = (n for n in levels if self.pixel_size(n).max() <= mpp * LEVEL_TOLERANCE)
        return max(fine, default=0)

    def read(self, grid: Grid, keep: bool = False) -> Pixels:
        """Read the pixels of a grid. The mask holds what was scanned, and other pixels are white.

        With `keep`, they stay in memory and serve later reads within that grid.
        """
        rgb, scanned = self._read_block(grid, keep)
        return Pixels(rgb, np.ones(grid.shape, bool) if scanned is None else scanned, grid)

    def read_colours(self, grid: Grid, keep: bool = False, ahead: Grid | None = None) -> Bytes:
        """The colours that `read` gives. Except in very fine pixels, no place is decoded twice.

        If more of the grid `ahead` will be asked for, it is decoded in large blocks.
        """
        if keep or grid.mpp < FINEST_KEPT_MPP or (self._last and self._last[0].holds(grid)):
            return self._read_block(grid, keep)[0]
        grid.check_size()
        rgb = np.empty((*grid.shape, 3), np.uint8)
        missing = self._kept.copy_into(rgb, grid)
        if ahead and missing:
            inner = filter(None, (gap.overlap(ahead) for gap in missing))
            for block in dict.fromkeys(b for gap in inner for b in ahead.tiles(PIECE, PIECE, gap)):
                self.read_colours(block)
            missing = self._kept.copy_into(rgb, grid)
        for gap in missing:
            rgb[grid.window(gap)] = self._decode(gap)[0]
            self._kept.add(gap, rgb[grid.window(gap)])
        return rgb

    def forget(self) -> None:
        """Free the pixels that were read with `keep`."""
        self._last = None

    def _read_block(self, grid: Grid, keep: bool) -> Block:
        if self._last and self._last[0].holds(grid):
            held, rgb, scanned = self._last
            window = held.window(grid)
            rgb, scanned = read_only(rgb[window]), None if scanned is None else scanned[window]
        else:
            self._last = None if keep else self._last
            rgb, scanned = self._decode(grid)
        if keep:
            self._last = grid, rgb, scanned
        return rgb, scanned

    def _decode(self, grid: Grid) -> Block:
        grid.check_size()
        level = self.level_for(grid.mpp)
        step = grid.mpp / self.pixel_size(level)
        width, height = np.maximum(self.pyramid.block_size(level) // step, 1).astype(int)
        threads = self.threads if self.pyramid.thread_safe else 1
        height = min(height, max(-(-grid.height // threads), LEAST_BAND))
        tiles = list(grid.tiles(int(width), int(height)))
        if len(tiles) == 1:
            return self._decode_tile(level, grid)
        rgb, unscanned = np.empty((*grid.shape, 3), np.uint8), np.zeros(grid.shape, bool)

        def fill(tile: Grid) -> bool:
            rgb[grid.window(tile)], scanned = self._decode_tile(level, tile)
            if scanned is not None:
                unscanned[grid.window(tile)] = ~scanned
            return scanned is None

        with ThreadPoolExecutor(threads) as pool:
            is_whole = all(list(pool.map(fill, tiles)))
        return rgb, None if is_whole else np.logical_not(unscanned, out=unscanned)

    def _decode_tile(self, level: int, tile: Grid) -> Block:
        xs, ys = self._edges(level, tile)
        left, top = (math.floor(edges[0] + ROUNDING) for edges in (xs, ys))
        right, bottom = (math.ceil(edges[-1] - ROUNDING) for edges in (xs, ys))
        if right <= left or bottom <= top:
            return np.full((*tile.shape, 3), 255, np.uint8), np.zeros(tile.shape, bool)
        rgb, opaque = self.pyramid.read(level, left, top, right - left, bottom - top)

        def resample(grid: Grid) -> Block:
            is_same_scale = np.all(np.abs(grid.mpp / self.pixel_size(level) - 1) < 1e-9)
            if opaque is None and rgb.shape[:2] == grid.shape and is_same_scale:
                return rgb, None
            xs, ys = self._edges(level, grid)
            means, covered = _averaged(rgb, opaque, xs - left, ys - top)
            return means, None if covered.all() else covered

        block = resample(tile)
        fine = Grid(tile.mpp / 2, 2 * tile.left, 2 * tile.top, 2 * tile.width, 2 * tile.height)
        is_wanted = self.expects_fine and tile.mpp == WORKING_MPP
        if is_wanted and self.level_for(fine.mpp) == level and block[0][::4, ::4].min() < GLASS:
            self._kept.add(fine, resample(fine)[0])
        return block

    def _edges(self, level: int, grid: Grid) -> tuple[Floats, Floats]:
        """Of a grid's columns and rows, in a level's pixels."""
        (width, height), step = self.pyramid.sizes[level], grid.mpp / self.pixel_size(level)
        xs = np.clip((grid.left + np.arange(grid.width + 1)) * step[0], 0, width)
        return xs, np.clip((grid.top + np.arange(grid.height + 1)) * step[1], 0, height)

    def pixel_size(self, level: int) -> Floats:
        """The width and height of a level's pixels, in um."""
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

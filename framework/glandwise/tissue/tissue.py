"""One region of a slide, as plugins see it."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import shapely

from glandwise.arrays import Bools, Bytes, Floats, read_only
from glandwise.paths import typed_path
from glandwise.tissue.grid import WORKING_MPP, Bounds, Grid, Pixels
from glandwise.tissue.outlines import rasterise
from glandwise.tissue.slide import ArrayPyramid, Slide, shrink

if TYPE_CHECKING:
    from glandwise.tissue.glands import Glands

PixelFunction = Callable[[Bytes], Bytes]


class Tissue:
    """A region's outline, and its pixels at any scale. Pixels are read when first asked for.

    `outline` is a shapely geometry in um from the slide's top left corner, y downwards. `row`
    holds the cohort columns that the plugin declares, and `seed` is the spec's.
    """

    def __init__(
        self,
        slide: Slide,
        outline: shapely.Geometry,
        seed: int = 0,
        recolour: PixelFunction | None = None,
    ) -> None:
        self.slide, self.outline, self.seed = slide, outline, seed
        self.row: Mapping[str, str] = {}
        self.folder = Path()
        self._recolour = recolour
        self._pixels: dict[float, Pixels] = {}
        self._masks: dict[float, Bools] = {}

    @classmethod
    def from_array(
        cls, rgb: Bytes, mpp: float, outline: shapely.Geometry | None = None, seed: int = 0
    ) -> Tissue:
        """A region of an 8-bit RGB array: the whole of it, unless an outline in um is given."""
        if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3:
            raise ValueError(f"expected uint8 of shape (h, w, 3), not {rgb.dtype} {rgb.shape}")
        slide = Slide(ArrayPyramid(rgb), (mpp, mpp))
        return cls(slide, shapely.box(*slide.bounds) if outline is None else outline, seed)

    @property
    def area(self) -> float:
        """In um^2, lumens included."""
        return float(shapely.area(self.outline))

    @property
    def bounds(self) -> Bounds:
        """Its place on the slide: left, top, right and bottom in um."""
        left, top, right, bottom = map(float, shapely.bounds(self.outline))
        return left, top, right, bottom

    def file(self, column: str) -> Path:
        """The file that a column of `row` names. List it in the plugin's `files`, too."""
        return typed_path(self.row[column], self.folder)

    def grid(self, mpp: float = WORKING_MPP) -> Grid:
        return Grid.covering(self.bounds, mpp)

    def mask(self, mpp: float = WORKING_MPP) -> Bools:
        """The pixels of `grid(mpp)` whose centres lie in the region."""
        if mpp not in self._masks:
            self._masks[mpp] = read_only(rasterise(self.outline, self.grid(mpp)))
        return self._masks[mpp]

    def pixels(self, mpp: float = WORKING_MPP) -> Pixels:
        """The whole region. At fine scales use `tiles` or `crops`, which need little memory."""
        if mpp not in self._pixels:
            grid = self.grid(mpp)
            rgb = shrink(self.pixels(), grid).rgb if mpp > WORKING_MPP else self._read(grid)
            self._pixels[mpp] = Pixels(rgb, self.mask(mpp), grid)
        return self._pixels[mpp]

    def tiles(self, mpp: float, size: int = 2048, margin_um: float = 0) -> Iterator[Pixels]:
        """The region in tiles of up to `size` pixels a side. Tiles outside it are skipped.

        A margin is not in the mask, so each pixel of the region counts in one tile only.
        """
        margin = math.ceil(margin_um / mpp)
        for grid in self.grid(mpp).tiles(size, size):
            if (mask := rasterise(self.outline, grid)).any():
                left, top = grid.left - margin, grid.top - margin
                wider = Grid(mpp, left, top, grid.width + 2 * margin, grid.height + 2 * margin)
                yield Pixels(self._read(wider), np.pad(mask, margin), wider)

    def crops(self, glands: Glands, mpp: float, margin_um: float = 0) -> Iterator[Pixels]:
        """The box round each gland, with a margin. The masks are the region's."""
        for points in glands:
            (left, top), (right, bottom) = points.min(0) - margin_um, points.max(0) + margin_um
            grid = Grid.covering((left, top, right, bottom), mpp)
            yield Pixels(self._read(grid), rasterise(self.outline, grid), grid)

    def sample(self, count: int, mpp: float = WORKING_MPP) -> Bytes:
        """The colours of up to `count` different random pixels of the region, of shape (n, 3)."""
        from glandwise.tissue.raster_kernels import draw_lots

        pixels = self.pixels(mpp)
        share = (count + 8 * count**0.5 + 32) / max(np.count_nonzero(pixels.mask), 1)
        drawn, lots = draw_lots(pixels.mask, pixels.grid.left, pixels.grid.top, self.seed, share)
        return pixels.rgb.reshape(-1, 3)[drawn[np.argsort(lots, kind="stable")[:count]]]

    def at_edge(self, points: Floats) -> Bools:
        """Which points, in um, lie outside the region or within a 2 um pixel of its edge."""
        from glandwise.tissue.raster_kernels import near_edge

        return near_edge(self.mask(), self.grid().to_pixels(points))

    def recoloured(self, function: PixelFunction) -> Tissue:
        """The same region, with a pixel function applied to whatever is read."""
        before = self._recolour
        tissue = copy.copy(self)
        tissue._recolour = function if before is None else lambda rgb: function(before(rgb))
        tissue._pixels = {}
        return tissue

    def on(self, slide: Slide, outline: shapely.Geometry) -> Tissue:
        """Another region with this one's seed, row and folder, and the slide's own colours."""
        tissue = Tissue(slide, outline, self.seed)
        tissue.row, tissue.folder = self.row, self.folder
        return tissue

    def with_row(self, row: Mapping[str, str]) -> Tissue:
        """The same region, and the same pixels, with other columns."""
        tissue = copy.copy(self)
        tissue.row = row
        return tissue

    def _read(self, grid: Grid) -> Bytes:
        rgb = self.slide.read(grid).rgb
        return rgb if self._recolour is None else self._recolour(rgb)

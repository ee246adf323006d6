"""One region of a slide, as plugins see it."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np
import shapely

from glandwise.arrays import Bools, Bytes, Floats, Ints, read_only
from glandwise.paths import typed_path
from glandwise.tissue.grid import WORKING_MPP, Bounds, Grid, Pixels, Tile
from glandwise.tissue.objects import Objects
from glandwise.tissue.outlines import area_of, bounds_of, rasterise
from glandwise.tissue.slide import ArrayPyramid, Slide, shrink
from glandwise.watching import note_named, unwatched

PixelFunction = Callable[[Bytes], Bytes]
"""A function from 8-bit RGB, of shape (..., 3), to the same, one pixel at a time."""


class Tissue:
    """A region's outline, and its pixels at any scale. Pixels are read when first asked for.

    `outline` is a shapely geometry in um from the slide's top left corner, y downwards. `row` holds
    the cohort columns that the plugin declares, and `seed` is the spec's. Wherever a method takes
    `mpp`, it is the size of the pixels that are wanted, in um.

    >>> tissue = Tissue.from_array(np.zeros((200, 400, 3), np.uint8), mpp=0.5)
    >>> tissue.bounds
    (0.0, 0.0, 200.0, 100.0)
    >>> tissue.grid(mpp=2).shape
    (50, 100)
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
        self.scales: set[float] = set()
        """The pixel sizes that were asked for."""
        self._layers: Callable[[str], Objects] = _no_layer
        self._recolour = recolour
        self._part_of: Bounds | None = None
        self._pixels: dict[float, Pixels] = {}
        self._masks: dict[float, Bools] = {}

    @classmethod
    def from_array(
        cls, rgb: Bytes, mpp: float, outline: shapely.Geometry | None = None, seed: int = 0
    ) -> Tissue:
        """Make a region of an image that is in memory.

        Args:
            rgb: 8-bit colours, of shape (rows, columns, 3).
            mpp: The size of its pixels in um.
            outline: A shapely geometry in um. By default the region is the whole image.
            seed: For any random numbers.
        """
        if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3:
            raise ValueError(f"expected uint8 of shape (h, w, 3), not {rgb.dtype} {rgb.shape}")
        slide = Slide(ArrayPyramid(rgb), (mpp, mpp))
        return cls(slide, shapely.box(*slide.bounds) if outline is None else outline, seed)

    @property
    def area(self) -> float:
        """The region's area in um^2, lumens included."""
        return area_of(self.outline)

    @property
    def bounds(self) -> Bounds:
        """Its place on the slide: left, top, right and bottom in um."""
        return bounds_of(self.outline)

    @property
    def threads(self) -> int:
        """How many cores are free for it. With as many regions as workers, that is one."""
        return self.slide.threads

    def file(self, column: str) -> Path:
        """The file that a column of `row` names."""
        note_named(path := typed_path(self.row[column], self.folder))
        return path

    def layer(self, name: str) -> Objects:
        """The objects of a layer that the family lists in its `layers`."""
        return self._layers(name)

    def grid(self, mpp: float = WORKING_MPP) -> Grid:
        """The grid of pixels that covers the region's box."""
        return Grid.covering(self.bounds, mpp)

    def mask(self, mpp: float = WORKING_MPP) -> Bools:
        """The pixels of `grid(mpp)` whose centres lie in the region."""
        if mpp not in self._masks:
            self._masks[mpp] = read_only(rasterise(self.outline, self.grid(mpp)))
        return self._masks[mpp]

    def pixels(self, mpp: float = WORKING_MPP) -> Pixels:
        """Read the whole region. At fine scales `tiles` and `crops` need less memory."""
        self.scales.add(mpp)
        return self._whole(mpp)

    def tiles(self, mpp: float, size: int = 2048, margin_um: float = 0) -> Iterator[Tile]:
        """The region in tiles of up to `size` pixels a side. Tiles outside it are skipped.

        A margin is not in the mask, so each pixel of the region counts in one tile only.
        """
        for core in self.grid(mpp).tiles(size, size):
            if (tile := self._tile(core, margin_um, lambda mask: bool(mask.any()))) is not None:
                yield tile

    def find_in_tiles(
        self, find: Callable[[Tile], Objects], mpp: float, margin_um: float, size: int = 2048
    ) -> Objects:
        """Find objects tile by tile. An object counts in the tile that has its centroid.

        Args:
            find: A function that gives the objects of one tile, in um.
            mpp: The tiles' pixel size in um.
            margin_um: If it covers an object and all that it depends on, the result is that of one
                pass over the whole region.
            size: The longest side of a tile in pixels, without its margin.
        """
        parts = []
        for tile in self.tiles(mpp, size, margin_um):
            found = find(tile)
            parts.append(found.select(tile.mask[tile.grid.pixels_at(found.centroids)]))
        return Objects.joined(parts)

    def tiles_with(
        self, objects: Objects, mpp: float, margin_um: float, size: int = 2048
    ) -> Iterator[tuple[Tile, Ints]]:
        """Each tile that holds centroids of objects, with the indices of those objects."""
        grid = self.grid(mpp)
        rows, columns = grid.pixels_at(objects.centroids)
        places = rows // size * math.ceil(grid.width / size) + columns // size
        order = np.argsort(places, kind="stable")
        for place, core in enumerate(grid.tiles(size, size)):
            first, end = np.searchsorted(places, [place, place + 1], sorter=order)
            if end > first and (tile := self._tile(core, margin_um, lambda _: True)) is not None:
                yield tile, order[first:end]

    def crops(self, objects: Objects, mpp: float, margin_um: float = 0) -> Iterator[Pixels]:
        """The box round each object, with a margin. The masks are the region's."""
        self.scales.add(mpp)
        for points in objects:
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

        grid = self.grid()
        return near_edge(
            self.mask(), read_only(np.asarray(points, float)), 1 / grid.mpp, grid.left, grid.top
        )

    def recoloured(self, function: PixelFunction) -> Tissue:
        """The same region, with a pixel function applied to whatever is read."""
        before = self._recolour
        tissue = copy.copy(self)
        tissue._recolour = function if before is None else lambda rgb: function(before(rgb))
        tissue._pixels = {}
        return tissue

    def part(self, outline: shapely.Geometry, near: Bounds | None = None) -> Tissue:
        """One of many parts, such as tiles, which share the pixels that this region decodes.

        `near` is the box, in um, of the parts that will be read next. By default that is all.
        """
        tissue = self.within(outline)
        tissue._part_of = near or self.bounds
        return tissue

    def within(self, outline: shapely.Geometry) -> Tissue:
        """Another part of the same slide, in the same colours."""
        tissue = copy.copy(self)
        tissue.outline, tissue._pixels, tissue._masks = outline, {}, {}
        return tissue

    def on(self, slide: Slide, outline: shapely.Geometry) -> Tissue:
        """Another region with this one's seed, row and folder, and the slide's own colours."""
        tissue = Tissue(slide, outline, self.seed)
        tissue.row, tissue.folder = self.row, self.folder
        return tissue

    def for_plugin(
        self, row: Mapping[str, str], layers: Callable[[str], Objects] | None = None
    ) -> Tissue:
        """The same region and pixels, with what one plugin has declared and a note of its own."""
        tissue = copy.copy(self)
        tissue.row, tissue._layers = row, layers or _no_layer
        tissue.scales = set()
        return tissue

    def _whole(self, mpp: float) -> Pixels:
        if mpp not in self._pixels:
            grid = self.grid(mpp)
            if mpp > WORKING_MPP:
                rgb = shrink(self._whole(WORKING_MPP), grid).rgb
            else:
                rgb = self._read(grid, keep=mpp == WORKING_MPP and not self._part_of)
            self._pixels[mpp] = Pixels(rgb, self.mask(mpp), grid)
        return self._pixels[mpp]

    def _tile(
        self, core: Grid, margin_um: float, is_wanted: Callable[[Bools], bool]
    ) -> Tile | None:
        self.scales.add(core.mpp)
        grid = core.widened(math.ceil(margin_um / core.mpp))
        region, mask = rasterise(self.outline, grid), np.zeros(grid.shape, bool)
        mask[grid.window(core)] = region[grid.window(core)]
        if not is_wanted(mask):
            return None
        return Tile(self._shared(grid), mask, grid, read_only(region), core)

    def _shared(self, grid: Grid) -> Bytes:
        """Within the region's box, coarse pixels come from those of the whole region."""
        own = self.grid(grid.mpp)
        if grid.mpp < WORKING_MPP or not (inner := grid.overlap(own)):
            return self._read(grid)
        rgb = np.empty((*grid.shape, 3), np.uint8)
        rgb[grid.window(inner)] = self._whole(grid.mpp).rgb[own.window(inner)]
        for strip in grid.around(inner):
            rgb[grid.window(strip)] = self._read(strip)
        return rgb

    def _read(self, grid: Grid, keep: bool = False) -> Bytes:
        if self._part_of and grid.mpp > WORKING_MPP:
            finer = Grid.covering(grid.bounds, WORKING_MPP)
            return shrink(Pixels(self._read(finer), np.ones(finer.shape, bool), finer), grid).rgb
        ahead = Grid.covering(self._part_of, grid.mpp) if self._part_of else None
        with unwatched():
            rgb = self.slide.read_colours(grid, keep, ahead)
        return rgb if self._recolour is None else self._recolour(rgb)


def _no_layer(name: str) -> Objects:
    raise LookupError(f"tissue.layer has no '{name}': list it in the family's `layers`")

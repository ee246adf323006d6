"""Cuts a region's usable tissue into tiles or pieces, and deals points out among them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import shapely
from numpy.typing import NDArray

from glandwise import limits
from glandwise.arrays import Bools, Floats, Ints, Texts
from glandwise.cohort.cohort import Region
from glandwise.cohort.core_map import core_name
from glandwise.errors import RegionError
from glandwise.spec.model import Pieces, Tiles
from glandwise.tissue.grid import Bounds, Grid
from glandwise.tissue.objects import Objects
from glandwise.tissue.outlines import area_of, bounds_of, polygonal
from glandwise.usable.lattice import places_in_grid

Shapes = NDArray[np.object_]
DISTRICT_UM = 5000.0  # the side of a square whose parts are read and measured together
PIECES_MPP = 8.0  # of the picture that says which piece a point lies in


@dataclass(frozen=True)
class Parts:
    """One entry a part, in reading order. Together they hold all the tissue, once."""

    names: Texts
    outlines: Shapes
    """Each one's usable tissue."""
    cells: Shapes
    """The tile, or the piece with the gaps in it."""
    kept: Bools
    """Which are large enough to give a row."""
    tile_um: float
    """0 for pieces."""

    def find_owners(self, points: Floats) -> Ints:
        """The part that holds each point. One on the glass goes to the nearest part."""
        grid, image = self._picture
        owners = image[grid.pixels_at(points)].astype(np.int64) - 1
        if len(stray := np.flatnonzero(owners < 0)):
            owners[stray] = shapely.STRtree(self.outlines).nearest(shapely.points(points[stray]))
        return owners

    def members(self, points: Floats) -> list[Ints]:
        """For each part, the numbers of its points."""
        order = np.argsort(owners := self.find_owners(points), kind="stable")
        return np.split(order, np.searchsorted(owners[order], np.arange(1, len(self.names))))

    @cached_property
    def districts(self) -> Ints:
        """For each part, the number of the large square that holds its centre, counted from 0."""
        centres = shapely.bounds(self.cells).reshape(-1, 2, 2).mean(axis=1)
        return np.unique(centres // DISTRICT_UM, axis=0, return_inverse=True)[1]

    @cached_property
    def district_bounds(self) -> list[Bounds]:
        return [bounds_of(self.cells[self.districts == n]) for n in range(self.districts.max() + 1)]

    @cached_property
    def _picture(self) -> tuple[Grid, NDArray[Any]]:
        """The number of the part at each place, from 1."""
        grid = Grid.covering(bounds_of(self.cells), self.tile_um or PIECES_MPP)
        image = np.zeros(grid.shape, np.int32)
        if self.tile_um:
            corners = shapely.bounds(self.cells).reshape(-1, 2, 2)
            image[grid.pixels_at(corners.mean(axis=1))] = np.arange(1, len(self.cells) + 1)
            return grid, image
        fragments, owners = shapely.get_parts(self.outlines, return_index=True)
        large = shapely.area(fragments) > PIECES_MPP**2
        labels = Objects.from_polygons(fragments[large], holes=True).labels(grid)
        return grid, np.append(0, owners[large] + 1).astype(np.int32)[labels]

    def arrays(self) -> dict[str, NDArray[Any]]:
        shapes = shapely.to_wkb(shapely.geometrycollections([*self.outlines, *self.cells]))
        about = {"names": self.names, "kept": self.kept, "tile_um": np.array(self.tile_um)}
        about["districts"] = self.districts
        return about | {"shapes": np.frombuffer(shapes, np.uint8)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray[Any]]) -> Self:
        outlines, cells = np.split(
            shapely.get_parts(shapely.from_wkb(arrays["shapes"].tobytes())), 2
        )
        parts = cls(arrays["names"], outlines, cells, arrays["kept"], float(arrays["tile_um"]))
        vars(parts)["districts"] = arrays["districts"]
        return parts


def split_tissue(outline: shapely.Geometry, region: Region) -> Parts:
    """Raises `RegionError` if no part is large enough, or if the cores do not fit their map."""
    assert region.split is not None
    if tiles := region.split.tiles:
        parts, least = _tiles(outline, tiles), f"no tile with {tiles.min_tissue:.0%} of tissue"
    else:
        assert region.split.pieces is not None
        parts, least = (
            _pieces(outline, region.split.pieces, region),
            "no piece that is large enough",
        )
    if not parts.kept.any():
        raise RegionError(
            f"{region.id} has {least}: its tissue is {area_of(outline) / 1e6:.3g} mm²"
        )
    return parts


def _tiles(outline: shapely.Geometry, tiles: Tiles) -> Parts:
    side = tiles.size_um
    if (count := int(area_of(outline) / side**2)) > limits.PARTS:
        raise RegionError(f"the slide has over {count:,} tiles, and the limit is {limits.PARTS:,}")
    found = _halved(outline, Grid.covering(bounds_of(outline), side))
    found.sort(key=lambda tile: (tile[0].top, tile[0].left))
    names = [f"r{tile.top + 1:03}c{tile.left + 1:03}" for tile, _ in found]
    outlines = np.array([tissue for _, tissue in found], object)
    cells = np.array([shapely.box(*tile.bounds) for tile, _ in found], object)
    kept = shapely.area(outlines) >= tiles.min_tissue * side**2 * (1 - 1e-9)
    return Parts(np.array(names), outlines, cells, kept, side)


def _halved(tissue: shapely.Geometry, grid: Grid) -> list[tuple[Grid, shapely.Geometry]]:
    """Cutting in halves spares each tile the outline of the whole slide."""
    tissue = polygonal(shapely.intersection(tissue, shapely.box(*grid.bounds)))
    if tissue.area < 1e-6 or grid.shape == (1, 1):
        return [(grid, tissue)] if tissue.area >= 1e-6 else []
    wide = grid.width > grid.height
    size = (-(-grid.width // 2), grid.height) if wide else (grid.width, -(-grid.height // 2))
    return [tile for half in grid.tiles(*size) for tile in _halved(tissue, half)]


def _pieces(outline: shapely.Geometry, pieces: Pieces, region: Region) -> Parts:
    fragments = shapely.get_parts(outline)
    outlines = _united(fragments, _near_groups(fragments, pieces.gap_um))
    large = shapely.area(outlines) >= pieces.min_area_um2
    places = np.full((len(outlines), 2), -1)
    if large.any() and (grid := places_in_grid(outlines[large], bool(region.cores))) is not None:
        places[large] = grid
    if region.cores:
        _require_the_maps_grid(np.unique(places[places[:, 0] >= 0], axis=0) + 1, region)
    corners = shapely.bounds(outlines)
    loose = np.lexsort((corners[:, 0], corners[:, 1], ~large)).argsort()
    order = np.where(places[:, 0] < 0, places.size**2 + loose, places @ [places.size, 1])
    firsts, groups = np.unique(order, return_index=True, return_inverse=True)[1:]
    names, others = [], 0
    for row, column in places[firsts].tolist():
        others += row < 0
        names.append(f"piece-{others:02}" if row < 0 else core_name(row + 1, column + 1))
    outlines = _united(outlines, groups)
    return Parts(np.array(names), outlines, shapely.convex_hull(outlines), large[firsts], 0)


def _require_the_maps_grid(found: Ints, region: Region) -> None:
    """Its outer lanes must be the map's too, or a stray core could stand in for a lost row."""
    listed = np.array(region.cores)
    (rows, columns), size = listed.max(axis=0), found.max(axis=0, initial=0)
    edges = (0, 1), (0, rows), (1, 1), (1, columns)
    if (rows, columns) != tuple(size):
        fault = "form {} rows and {} columns".format(*size) if len(found) else "form no grid"
    elif any(3 * np.sum(found[:, a] == n) < np.sum(listed[:, a] == n) for a, n in edges):
        fault = "have a nearly empty outer lane"
    else:
        return
    raise RegionError(
        f"the cores of {region.id} {fault}, and the core map has {rows} rows and {columns} "
        "columns, so they could get the wrong patients. Its A-1 must be at the image's top left, "
        "an empty lane counts, and cores that are closer than `gap_um` are one piece."
    )


def _near_groups(fragments: Shapes, gap_um: float) -> Ints:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    coarse = np.asarray(
        shapely.simplify(shapely.polygons(shapely.get_exterior_ring(fragments)), PIECES_MPP)
    )
    pairs = shapely.STRtree(coarse).query(coarse, "dwithin", gap_um)
    links = coo_array((np.ones(pairs.shape[1]), tuple(pairs)), shape=(len(coarse),) * 2)
    return np.asarray(connected_components(links, directed=False)[1], np.int64)


def _united(shapes: Shapes, groups: Ints) -> Shapes:
    """A multipolygon for each group. The shapes do not overlap."""
    polygons, owners = shapely.get_parts(shapes, return_index=True)
    order = np.argsort(groups[owners], kind="stable")
    return np.asarray(shapely.multipolygons(polygons[order], indices=groups[owners][order]), object)

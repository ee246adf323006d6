"""One layer of a region, such as its glands or nuclei, and what families share about it."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from glandwise import limits
from glandwise.arrays import Bools, Bytes, Floats, Ints, read_only
from glandwise.errors import RegionError
from glandwise.tissue.grid import Grid
from glandwise.tissue.outlines import areal, coverage, find_spans, label_rings, level_rings, paint
from glandwise.tissue.rings import Holes, Rings, as_indices

if TYPE_CHECKING:
    import networkx
    from scipy.sparse import csr_array

COLUMNS = ("cut", "ids", "parents")
NO_HOLES = Holes.none()
BATCH = 5000  # polygons at a time: they take twice the memory of their points
SLIVER_UM2 = 1e-6
COMPACT_PERIMETER_UM = 100.0
ROUND = 1e-9  # below this anisotropy a principal axis is rounding noise


class Objects:
    """The outlines of one layer, such as a region's glands or its nuclei.

    Points are (x, y) in um from the slide's top left corner, with y downwards. Object i is
    `points[offsets[i]:offsets[i + 1]]`: clockwise as displayed, and without a repeat of its first
    point. Iterating gives these outlines. An object that is `cut` by the region's edge counts for
    position, but not for shape or orientation. `ids` count from 1 and survive `select`, and
    `parents` holds the id of the gland that holds each one's centroid, or 0. Arrays are read-only.

    >>> glands = Objects.from_outlines([[(0, 0), (40, 0), (40, 10), (0, 10)]])
    >>> glands.areas.tolist(), glands.centroids.tolist()
    ([400.0], [[20.0, 5.0]])
    >>> len(glands.select(glands.areas > 500))
    0
    """

    points: Floats
    offsets: Ints
    holes: Holes
    cut: Bools
    ids: Ints
    parents: Ints
    _rings: Rings
    _neighbours: dict[float, csr_array]

    def __init__(self, points: Floats, offsets: Ints, cut: ArrayLike | None = None) -> None:
        self._adopt(Rings(points, offsets), cut=cut)

    @classmethod
    def of(cls, rings: Rings, holes: Holes | None = None, **columns: ArrayLike | None) -> Objects:
        """Make objects from the core's own types. `columns` may give `cut`, `ids` and `parents`."""
        objects = cls.__new__(cls)
        objects._adopt(rings, holes, **columns)
        return objects

    def _adopt(
        self,
        rings: Rings,
        holes: Holes | None = None,
        cut: ArrayLike | None = None,
        ids: ArrayLike | None = None,
        parents: ArrayLike | None = None,
    ) -> None:
        count = len(rings)
        if count > limits.OBJECTS:
            raise RegionError(
                f"the region has {count:,} objects, over the limit of {limits.OBJECTS:,}"
            )
        if rings.points.shape != (rings.offsets[-1], 2) or rings.offsets[0] != 0:
            raise ValueError("points must have shape (n, 2), and offsets must run from 0 to n")
        if np.any(rings.counts < 3) or not np.all(np.abs(rings.signed_areas) > 0):
            raise ValueError("each outline needs three or more finite points that enclose an area")
        columns = {
            "cut": _column(cut, np.zeros(count, bool)),
            "ids": _column(ids, np.arange(1, count + 1)),
            "parents": _column(parents, np.zeros(count, np.int64)),
        }
        self._hold(rings.clockwise(), holes or NO_HOLES, columns)

    def _hold(self, rings: Rings, holes: Holes, columns: dict[str, NDArray[Any]]) -> Objects:
        """Without checks, for what has passed them before."""
        parts = {"points": rings.points, "offsets": rings.offsets, "holes": holes}
        vars(self).update(parts, _rings=rings, _neighbours={}, **columns)
        return self

    @classmethod
    def from_outlines(cls, outlines: Iterable[ArrayLike], cut: ArrayLike | None = None) -> Objects:
        """Make objects from one (n, 2) array of points in um for each. `cut` flags some."""
        return cls.of(Rings.of(outlines), cut=cut)

    @classmethod
    def from_labels(cls, labels: NDArray[Any], grid: Grid, holes: bool = False) -> Objects:
        """Outline each connected patch of a mask or label image, and smooth the line.

        Args:
            labels: Booleans or whole numbers of the grid's shape. 0 is the background.
            grid: Where the image lies, such as `tissue.pixels().grid`.
            holes: Whether to keep holes. By default they are filled.
        """
        if labels.shape != grid.shape:
            raise ValueError(f"the labels have shape {labels.shape}, but the grid {grid.shape}")
        return cls._traced(label_rings(labels), grid, 0, holes)

    @classmethod
    def from_field(
        cls, field: Bytes, grid: Grid, min_area_um2: float = 0, holes: bool = False
    ) -> Objects:
        """Outline each patch over 127 in a smooth 8-bit image, to a fraction of a pixel.

        Args:
            field: Values from 0 to 255, of the grid's shape.
            grid: Where the image lies.
            min_area_um2: Only larger objects are kept.
            holes: Whether to keep holes. A patch inside a filled hole is still an object: see
                `nested`.
        """
        return cls._traced(level_rings(field), grid, min_area_um2, holes)

    @classmethod
    def _traced(cls, rings: Rings, grid: Grid, min_area_um2: float, holes: bool) -> Objects:
        rings = rings.moved(grid.to_um)
        if not holes:
            return cls.of(rings.take(rings.signed_areas > min_area_um2))
        shells = rings.take(rings.signed_areas > 0)
        found = cls.of(shells, Holes.within(shells, rings.take(rings.signed_areas < 0)))
        return found.select(found.areas > min_area_um2).renumbered()

    @classmethod
    def from_polygons(cls, geometries: ArrayLike, holes: bool = False) -> Objects:
        """Make an object from each part of valid shapely geometries in um that has an area.

        Holes are filled, unless `holes` keeps them.
        """
        parts = shapely.get_parts(shapely.get_parts(np.asarray(geometries, object)))
        parts = parts[shapely.area(parts) > SLIVER_UM2]
        shells = Rings.of_lines(shapely.get_exterior_ring(parts))
        if not holes:
            return cls.of(shells)
        lines, owners = shapely.get_rings(parts, return_index=True)
        inner = np.diff(owners, prepend=-1) == 0
        return cls.of(shells, Holes(Rings.of_lines(lines[inner]).clockwise(), owners[inner]))

    @classmethod
    def joined(cls, parts: Sequence[Objects]) -> Objects:
        """The objects of all parts, numbered afresh."""
        starts = np.cumsum([0, *map(len, parts)])
        owners = [part.holes.owners + start for part, start in zip(parts, starts, strict=False)]
        holes = Holes(
            Rings.joined([part.holes.rings for part in parts]),
            np.concatenate([np.empty(0, np.int64), *owners]),
        )
        cut = np.concatenate([np.empty(0, bool), *(part.cut for part in parts)])
        return cls.of(Rings.joined([part._rings for part in parts]), holes, cut=cut)

    def __setattr__(self, name: str, value: object) -> None:
        if name in vars(self) or hasattr(Objects, name):
            raise AttributeError(f"objects.{name} is read-only")
        super().__setattr__(name, value)

    def __len__(self) -> int:
        return len(self._rings)

    def __iter__(self) -> Iterator[Floats]:
        """Each outline, of shape (n, 2)."""
        return (self.points[a:b] for a, b in zip(self.offsets, self.offsets[1:], strict=False))

    def __repr__(self) -> str:
        return f"<Objects: {len(self)}, of which {self.cut.sum()} cut>"

    def select(self, which: Bools | Ints) -> Objects:
        """Some of the objects, chosen by one flag for each or by their indices."""
        chosen = as_indices(which, len(self))
        columns = {name: read_only(getattr(self, name)[chosen]) for name in COLUMNS}
        rings, holes = self._rings.take(chosen), self.holes.of_shells(chosen)
        return Objects.__new__(Objects)._hold(rings, holes, columns)

    def replace(self, **columns: ArrayLike | None) -> Objects:
        """The same outlines with another `cut`, `ids` or `parents`."""
        own = {name: getattr(self, name) for name in COLUMNS}
        return Objects.of(self._rings, self.holes, **own | columns)

    def renumbered(self) -> Objects:
        """The same objects with the ids 1, 2, 3 and so on."""
        return self.replace(ids=None)

    def moved(self, move: Callable[[Floats], Floats]) -> Objects:
        """The objects after `move`, a function that takes and returns (n, 2) points in um."""
        holes = Holes(self.holes.rings.moved(move).clockwise(), self.holes.owners)
        columns = {name: getattr(self, name) for name in COLUMNS}
        return Objects.of(self._rings.moved(move), holes, **columns)

    def within(self, outline: shapely.Geometry) -> Objects:
        """The parts that lie in an outline. An object that loses some of its area is cut."""
        shapely.prepare(outline)
        whole = shapely.covers(outline, self.polygons)
        crossing = ~whole & shapely.intersects(outline, self.polygons)
        pieces = shapely.intersection(areal(self.polygons[crossing]), outline)
        clipped = Objects.from_polygons(pieces, holes=bool(self.holes))
        return Objects.joined([self.select(whole), clipped.replace(cut=np.ones(len(clipped)))])

    def inside(self, others: Objects, grid: Grid) -> Ints:
        """For each object, the id of the one of `others` that it lies in, or 0.

        That is judged at the centroid, on the pixels of `grid`. A hole counts as inside.
        """
        centres = np.array(self.centroids)
        # The centroid of a large ring or crescent can lie outside it.
        large = np.flatnonzero(self.perimeters > COMPACT_PERIMETER_UM)
        for some in (large[start : start + BATCH] for start in range(0, len(large), BATCH)):
            points = shapely.point_on_surface(self.select(some).polygons)
            centres[some] = shapely.get_coordinates(points)
        rows, columns = grid.pixels_at(centres)
        largest_first = np.argsort(-others._rings.signed_areas)
        filled = others._rings.take(largest_first).moved(grid.to_pixels)
        ids = np.append(0, others.ids[largest_first])
        spans = find_spans(filled, np.arange(len(filled) + 1), grid.shape)
        from glandwise.tissue.raster_kernels import look_up_spans

        order = np.argsort(spans[:, 1], kind="stable")
        found = look_up_spans(
            spans, order, np.argsort(rows, kind="stable"), rows, columns, grid.width
        )
        return np.asarray(ids[found])

    @cached_property
    def whole(self) -> Objects:
        """The objects that are not cut."""
        return self.select(~self.cut)

    @cached_property
    def areas(self) -> Floats:
        """Each object's area in um^2, without its holes."""
        return read_only(self._rings.signed_areas - self._sum_over_holes(1))

    @cached_property
    def perimeters(self) -> Floats:
        """The length of each object's outer line, in um."""
        return read_only(self._rings.moments[:, 1])

    @cached_property
    def centroids(self) -> Floats:
        """The centres of area as (x, y) in um, of shape (objects, 2)."""
        centres = self._rings.moments[:, 2:4]
        if self.holes:
            shifts = self.holes.rings.moments[:, 2:4] - centres[self.holes.owners]
            pulls = np.column_stack([self._sum_over_holes(along) for along in shifts.T])
            centres = centres - pulls / self.areas[:, None]
        return read_only(centres)

    def _sum_over_holes(self, weights: Floats | float) -> Floats:
        """For each object: its holes' areas, each times its weight."""
        areas = self.holes.rings.signed_areas * weights
        return np.bincount(self.holes.owners, areas, len(self)).astype(float)

    @cached_property
    def orientations(self) -> Floats:
        """Each outline's first principal axis, in degrees in [0, 180).

        The angle runs counter-clockwise from the horizontal, as displayed. It is NaN for a cut
        object, and for one that has no axis, such as a circle or a square.
        """
        xx, xy, yy = self._rings.moments[:, 4:].T
        # Rounding keeps an axis at exactly 0 or 10 degrees from falling on either side by chance.
        angles = np.round(np.degrees(np.arctan2(-2 * xy, xx - yy) / 2), 7) % 180
        undefined = self.cut | (np.hypot(xx - yy, 2 * xy) <= ROUND * (xx + yy))
        return read_only(np.where(undefined, np.nan, angles))

    @cached_property
    def polygons(self) -> NDArray[np.object_]:
        """The outlines as shapely polygons."""
        return read_only(self.holes.cut_from(self._rings))

    def share(self, flags: Bools) -> Floats:
        """The share of each object's points that are flagged, given one flag for each point."""
        return self._rings.count(flags) / self._rings.counts

    def coverage(self, field: Bytes, grid: Grid) -> Floats:
        """The share of each object's pixels that are over 127 in an 8-bit image on a grid."""
        return coverage(field, Rings(grid.to_pixels(self.points), self.offsets))

    @cached_property
    def nested(self) -> Bools:
        """Which objects lie inside another, given that no two outlines cross."""
        from glandwise.tissue.ring_kernels import lie_within

        starts = self.points[self.offsets[:-1]]
        order = np.argsort(starts[:, 1])
        inside = lie_within(self.points, self.offsets, starts[order], order)
        return read_only(inside[np.argsort(order)])

    def labels(self, grid: Grid) -> NDArray[Any]:
        """A label image on a grid: object i has the value i + 1."""
        image = np.zeros(grid.shape, np.uint16 if len(self) < 2**16 else np.uint32)
        rings, starts = self.holes.grouped_with(self._rings)
        paint(image, rings.moved(grid.to_pixels), starts)
        return image

    def scaled(self, x: float, y: float) -> Objects:
        """The objects with their coordinates multiplied by `x` and `y`."""
        return self.moved(lambda points: points * (x, y))

    def neighbours(self, distance_um: float) -> csr_array:
        """The symmetric matrix of distances between centroids that are closer than this.

        Objects at one place are linked by a stored 0, so count links by structure, not by value.
        """
        if distance_um not in self._neighbours:
            self._neighbours[distance_um] = self._link(distance_um)
        return copy.copy(self._neighbours[distance_um])  # only its read-only arrays are shared

    def graph(self, distance_um: float) -> networkx.Graph[int]:
        """`neighbours` as a new networkx graph, with each edge's length as its `weight`."""
        import networkx

        graph: networkx.Graph[int] = networkx.from_scipy_sparse_array(self.neighbours(distance_um))
        return graph

    def _link(self, distance_um: float) -> csr_array:
        from scipy.sparse import csr_array
        from scipy.spatial import KDTree

        # The margin keeps objects exactly this far apart unlinked, wherever they lie.
        reach = distance_um * (1 - 1e-9)
        pairs = KDTree(self.centroids).query_pairs(reach, output_type="ndarray")
        first, second = np.concatenate([pairs, pairs[:, ::-1]]).T
        lengths = np.hypot(*(self.centroids[first] - self.centroids[second]).T)
        links = csr_array((lengths, (first, second)), shape=(len(self), len(self)))
        links.sort_indices()
        for array in (links.data, links.indices, links.indptr):
            array.flags.writeable = False
        return links


Glands = Objects
"""The layer that a gland family measures: lumens or whole glands."""


def _column(given: ArrayLike | None, default: NDArray[Any]) -> NDArray[Any]:
    values = default if given is None else np.array(given, default.dtype).reshape(default.shape)
    return read_only(values)

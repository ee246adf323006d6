"""The glands of one region, and what feature families share about them."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from glandwise import limits
from glandwise.arrays import Bools, Bytes, Floats, Ints, read_only
from glandwise.errors import RegionError
from glandwise.tissue.grid import Grid
from glandwise.tissue.outlines import areal, coverage, label_rings, level_rings, paint
from glandwise.tissue.rings import Rings

if TYPE_CHECKING:
    import networkx
    from scipy.sparse import csr_array

SLIVER_UM2 = 1e-6
ROUND = 1e-9  # below this anisotropy a principal axis is rounding noise


class Glands:
    """Outlines as (x, y) in um from the slide's top left corner, y downwards.

    Gland i is `points[offsets[i]:offsets[i + 1]]`: clockwise as displayed, and without a repeat
    of its first point. A gland that is `cut` by the region's edge counts for position, but not
    for shape or orientation. All arrays are read-only, and are computed when first asked for.
    """

    def __init__(self, points: Floats, offsets: Ints, cut: ArrayLike | None = None) -> None:
        self._adopt(Rings(points, offsets), cut)

    @classmethod
    def _of(cls, rings: Rings, cut: ArrayLike | None = None) -> Glands:
        """Keeps what the rings have computed already."""
        glands = cls.__new__(cls)
        glands._adopt(rings, cut)
        return glands

    def _adopt(self, rings: Rings, cut: ArrayLike | None) -> None:
        if len(rings) > limits.GLANDS:
            raise RegionError(
                f"the region has {len(rings):,} glands, over the limit of {limits.GLANDS:,}"
            )
        if rings.points.shape != (rings.offsets[-1], 2) or rings.offsets[0] != 0:
            raise ValueError("points must have shape (n, 2), and offsets must run from 0 to n")
        if np.any(rings.counts < 3) or not np.all(np.abs(rings.signed_areas) > 0):
            raise ValueError("each outline needs three or more finite points that enclose an area")
        self._rings = rings.clockwise()
        self._neighbours: dict[float, csr_array] = {}
        self.points, self.offsets = self._rings.points, self._rings.offsets
        flags = np.zeros(len(rings), bool) if cut is None else np.array(cut, bool)
        self.cut: Bools = read_only(flags.reshape(len(rings)))

    @classmethod
    def from_outlines(cls, outlines: Iterable[ArrayLike], cut: ArrayLike | None = None) -> Glands:
        """From one (n, 2) array of points in um for each gland."""
        return cls._of(Rings.of(outlines), cut)

    @classmethod
    def from_labels(cls, labels: NDArray[Any], grid: Grid) -> Glands:
        """From a mask or label image on a grid: each connected patch, filled and smoothed."""
        if labels.shape != grid.shape:
            raise ValueError(f"the labels have shape {labels.shape}, but the grid {grid.shape}")
        rings = label_rings(labels)
        return cls(grid.to_um(rings.points), rings.offsets)

    @classmethod
    def from_field(cls, field: Bytes, grid: Grid, min_area_um2: float = 0) -> Glands:
        """From a smooth 8-bit image on a grid: the sub-pixel line round each patch over 127.

        Holes are filled, but a patch inside another's hole is still a gland: see `nested`.
        """
        rings = level_rings(field)
        rings = Rings(grid.to_um(rings.points), rings.offsets)
        return cls._of(rings.take(rings.signed_areas > min_area_um2))

    @classmethod
    def from_polygons(cls, geometries: ArrayLike) -> Glands:
        """From valid shapely geometries in um: each part with an area, its holes filled."""
        parts = shapely.get_parts(shapely.get_parts(np.asarray(geometries, object)))
        shells = shapely.get_exterior_ring(parts[shapely.area(parts) > SLIVER_UM2])
        return cls.from_outlines(map(shapely.get_coordinates, shells))

    def __setattr__(self, name: str, value: object) -> None:
        if name in vars(self) or hasattr(Glands, name):
            raise AttributeError(f"glands.{name} is read-only")
        super().__setattr__(name, value)

    def __len__(self) -> int:
        return len(self._rings)

    def __iter__(self) -> Iterator[Floats]:
        """Each outline, of shape (n, 2)."""
        return (self.points[a:b] for a, b in zip(self.offsets, self.offsets[1:], strict=False))

    def __repr__(self) -> str:
        return f"<Glands: {len(self)}, of which {self.cut.sum()} cut>"

    def select(self, which: Bools | Ints) -> Glands:
        """Some of the glands, by mask or by index."""
        return Glands._of(self._rings.take(which), self.cut[which])

    def within(self, outline: shapely.Geometry) -> Glands:
        """The parts that lie in an outline. A gland that loses some of its area is cut."""
        shapely.prepare(outline)
        whole = shapely.covers(outline, self.polygons)
        crossing = ~whole & shapely.intersects(outline, self.polygons)
        pieces = shapely.intersection(areal(self.polygons[crossing]), outline)
        clipped, kept = Glands.from_polygons(pieces), self.select(whole)
        return Glands.from_outlines([*kept, *clipped], [*kept.cut, *[True] * len(clipped)])

    @cached_property
    def whole(self) -> Glands:
        """The glands that are not cut."""
        return self.select(~self.cut)

    @cached_property
    def areas(self) -> Floats:
        """In um^2."""
        return read_only(self._rings.signed_areas)

    @cached_property
    def perimeters(self) -> Floats:
        """In um."""
        return read_only(self._rings.moments[:, 1])

    @cached_property
    def centroids(self) -> Floats:
        """The centres of area, of shape (n, 2)."""
        return read_only(self._rings.moments[:, 2:4])

    @cached_property
    def orientations(self) -> Floats:
        """Each outline's first principal axis, in degrees in [0, 180).

        The angle runs counter-clockwise from the horizontal, as displayed. It is NaN for a cut
        gland, and for one that has no axis, such as a circle or a square.
        """
        xx, xy, yy = self._rings.moments[:, 4:].T
        # Rounding keeps an axis at exactly 0 or 10 degrees from falling on either side by chance.
        angles = np.round(np.degrees(np.arctan2(-2 * xy, xx - yy) / 2), 7) % 180
        undefined = self.cut | (np.hypot(xx - yy, 2 * xy) <= ROUND * (xx + yy))
        return read_only(np.where(undefined, np.nan, angles))

    @cached_property
    def polygons(self) -> NDArray[np.object_]:
        """The outlines as shapely polygons."""
        return read_only(self._rings.polygons())

    def share(self, flags: Bools) -> Floats:
        """For one flag a point, the share of each gland's points that are flagged."""
        return self._rings.sum(flags) / self._rings.counts

    def coverage(self, field: Bytes, grid: Grid) -> Floats:
        """The share of each gland's pixels that are over 127 in an 8-bit image on a grid."""
        return coverage(field, Rings(grid.to_pixels(self.points), self.offsets))

    @cached_property
    def nested(self) -> Bools:
        """Which glands lie inside another, given that no two outlines cross."""
        from glandwise.tissue.ring_kernels import lie_within

        starts = self.points[self.offsets[:-1]]
        order = np.argsort(starts[:, 1])
        inside = lie_within(self.points, self.offsets, starts[order], order)
        return read_only(inside[np.argsort(order)])

    def labels(self, grid: Grid) -> NDArray[Any]:
        """A label image on a grid: gland i has the value i + 1."""
        image = np.zeros(grid.shape, np.uint16 if len(self) < 2**16 else np.uint32)
        paint(image, Rings(grid.to_pixels(self.points), self.offsets), np.arange(1, len(self) + 1))
        return image

    def scaled(self, x: float, y: float) -> Glands:
        """With all coordinates multiplied."""
        return Glands(self.points * (x, y), self.offsets, self.cut)

    def neighbours(self, distance_um: float) -> csr_array:
        """The symmetric matrix of distances between centroids that are closer than this.

        Glands at one place are linked by a stored 0, so count links by structure, not by value.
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

        # The margin keeps glands exactly this far apart unlinked, wherever they lie.
        reach = distance_um * (1 - 1e-9)
        pairs = KDTree(self.centroids).query_pairs(reach, output_type="ndarray")
        first, second = np.concatenate([pairs, pairs[:, ::-1]]).T
        lengths = np.hypot(*(self.centroids[first] - self.centroids[second]).T)
        links = csr_array((lengths, (first, second)), shape=(len(self), len(self)))
        links.sort_indices()
        for array in (links.data, links.indices, links.indptr):
            array.flags.writeable = False
        return links

"""Many convex polygons in two flat arrays."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely

from glandwise import Bools, Floats, Ints
from glandwise_plugins.features import polygon_kernels

INSET = 1e-7  # of its size: a polygon may touch the region's edge, however that is rounded
FEW = 100  # polygons, for which finding those near the edge takes longer than testing all


@dataclass(frozen=True, eq=False)
class ConvexPolygons:
    """Polygon i is `points[offsets[i]:offsets[i + 1]]`, clockwise as displayed."""

    points: Floats
    offsets: Ints

    @classmethod
    def gather(cls, owners: Ints, corners: Ints, positions: Floats) -> ConvexPolygons:
        """From pairs of a polygon's number and the index of a corner, in any order and repeated."""
        pairs = np.sort(owners * len(positions) + corners)
        owners, corners = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], len(positions))
        offsets = np.append(np.flatnonzero(np.diff(owners, prepend=-1)), len(owners))
        points = positions.take(corners, axis=0)
        polygon_kernels.order_corners(points, offsets)
        return cls(points, offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def sides(self) -> Floats:
        return polygon_kernels.sides(self.points, self.offsets)

    def perimeters(self) -> Floats:
        return np.add.reduceat(self.sides(), self.offsets[:-1])

    def areas(self) -> Floats:
        return polygon_kernels.areas(self.points, self.offsets)

    def chords(self) -> Floats:
        """The distances between every two corners of each polygon."""
        return polygon_kernels.chords(self.points, self.offsets)

    def triangles(self) -> ConvexPolygons:
        """Each polygon as a fan of triangles, from a corner that its side lengths decide."""
        points = self.points.take(polygon_kernels.fans(self.sides(), self.offsets), axis=0)
        return ConvexPolygons(points, np.arange(0, len(points) + 1, 3))

    def within(self, region: shapely.Geometry) -> ConvexPolygons:
        """Those of which no part lies outside a region."""
        if not len(self) or shapely.is_empty(region):
            return self._take(np.zeros(len(self), bool))
        shapely.prepare(region)
        centres, boxes = polygon_kernels.centres_and_boxes(self.points, self.offsets)
        kept = np.asarray(shapely.contains_xy(region, *centres.T))
        # The exact test is slow, and is needed only where the region's edge is near.
        unsure = kept & _near_edge(boxes, region) if len(self) > FEW else kept.copy()
        some = self._take(unsure)
        owners = np.repeat(np.arange(len(some)), np.diff(some.offsets))
        inset = some.points + INSET * (centres[unsure][owners] - some.points)
        shapes = shapely.polygons(shapely.linearrings(inset, indices=owners))
        kept[unsure] = shapely.contains_properly(region, shapes)
        return self._take(kept)

    def _take(self, chosen: Bools) -> ConvexPolygons:
        counts = np.diff(self.offsets)
        points = self.points.compress(np.repeat(chosen, counts), axis=0)
        return ConvexPolygons(points, np.append(0, np.cumsum(counts[chosen])))


def _near_edge(boxes: Floats, region: shapely.Geometry) -> Bools:
    """True for every box (left, top, right, bottom) that the region's edge meets, and few more."""
    low, high = shapely.bounds(region).reshape(2, 2)
    squares = 2 * int(np.sqrt(len(boxes))) + 1
    step = (high - low).max() / squares
    # Every point of the edge is within half a square of one of these.
    edge = shapely.segmentize(shapely.get_rings(shapely.get_parts(region)), step)
    x, y = ((shapely.get_coordinates(edge) - low) / step).astype(int).T
    marks = np.zeros((squares + 2, squares + 2), np.int32)
    marks[x + 1, y + 1] = 1
    before = marks.cumsum(axis=0).cumsum(axis=1)
    reach = (boxes - np.tile(low, 2)) / step + [-0.5, -0.5, 1.5, 1.5]
    left, top, right, bottom = np.clip(reach, 0, squares + 1).astype(int).T
    met: Bools = (
        before[right, bottom] - before[left, bottom] > before[right, top] - before[left, top]
    )
    return met

"""One Delaunay triangulation that gives Voronoi cells, Delaunay faces and the spanning tree."""

import numpy as np
import shapely
from scipy.spatial import Delaunay, KDTree

from glandwise import Bools, Floats, Ints
from glandwise.measuring import TOLERANCE
from glandwise_plugins.features.forest_kernels import grow_forest
from glandwise_plugins.features.polygons import ConvexPolygons
from glandwise_plugins.features.summaries import SAME_PLACE_UM

STRAIGHT = 1e-7  # width over length, below which points lie on one line


class Tessellation:
    """Points at one place count as one, except in the spanning tree.

    Four or more points on an empty circle can be triangulated in several ways, so triangles with
    one circumcircle are joined into a face. Faces are unique, and each is one Voronoi vertex.
    """

    def __init__(self, points: Floats) -> None:
        self._count, self._points = len(points), _distinct(points)
        triangles, beside = _triangulate(self._points)
        self._edges = _edges(self._points, triangles, beside)
        centres, radii = _circumcircles(self._points[triangles])
        # Rounding leaves triangles without area along a straight stretch of the hull.
        proper = np.isfinite(radii)
        self._outer = np.zeros(len(self._points), bool)
        self._outer[triangles[~proper]] = True
        self._outer[np.concatenate(_sides(triangles, beside < 0))] = True
        faces = _join(beside, centres, radii)
        self._vertices = np.empty(centres.shape)
        self._vertices[faces] = centres
        self._corners, self._faces = triangles[proper].ravel(), np.repeat(faces[proper], 3)

    def cells(self) -> ConvexPolygons:
        """The Voronoi cells that are bounded."""
        inner = ~self._outer[self._corners]
        return ConvexPolygons.gather(self._corners[inner], self._faces[inner], self._vertices)

    def faces(self) -> ConvexPolygons:
        return ConvexPolygons.gather(self._faces, self._corners, self._points)

    def cells_in(self, region: shapely.Geometry) -> ConvexPolygons:
        """The cells that are measured: those wholly in the region."""
        return self.cells().within(region)

    def triangles_in(self, region: shapely.Geometry) -> ConvexPolygons:
        """The triangles that are measured: those of the faces wholly in the region."""
        return self.faces().within(region).triangles()

    def spanning_tree(self) -> Floats:
        """The lengths of its edges. Those between points at one place are 0."""
        lengths = self._tree()[1]
        return np.append(lengths, np.zeros(max(self._count - 1, 0) - len(lengths)))

    def tree_edges(self) -> Floats:
        """Both ends of each edge of the spanning tree that has a length: shape (edges, 2, 2)."""
        return self._points[self._tree()[0]]

    def _tree(self) -> tuple[Ints, Floats]:
        """Its edges and their lengths, by Kruskal's method."""
        first, second = self._edges
        lengths = np.linalg.norm(self._points[first] - self._points[second], axis=1)
        order = np.argsort(lengths)
        kept = order[grow_forest(len(self._points), first[order], second[order])[1]]
        return np.column_stack([first[kept], second[kept]]), lengths[kept]


def _distinct(points: Floats) -> Floats:
    twins = KDTree(points, balanced_tree=False).query_pairs(SAME_PLACE_UM, output_type="ndarray")
    return np.delete(points, twins[:, 1], axis=0)


def _triangulate(points: Floats) -> tuple[Ints, Ints]:
    """Each triangle's corners, and the triangle opposite each corner, or -1."""
    if len(points) >= 3:
        centred = points - points.mean(axis=0)
        length, width = np.linalg.svd(centred, compute_uv=False)
        if width > STRAIGHT * length:
            delaunay = Delaunay(centred)
            return delaunay.simplices.astype(np.int64), delaunay.neighbors.astype(np.int64)
    return np.empty((0, 3), np.int64), np.empty((0, 3), np.int64)


def _edges(points: Floats, triangles: Ints, beside: Ints) -> tuple[Ints, Ints]:
    """The two ends of each Delaunay edge. Points on one line are joined in their order along it."""
    if len(triangles):
        return _sides(triangles, beside < np.arange(len(beside))[:, None])
    order = np.argsort(points[:, np.ptp(points, axis=0).argmax() if len(points) else 0])
    return order[:-1], order[1:]


def _sides(triangles: Ints, opposite: Bools) -> tuple[Ints, Ints]:
    """The two ends of the sides that lie opposite the chosen corners."""
    triangle, corner = np.nonzero(opposite)
    return triangles[triangle, corner - 1], triangles[triangle, corner - 2]


def _circumcircles(corners: Floats) -> tuple[Floats, Floats]:
    """Centres and radii. They are NaN for a triangle without area."""
    a, b, c = corners.view(np.complex128)[..., 0].T
    b, c = b - a, c - a
    bb, cc, cross = np.abs(b) ** 2, np.abs(c) ** 2, (b.conj() * c).imag
    cross[np.abs(cross) <= TOLERANCE * (bb + cc + np.abs(b - c) ** 2)] = np.nan
    offset = (cc * b - bb * c) * 1j * (0.5 / cross)
    return (a + offset).view(np.float64).reshape(-1, 2), np.abs(offset)


def _join(beside: Ints, centres: Floats, radii: Floats) -> Ints:
    """For each triangle, the first triangle of its face."""
    triangle, corner = np.nonzero(beside > np.arange(len(beside))[:, None])
    other = beside[triangle, corner]
    same = np.linalg.norm(centres[triangle] - centres[other], axis=1) <= TOLERANCE * radii[other]
    return grow_forest(len(beside), triangle[same], other[same])[0]

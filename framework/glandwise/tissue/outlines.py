"""From pixels to outlines and back. Points are (x, y), and the first pixel spans 0 to 1."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from glandwise.arrays import Bools, Bytes, Floats, Ints, read_only
from glandwise.tissue.grid import Bounds, Grid
from glandwise.tissue.rings import Holes, Rings

OUTWARD = np.array([[-1.0, 0.0], [0.0, -1.0], [1.0, 0.0], [0.0, 1.0]])
SCAN = 2**18  # pixels at a time, to stay in the processor's cache
STAIR_SIGMA = 2.5  # pixel sides: removes a pixel grid's steps from an outline


def level_rings(field: Bytes) -> Rings:
    """Sub-pixel lines where an 8-bit image passes half its range. Holes have negative area."""
    return _trace(field, 128)[0]


def label_rings(labels: NDArray[Any]) -> Rings:
    """Smoothed lines round each connected patch of one non-zero label, and round its holes."""
    from glandwise.tissue.ring_kernels import blur_rings

    rings = _trace(labels.astype(np.uint32, copy=False), 0)[0]
    weights = np.exp(-0.5 * (np.arange(-8, 9) / STAIR_SIGMA) ** 2)
    weights /= weights.sum()
    # Blurring shrinks a ring; 2 G - G G does not.
    weights = 2 * np.pad(weights, 8) - np.convolve(weights, weights)
    smooth = blur_rings(rings.points, rings.offsets, weights)
    too_small = (rings.counts < 16)[rings.owners, None]
    return Rings(np.where(too_small, rings.points, smooth), rings.offsets)


def mask_outline(mask: Bools) -> shapely.MultiPolygon:
    """Outline exactly the area that the pixels of `mask` cover, in pixels.

    Each piece is one polygon, with its holes. Points are (x, y), and the first pixel spans 0 to 1.

    >>> mask_outline(np.array([[False, True, True]])).bounds
    (1.0, 0.0, 3.0, 1.0)
    """
    middles, cracks = _trace(mask.astype(bool, copy=False).view(np.uint8), 1)
    sides = cracks & 3
    corners = middles.points + OUTWARD[(sides + 1) % 4] / 2
    rings = Rings(corners, middles.offsets)
    turns = sides != sides[rings.following]
    rings = Rings(corners[turns], np.concatenate([[0], np.cumsum(rings.count(turns))]).astype(int))
    shells = rings.take(rings.signed_areas > 0)
    pieces = Holes.within(shells, rings.take(rings.signed_areas < 0)).cut_from(shells)
    # Pixels that meet at a corner make a ring touch itself.
    return polygonal(areal(pieces))


def area_of(geometry: shapely.Geometry) -> float:
    return float(shapely.area(geometry))


def bounds_of(geometries: Any) -> Bounds:
    """The box round one geometry or several."""
    is_one = isinstance(geometries, shapely.Geometry)
    box = shapely.bounds(geometries) if is_one else shapely.total_bounds(geometries)
    left, top, right, bottom = box.tolist()
    return left, top, right, bottom


def areal(geometry: Any) -> Any:
    """Valid polygons that cover what `geometry` encloses, with both halves of a bow tie.

    It takes one shapely geometry or an array of them.

    >>> areal(shapely.Polygon([(0, 0), (2, 2), (2, 0), (0, 2)])).area
    2.0
    """
    return shapely.make_valid(geometry, method="structure", keep_collapsed=False)


def polygonal(geometry: Any) -> shapely.MultiPolygon:
    """The parts of a geometry that have an area."""
    parts = shapely.get_parts(shapely.get_parts(geometry))
    return shapely.MultiPolygon(list(parts[shapely.area(parts) > 0]))


def paint(image: NDArray[Any], rings: Rings, starts: Ints) -> None:
    """Number the pixels whose centres lie inside shapes, from 1. Each starts at one of `starts`."""
    from glandwise.tissue.raster_kernels import paint_spans

    paint_spans(image, find_spans(rings, starts, image.shape), np.arange(1, len(starts)))


def coverage(field: Bytes, rings: Rings) -> Floats:
    """The share of the pixels inside each ring that are over 127."""
    from glandwise.tissue.raster_kernels import count_spans

    spans = find_spans(rings, np.arange(len(rings) + 1), field.shape)
    covered = np.bincount(spans[:, 0], count_spans(read_only(field), spans), len(rings))
    return covered / np.maximum(np.bincount(spans[:, 0], spans[:, 3] - spans[:, 2], len(rings)), 1)


def rasterise(outline: shapely.Geometry, grid: Grid) -> Bools:
    """The pixels of a grid whose centres lie inside an outline in um."""
    grid.check_size()
    rings = Rings.of_lines(shapely.get_rings(shapely.get_parts(outline))).moved(grid.to_pixels)
    mask = np.zeros(grid.shape, np.uint8)
    paint(mask, rings, np.array([0, len(rings)]))
    return mask.view(bool)


def find_spans(rings: Rings, shapes: Ints, size: tuple[int, ...]) -> Ints:
    """The runs of pixels inside shapes: see `inner_spans`."""
    from glandwise.tissue.raster_kernels import inner_spans

    return inner_spans(rings.points, rings.offsets, shapes, size[0], size[1])


def _trace(image: NDArray[Any], floor: int) -> tuple[Rings, Ints]:
    from glandwise.tissue.tracing_kernels import crack_points, trace_cracks

    padded = np.ascontiguousarray(np.pad(image, 1))
    flat, starts = padded.ravel(), []
    for first in range(0, flat.size, SCAN):
        part = flat[first : first + SCAN + 1]
        part = part >= floor if floor else part
        changes = np.flatnonzero(part[1:] != part[:-1]) + 1
        starts.append(first + changes[part[changes] != 0])
    cracks, offsets = trace_cracks(padded, np.concatenate(starts), floor)
    return Rings(crack_points(padded, cracks, floor), offsets), cracks

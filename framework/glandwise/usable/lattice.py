"""The rows and columns in which the cores of a microarray stand."""

import numpy as np
import shapely
from numpy.typing import NDArray

from glandwise.arrays import Floats, Ints

WHOLE_CORE = 0.3  # of a large piece's area: smaller ones are fragments, and set no lane
MOST_OFF_LANE = 0.3  # of the distance between lanes
LEAST_CORES, LEAST_ROUNDNESS = 4, 0.55


def places_in_grid(pieces: NDArray[np.object_], expected: bool) -> Ints | None:
    """Each piece's row and column from 0, or None if they form no grid.

    The grid may be turned by up to 45 degrees, and have gaps. A piece that lies outside it gets
    -1. Unless a grid is `expected`, it takes four round pieces to make one.
    """
    hulls = shapely.convex_hull(pieces)
    areas, centres = shapely.area(hulls), shapely.get_coordinates(shapely.centroid(hulls))
    cores = areas > WHOLE_CORE * np.percentile(areas, 90)
    roundness = areas[cores] / (np.pi * shapely.minimum_bounding_radius(hulls[cores]) ** 2)
    if not expected and (cores.sum() < LEAST_CORES or np.median(roundness) < LEAST_ROUNDNESS):
        return None
    width = 2 * np.sqrt(np.median(areas[cores]) / np.pi)
    upright = _upright(np.asarray(centres @ [1, 1j], complex), cores)
    rows, columns = (_lanes(along, cores, width) for along in (upright.imag, upright.real))
    if rows is None or columns is None:
        return None
    places = np.column_stack([rows, columns])
    places[(places < 0).any(axis=1)] = -1
    shared = cores.sum() - len(np.unique(places[cores], axis=0))
    return places if shared <= cores.sum() / 4 else None


def _upright(centres: NDArray[np.complex128], cores: NDArray[np.bool_]) -> NDArray[np.complex128]:
    """Turned so that the steps between neighbouring cores run along the axes."""
    steps = (centres[cores][:, None] - centres[cores]).ravel()
    if not len(steps := steps[steps != 0]):
        return centres
    shortest = np.sort(np.abs(steps))[: max(cores.sum(), 1)]
    near = steps[np.abs(steps) < 1.25 * np.median(shortest)]
    return np.asarray(centres * np.exp(-1j * np.angle(np.sum((near / np.abs(near)) ** 4)) / 4))


def _lanes(along: Floats, cores: NDArray[np.bool_], width: float) -> Ints | None:
    """A gap as wide as a lane counts as one, so an empty row keeps its number."""
    own = np.sort(along[cores])
    groups = np.split(own, np.flatnonzero(np.diff(own) > 0.4 * width) + 1)
    middles = np.array([np.median(group) for group in groups])
    gaps = np.diff(middles)
    pitch = np.median(gaps[gaps < 1.4 * gaps.min()]) if len(gaps) else 1.3 * width
    numbers = np.append(0, np.cumsum(np.rint(gaps / pitch))).astype(np.int64)
    nearest = np.abs(along[:, None] - middles).argmin(axis=1)
    off = np.abs(along - middles[nearest]) / pitch
    if off[cores].max() > MOST_OFF_LANE:
        return None
    return np.where(off < 0.5, numbers[nearest], -1)

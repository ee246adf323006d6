"""The rows and columns in which the cores of a microarray stand."""

import numpy as np
import shapely
from numpy.typing import NDArray

from glandwise.arrays import Floats, Ints

WHOLE_CORE = 0.3  # of a large piece's area: smaller ones are fragments, and set no lane
TOUCHING = 1.6  # times a core's width: such a piece is several cores
MOST_OFF_LANE = 0.38  # of the distance between lanes
LEAST_CORES, LEAST_ROUNDNESS = 4, 0.55


def places_in_grid(pieces: NDArray[np.object_], expected: bool) -> Ints | None:
    """Each piece's row and column from 0, or None if they form no grid.

    The grid may be turned by up to 45 degrees, and have gaps. A piece that lies off it, or that
    is several cores, gets -1. Unless a grid is `expected`, it takes four round pieces.
    """
    hulls = shapely.convex_hull(pieces)
    areas, widths = shapely.area(hulls), 2 * shapely.minimum_bounding_radius(hulls)
    cores = areas > WHOLE_CORE * np.percentile(areas, 75)
    width = float(np.median(widths[cores]))
    touching = widths > TOUCHING * width
    cores &= ~touching
    roundness = areas[cores] / (np.pi * widths[cores] ** 2 / 4)
    if not expected and (cores.sum() < LEAST_CORES or np.median(roundness) < LEAST_ROUNDNESS):
        return None
    centres = np.asarray(shapely.get_coordinates(shapely.centroid(hulls)) @ [1, 1j], complex)
    upright = _upright(centres, cores)
    x, y = upright.real, upright.imag
    places = np.column_stack([_lanes(y, x, cores, width), _lanes(x, y, cores, width)])
    places[(places < 0).any(axis=1) | touching] = -1
    placed = np.unique(places[cores & (places[:, 0] >= 0)], axis=0)
    return places if len(placed) >= 0.75 * cores.sum() else None


def _upright(centres: NDArray[np.complex128], cores: NDArray[np.bool_]) -> NDArray[np.complex128]:
    """Turned so that the steps between neighbouring cores run along the axes."""
    steps = (centres[cores][:, None] - centres[cores]).ravel()
    if not len(steps := steps[steps != 0]):
        return centres
    shortest = np.sort(np.abs(steps))[: max(cores.sum(), 1)]
    near = steps[np.abs(steps) < 1.25 * np.median(shortest)]
    return np.asarray(centres * np.exp(-1j * np.angle(np.sum((near / np.abs(near)) ** 4)) / 4))


def _lanes(along: Floats, across: Floats, cores: NDArray[np.bool_], width: float) -> Ints:
    """A gap as wide as a lane counts as one, so an empty row keeps its number."""
    own = along[cores]
    steps, in_line = own - own[:, None], np.abs(across[cores] - across[cores, None]) < width / 2
    to_next = np.where(in_line & (steps > width / 2), steps, np.inf).min(axis=1)
    # Where cores are missing, a step spans several lanes.
    to_next = to_next[np.isfinite(to_next)]
    single = to_next[to_next < 1.5 * np.percentile(to_next, 20)] if len(to_next) else [1.3 * width]
    pitch, found = float(np.median(single)), []
    while len(own):  # the fullest lane first, so that no stray core sets one
        near = np.abs(own - own[:, None]) < MOST_OFF_LANE * pitch
        found.append(np.median(own[near[near.sum(axis=1).argmax()]]))
        own = own[np.abs(own - found[-1]) > (1 - MOST_OFF_LANE) * pitch]
    middles = np.sort(found)
    numbers = np.append(0, np.cumsum(np.rint(np.diff(middles) / pitch))).astype(np.int64)
    nearest = np.abs(along[:, None] - middles).argmin(axis=1)
    limits = np.where(cores, MOST_OFF_LANE, 0.5) * pitch
    return np.where(np.abs(along - middles[nearest]) < limits, numbers[nearest], -1)

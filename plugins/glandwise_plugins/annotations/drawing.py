"""From the numbers in an annotation file to geometry and colours."""

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import numpy as np
import shapely

from glandwise import Floats, RegionError

FARTHEST = 1e12  # beyond any slide, even in nanometres
ELLIPSE_POINTS = 720  # the polygon's area is 0.001 % short
WHOLE_NUMBER = re.compile(r"(-?\d{1,10})(\.0*)?")  # scripts also write 255.0 and "255"


@contextmanager
def within(place: str) -> Iterator[None]:
    """Say which part of the file an error is about."""
    try:
        yield
    except RegionError as error:
        raise RegionError(f"{place}: {error}") from None


@contextmanager
def without_collection() -> Iterator[None]:
    """A parser makes millions of small objects, which Python's collector would walk many times."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def as_points(positions: Any) -> Floats:
    """A list of (x, y), or of (x, y, z), as an array of shape (n, 2)."""
    try:
        points = np.array(positions, float)
    except TypeError, ValueError, OverflowError:
        points = np.array(np.nan)
    if points.shape == (0,):
        return np.empty((0, 2))
    if points.ndim != 2 or points.shape[1] < 2:
        raise RegionError(f"expected a list of [x, y] numbers, not {positions!r:.60}")
    points = points[:, :2]
    if not (usable := np.abs(points) < FARTHEST).all():
        wrong = usable.all(axis=1).argmin()
        given = positions[wrong] if isinstance(positions, list) else points[wrong].tolist()
        raise RegionError(f"point {wrong + 1} is {given!r:.60}, which is not a position")
    return points


def mark(points: Floats) -> shapely.Geometry:
    """A dot, a ruler or an open line: it has no area, however its points lie."""
    return shapely.Point(*points) if len(points) < 2 else shapely.LineString(points)


def outline(points: Floats) -> shapely.Geometry:
    """What a line encloses once its ends are joined."""
    return mark(points) if len(points) < 3 else cast(shapely.Polygon, shapely.polygons(points))


def rectangle(points: Floats) -> shapely.Geometry:
    """From two opposite corners. More points are an outline, whichever tool began it."""
    return shapely.envelope(mark(points)) if len(points) == 2 else outline(points)


def ellipse(centre: Floats, half_axes: Floats) -> shapely.Geometry:
    """`half_axes` holds two vectors, one a row."""
    angles = np.linspace(0, 2 * np.pi, ELLIPSE_POINTS, endpoint=False)
    return outline(centre + np.column_stack([np.cos(angles), np.sin(angles)]) @ half_axes)


def hex_colour(value: object) -> str | None:
    """`#rrggbb` from the same in any case, from [r, g, b], or from one packed (A)RGB number."""
    match value:
        case str() if re.fullmatch("#[0-9a-fA-F]{6}", value.strip()):
            return value.strip().lower()
        case [red, green, blue, *_]:
            channels = [hex_colour(channel) for channel in (red, green, blue)]
            if all(channels):
                return "#" + "".join(str(channel)[-2:] for channel in channels)
        case int() | float() | str() if whole := WHOLE_NUMBER.fullmatch(str(value)):
            return f"#{int(whole[1]) & 0xFFFFFF:06x}"
    return None


def class_names(*names: str | None) -> tuple[str, ...]:
    """The names that are not blank, each once, in order."""
    return tuple(dict.fromkeys(name.strip() for name in names if name and name.strip()))

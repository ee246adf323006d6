"""Outlines a field band by band: tracing takes several times the memory of its result."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from glandwise import Bytes, Objects
from glandwise.tissue import Grid

ROWS = 2048
"""A band is made taller where an object needs it."""


def trace_in_bands(
    field_in: Callable[[slice], Bytes], grid: Grid, min_area_um2: float, holes: bool = False
) -> Objects:
    """What `Objects.from_field` gives for a field, of which `field_in` makes some rows."""
    parts, start, height = [], 0, ROWS
    while start < grid.height:
        # The row above shows which objects began in an earlier band.
        top, end = max(start - 1, 0), min(start + height, grid.height)
        band = replace(grid, top=grid.top + top, height=end - top)
        found = Objects.from_field(field_in(slice(top, end)), band, holes=holes)
        y = found.points[:, 1] / grid.mpp - grid.top
        first = np.floor(np.minimum.reduceat(y, found.offsets[:-1]) + 0.5)
        unfinished = (np.maximum.reduceat(y, found.offsets[:-1]) > end - 0.5) & (end < grid.height)
        stop = int(first.min(initial=end, where=unfinished & (first >= start)))
        parts.append(found.select((start <= first) & (first < stop) & (found.areas > min_area_um2)))
        start, height = stop, max(ROWS, 3 * (end - stop))
    return Objects.joined(parts) if len(parts) > 1 else parts[0].renumbered()

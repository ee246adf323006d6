"""What was found in a region as named sets of closed lines, for any kind of picture."""

import math
from collections.abc import Iterable, Mapping

import numpy as np
import shapely

from glandwise.arrays import Floats
from glandwise.tissue.grid import Grid
from glandwise.tissue.objects import Objects

Contours = dict[str, list[Floats]]
"""Closed lines in um, by the name under which a picture's key lists them."""

MEASURED, CUT, LEFT_OUT = "measured tissue", "cut by the edge", "left out: "
COLOURS = {
    MEASURED: "#0046ff",
    "epithelium": "#00e5ff",
    "glands": "#ffeb3c",
    "lumens": "#009e73",
    "nuclei": "#00ff00",
    CUT: "#e69f00",
    f"{LEFT_OUT}glass": "#969696",
    f"{LEFT_OUT}ink": "#00c8dc",
    f"{LEFT_OUT}fold": "#d55e00",
    f"{LEFT_OUT}dark patch": "#c8c800",
    f"{LEFT_OUT}fat": "#789628",
}
OTHER_COLOUR = "#000000"
TOLERANCE = 0.8  # half pixels by which a simplified line may stray


def trace_contours(
    outline: shapely.Geometry,
    layers: Mapping[str, Objects],
    left_out: Mapping[str, shapely.Geometry] = {},
    measured: str | None = None,
) -> Contours:
    """In the order of drawing. Of the layer `measured`, the cut objects are set apart."""
    contours = {LEFT_OUT + reason: _edges(area) for reason, area in left_out.items()}
    contours[MEASURED] = _edges(outline)
    for name in sorted(layers, key=lambda name: name != "epithelium"):
        contours[name] = _lines(layers[name].whole if name == measured else layers[name])
    if measured and measured in layers and (objects := layers[measured]).cut.any():
        contours[CUT] = _lines(objects.select(objects.cut))
    return contours


def svg_path(lines: Iterable[Floats], grid: Grid) -> str:
    """SVG path data in half pixels of a grid. Whole relative steps keep it short."""
    import cv2

    parts = []
    for line in lines:
        scaled = (2 * grid.to_pixels(line)).astype(np.float32)
        corners = np.rint(cv2.approxPolyDP(scaled, TOLERANCE, True)).astype(int).reshape(-1, 2)
        if len(corners) > 1:
            steps = " ".join(map(str, np.diff(corners, axis=0).ravel().tolist()))
            parts.append(f"M{corners[0, 0]} {corners[0, 1]}l{steps}z")
    return "".join(parts).replace(" -", "-")


def choose_scale_bar(width_um: float) -> tuple[float, str]:
    """A round length in um of at most a quarter of a picture's width, and its label."""
    power = 10.0 ** math.floor(math.log10(room := width_um / 4))
    length = max(step * power for step in (1, 2, 5) if step == 1 or step * power <= room)
    return length, f"{length:g} µm" if length < 1000 else f"{length / 1000:g} mm"


def _lines(objects: Objects) -> list[Floats]:
    return [*objects, *Objects.of(objects.holes.rings)]


def _edges(area: shapely.Geometry) -> list[Floats]:
    return [*map(shapely.get_coordinates, shapely.get_rings(shapely.get_parts(area)))]

"""Glands from a mask or a GeoJSON file."""

from pathlib import Path

import numpy as np
import shapely

from glandwise import Glands, Grid, RegionError, SlideInfo, areal, listing, matches
from glandwise_plugins.annotations.drawing import hex_colour
from glandwise_plugins.annotations.mask import Mask, fitted_mask
from glandwise_plugins.annotations.qupath import QuPath

HEAD_BYTES = 65_536


def read_glands(path: Path, slide: SlideInfo, classes: list[str]) -> Glands:
    try:
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
    except OSError as error:
        raise RegionError(f"it cannot be read: {error.strerror}") from None
    if Mask().recognises(head):
        return _painted(path, slide, classes)
    if QuPath().recognises(head) or b"FeatureCollection" in head:
        return _drawn(path, slide, classes)
    raise RegionError("it is neither a mask image nor GeoJSON" if head else "it is empty")


def _painted(path: Path, slide: SlideInfo, classes: list[str]) -> Glands:
    image, (across, down) = fitted_mask(path, slide)
    values = image.values
    if classes:
        name = hex_colour if image.coloured else str
        wanted = [
            value
            for value in np.unique(values).tolist()
            if _named(classes, name(value), image.palette.get(value))
        ]
        values = np.isin(values, wanted)
    elif values.all():
        raise RegionError(
            "no pixel of it is 0, so it has no background. Name the glands' values in `classes`."
        )
    if values.dtype.kind == "i":
        values = np.maximum(values, 0)  # watersheds mark borders with -1
    glands = Glands.from_labels(values, Grid(1, 0, 0, *values.shape[::-1]))
    if not classes:
        _refuse_enclosed(glands, "its values may be kinds of tissue, or its background is not 0")
    return glands.select(~glands.nested).scaled(across * slide.mpp[0], down * slide.mpp[1])


def _drawn(path: Path, slide: SlideInfo, classes: list[str]) -> Glands:
    shapes = QuPath().read(path, slide)
    if classes:
        shapes = [shape for shape in shapes if _named(classes, *shape.classes, shape.colour)]
    elif any(shape.detection for shape in shapes):
        shapes = [shape for shape in shapes if shape.detection]  # within their parent annotation
    kinds = listing(sorted({shape.classes[0] for shape in shapes if shape.classes})) or "none"
    outlines = np.array([shape.geometry for shape in shapes], object)
    glands = Glands.from_polygons(areal(outlines)).scaled(*slide.mpp)
    _refuse_enclosed(glands, f"it may hold regions or nuclei too (its classes: {kinds})")
    off = ~shapely.intersects(
        glands.polygons, shapely.box(0, 0, slide.width * slide.mpp[0], slide.height * slide.mpp[1])
    )
    if off.any():
        raise RegionError(
            f"{off.sum()} of its {len(glands)} objects lie off the image, which has "
            f"{slide.width:,} x {slide.height:,} pixels. Coordinates must be in those pixels."
        )
    return glands.select(~glands.nested)


def _named(classes: list[str], *names: str | None) -> bool:
    return any(matches(name, wanted) for name in names if name for wanted in classes)


def _refuse_enclosed(glands: Glands, cause: str) -> None:
    """A speck in a lumen is common. If most objects are enclosed, these are no glands."""
    if 2 * (count := glands.nested.sum()) >= max(len(glands), 1):
        raise RegionError(
            f"{count} of its {len(glands)} objects lie inside others: {cause}. "
            "With `imported`, name the glands in `classes`."
        )

"""Glands or nuclei from a mask or a GeoJSON file."""

from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import shapely

from glandwise import Bools, Glands, RegionError, SlideInfo, areal
from glandwise.cohort import matches_pattern
from glandwise.messages import listing
from glandwise.tissue import Grid
from glandwise_plugins.annotations.mask import Mask, fitted_mask
from glandwise_plugins.annotations.mask_files import MAYBE_INVERTED, Values, distinct
from glandwise_plugins.annotations.mask_noise import specks
from glandwise_plugins.annotations.qupath import QuPath, QuPathObject, read_objects

HEAD_BYTES = 65_536
SEAM_UM = 6.0  # thinner than any epithelium
SPECK_UM2 = 100.0
MOST_COVER = 0.75  # of a mask, by one object that has holes
ENCLOSED = 0.9  # of an object's area. Touching objects overlap a little


class Wanted(NamedTuple):
    """What to take from a file. The keys of `imported` say more."""

    outlines: str
    classes: list[str]
    min_area_um2: float | None
    origin: Literal["scanned_area", "slide"] | None


def read_outlines(path: Path, slide: SlideInfo, wanted: Wanted) -> Glands:
    try:
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
    except OSError as error:
        raise RegionError(f"it cannot be read: {error.strerror}") from None
    if Mask().recognises(head):
        return _painted(path, slide, wanted)
    if QuPath().recognises(head) or b"FeatureCollection" in head:
        return _drawn(path, slide, wanted)
    raise RegionError("it is neither a mask image nor GeoJSON" if head else "it is empty")


def _painted(path: Path, slide: SlideInfo, wanted: Wanted) -> Glands:
    nuclei = wanted.outlines == "nuclei"
    image, (across, down) = fitted_mask(path, slide, 0 if nuclei else SEAM_UM)
    values = image.values
    if wanted.classes:
        chosen = np.isin(values, image.named(distinct(values).tolist(), wanted.classes))
        # A lumen and its epithelium make one gland, but nuclei of two classes stay two.
        values = (values.astype(np.int64) + 1) * chosen if nuclei else chosen
    elif values.all():
        raise RegionError("no pixel of it is 0, so it has no background. Name the `classes`.")
    elif image.maybe_inverted:
        raise RegionError(f"{MAYBE_INVERTED}. Save it as a grey image, or name the `classes`.")
    if values.dtype.kind == "i":
        values = np.maximum(values, 0)  # watersheds mark borders with -1
    found = Glands.from_labels(values, Grid(1, 0, 0, *values.shape[::-1]))
    if not wanted.classes:
        _refuse_inverted(found, values)
    found = found.scaled(across * slide.mpp[0], down * slide.mpp[1])
    if wanted.min_area_um2 is None:
        found = found.select(~specks(found.areas, SPECK_UM2))
    inside = _enclosed(found)
    if not wanted.classes:
        _refuse_enclosed(inside, "its values may be kinds of tissue, or its background is not 0")
    return found.select(~inside)


def _drawn(path: Path, slide: SlideInfo, wanted: Wanted) -> Glands:
    choose = _nuclei if wanted.outlines == "nuclei" else _glands
    shapes = choose(read_objects(path, slide, wanted.origin), wanted.classes)
    kinds = listing(sorted({shape.classes[0] for shape in shapes if shape.classes})) or "none"
    outlines = np.array([shape.geometry for shape in shapes], object)
    invalid = ~shapely.is_valid(outlines)
    outlines[invalid] = areal(outlines[invalid])
    found = Glands.from_polygons(outlines).scaled(*slide.mpp)
    if shapes and not len(found):
        raise RegionError("it holds points or lines only, and no outlines")
    inside = _enclosed(found)
    _refuse_enclosed(inside, f"it may hold several kinds of object (its classes: {kinds})")
    image = shapely.box(0, 0, slide.width * slide.mpp[0], slide.height * slide.mpp[1])
    shapely.prepare(image)
    if off := np.count_nonzero(~shapely.intersects(image, found.polygons)):
        raise RegionError(
            f"{off} of its {len(found)} objects lie off the image, which has "
            f"{slide.width:,} x {slide.height:,} pixels. Coordinates must be in those pixels."
        )
    return found.select(~inside)


def _glands(shapes: list[QuPathObject], classes: list[str]) -> list[QuPathObject]:
    others = [shape for shape in shapes if shape.kind != "cell"]
    if classes:
        return _of_classes(others, classes)
    if len(others) < len(shapes):
        raise RegionError(
            "it holds cells, which are no glands. Name the glands in `classes`, or import the "
            "cells' nuclei with `outlines: nuclei`."
        )
    return [shape for shape in shapes if shape.detection] or shapes  # without their parents


def _nuclei(shapes: list[QuPathObject], classes: list[str]) -> list[QuPathObject]:
    cells = [shape for shape in shapes if shape.kind == "cell"]
    if cells and all(shapely.is_empty(cell.geometry) for cell in cells):
        raise RegionError("its cells have no `nucleusGeometry`, and a cell is no nucleus")
    shapes = cells or [shape for shape in shapes if shape.detection] or shapes
    return _of_classes(shapes, classes) if classes else shapes


def _of_classes(shapes: list[QuPathObject], classes: list[str]) -> list[QuPathObject]:
    names = {name for shape in shapes for name in (*shape.classes, shape.colour) if name}
    names = {name for name in names if any(matches_pattern(name, wanted) for wanted in classes)}
    return [shape for shape in shapes if not names.isdisjoint((*shape.classes, shape.colour))]


def _enclosed(found: Glands) -> Bools:
    """Which objects lie in a larger one. `nested` alone would take neighbours that overlap."""
    inside, suspects = np.zeros(len(found), bool), np.flatnonzero(found.nested)
    if len(suspects):
        inner, outer = shapely.STRtree(found.polygons).query(found.polygons[suspects])
        inner = suspects[inner]
        smaller = found.areas[inner] < found.areas[outer]
        inner, outer = inner[smaller], outer[smaller]
        shared = shapely.intersection(areal(found.polygons[inner]), areal(found.polygons[outer]))
        inside[inner[shapely.area(shared) >= ENCLOSED * found.areas[inner]]] = True
    return inside


def _refuse_inverted(found: Glands, values: Values) -> None:
    """Round black glands on white, the white would be one gland with its holes filled."""
    largest = found.areas.max(initial=0)
    has_holes = largest > 1.001 * np.count_nonzero(values)  # smoothing moves an area a little
    if has_holes and largest > MOST_COVER * values.size:
        raise RegionError(
            f"one object would cover {largest / values.size:.0%} of it, so the objects may be "
            "black on white. With `imported`, name their value in `classes`, such as 0."
        )


def _refuse_enclosed(inside: Bools, cause: str) -> None:
    """Debris in a lumen is common. If most objects are enclosed, they are not all of one kind."""
    if 2 * inside.sum() >= max(len(inside), 1):
        raise RegionError(
            f"{inside.sum()} of its {len(inside)} objects lie inside others: {cause}. "
            "With `imported`, name the wanted ones in `classes`."
        )

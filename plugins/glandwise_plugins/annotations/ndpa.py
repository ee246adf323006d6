"""NDPA files, as Hamamatsu's NDP.view writes them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self
from xml.etree.ElementTree import Element

import numpy as np
import shapely

from glandwise import AnnotationReader, Floats, RegionError, Shape, SlideInfo
from glandwise_plugins.annotations.drawing import (
    FARTHEST,
    as_points,
    class_names,
    ellipse,
    hex_colour,
    mark,
    outline,
    within,
    without_collection,
)
from glandwise_plugins.annotations.xml_files import elements, number, numbers, read_root, root_tag

ROOT = "annotations"
OFFSETS = ("hamamatsu.XOffsetFromSlideCentre", "hamamatsu.YOffsetFromSlideCentre")
MARKS = ("pin", "pointer", "arrow", "linear", "linearmeasure")


class Ndpa(AnnotationReader):
    """NDPA from Hamamatsu NDP.view. The class is an annotation's title, or else its colour."""

    name = "ndpa"

    def recognises(self, head: bytes) -> bool:
        return root_tag(head) == ROOT

    @without_collection()
    def read(self, path: Path, slide: SlideInfo) -> list[Shape]:
        root = read_root(path, ROOT)
        elements(root, "ndpviewstate/annotation")  # none may lie outside a view
        scan = Scan.of(slide)
        shapes = []
        for count, view in enumerate(elements(root, "ndpviewstate"), 1):
            with within(f"annotation {view.get('id', count)}"):
                shapes += _shapes(view, scan)
        return shapes


@dataclass(frozen=True)
class Scan:
    """Where the scanned image lies, in nanometres from the centre of the glass."""

    corner: Floats
    pixel: Floats

    @classmethod
    def of(cls, slide: SlideInfo) -> Self:
        if missing := [key for key in OFFSETS if key not in slide.properties]:
            raise RegionError(
                f"NDPA positions count from the centre of the glass, and the slide has no "
                f"{missing[0]} to say where that is. Use the original NDPI slide."
            )
        centre = as_points([[number(slide.properties[key], key) for key in OFFSETS]])[0]
        # The viewer used the scanner's pixel size, even if the manifest corrects it.
        stated = [slide.properties.get(f"openslide.mpp-{axis}") for axis in "xy"]
        pixel = 1000 * np.array(stated if all(stated) else slide.mpp, float)
        return cls(centre - pixel * (slide.width, slide.height) / 2, pixel)

    def to_pixels(self, nanometres: Floats) -> Floats:
        return (nanometres - self.corner) / self.pixel


def _shapes(view: Element, scan: Scan) -> list[Shape]:
    unit = (view.findtext("coordformat") or "nanometers").strip()
    if unit != "nanometers":
        raise RegionError(f"coordformat is {unit!r:.60}, and only nanometers can be read")
    title = class_names(view.findtext("title"))
    shapes = []
    for annotation in view.iterfind("annotation"):
        colour = hex_colour(annotation.get("color"))
        geometry = shapely.transform(_geometry(annotation), scan.to_pixels)
        shapes.append(Shape(geometry, title or class_names(colour), colour))
    return shapes or [Shape(shapely.Point(), title)]  # a saved view, with nothing drawn


def _geometry(annotation: Element) -> shapely.Geometry:
    kind = annotation.get("type", "").strip().lower()
    if kind == "circle":
        radius = number(annotation.findtext("radius"), "radius")
        if not 0 <= radius < FARTHEST:
            raise RegionError(f"radius is {radius:g}, which is not a length")
        return ellipse(_positions([annotation])[0], radius * np.eye(2))
    points = _positions(elements(annotation, "pointlist/point"))
    if kind in ("freehand", "polygon", "rectangle"):
        is_open = annotation.findtext("closed", "").strip().lower() in ("0", "false")
        return (mark if is_open else outline)(points)
    if kind in MARKS:
        ends = [end for end in ("", "1", "2") if annotation.find(f"x{end}") is not None]
        if not len(points):
            points = np.vstack([points, *(_positions([annotation], end) for end in ends)])
        return mark(points)
    raise RegionError(f"type is {kind!r:.60}, which is not a known kind of shape")


def _positions(points: list[Element], suffix: str = "") -> Floats:
    tags = f"x{suffix}", f"y{suffix}"
    x, y = (numbers([point.findtext(tag) for point in points], f"a point's {tag}") for tag in tags)
    return as_points(np.column_stack([x, y]))

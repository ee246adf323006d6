"""XML as Aperio ImageScope, and converters to its format, write it."""

from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
import shapely
from pydantic import Field

from glandwise import AnnotationReader, Floats, RegionError, Shape, SlideInfo, areal
from glandwise_plugins.annotations.drawing import (
    class_names,
    ellipse,
    hex_colour,
    mark,
    outline,
    rectangle,
    within,
    without_collection,
)
from glandwise_plugins.annotations.placing import check_upright
from glandwise_plugins.annotations.xml_files import elements, read_root, root_tag, vertices

ROOT = "Annotations"
PLACEHOLDERS = ("Description", "null")  # the default attribute, and a converter's "no text"


class ImageScope(AnnotationReader):
    """XML from Aperio ImageScope. The class is a region's text, its layer's name or its colour."""

    name = "imagescope"
    check_scale: bool = Field(
        True, description="Refuse a file whose MicronsPerPixel is not the slide's pixel size."
    )

    def recognises(self, head: bytes) -> bool:
        return root_tag(head) == ROOT

    @without_collection()
    def read(self, path: Path, slide: SlideInfo) -> list[Shape]:
        check_upright(slide)
        if slide.properties.get("openslide.vendor") == "leica":
            raise RegionError(
                "ImageScope shows Leica SCN slides turned by 90 degrees, so its outlines cannot "
                "be placed on one. Draw them in QuPath, or give a mask."
            )
        root = read_root(path, ROOT)
        if self.check_scale:
            _check_scale(root, slide)
        elements(root, "Annotation/Regions/Region")  # none may lie outside a layer
        shapes = []
        for count, layer in enumerate(root.findall("Annotation"), 1):
            with within(f"layer {layer.get('Id', count)}"):
                shapes += _layer_shapes(layer)
        return shapes


def _check_scale(root: Element, slide: SlideInfo) -> None:
    """Outlines that were drawn on the original would land wrongly on a reduced copy."""
    stated = root.get("MicronsPerPixel", "").strip().replace(",", ".")
    drawn = float(stated) if stated.replace(".", "", 1).isdecimal() else 0
    known = [slide.mpp[0], float(slide.properties.get("openslide.mpp-x", 0))]
    if drawn and not np.isclose(known, drawn, rtol=0.05).any():
        raise RegionError(
            f"it was drawn on an image of {drawn:g} um/px, but this one has {slide.mpp[0]:g}. If "
            "its pixel coordinates do fit, set `reader: {imagescope: {check_scale: false}}`."
        )


def _layer_shapes(layer: Element) -> list[Shape]:
    colour = _line_colour(layer)
    layer_names = [layer.get("Name")]
    for attribute in layer.iterfind("Attributes/Attribute"):
        layer_names.append(attribute.get("Value") or attribute.get("Name"))
    positive: list[Shape] = []
    negative: list[Shape] = []
    for count, region in enumerate(layer.iterfind("Regions/Region"), 1):
        values = [attribute.get("Value") for attribute in region.iterfind("Attributes/Attribute")]
        names = class_names(region.get("Text"), *values, *layer_names, colour)
        classes = tuple(name for name in names if name not in PLACEHOLDERS)
        with within(f"region {region.get('Id', count)}"):
            shape = Shape(_geometry(region), classes, colour)
            (negative if _is_negative(region) else positive).append(shape)
    return _subtract(positive, negative) if negative else positive


def _line_colour(layer: Element) -> str | None:
    if not (text := layer.get("LineColor", "").strip()):
        return None
    try:
        bgr = int(text)
    except ValueError:
        raise RegionError(f"LineColor is {text!r:.60}, which is not a whole number") from None
    return hex_colour([bgr & 255, bgr >> 8 & 255, bgr >> 16 & 255])


def _is_negative(region: Element) -> bool:
    flag = region.get("NegativeROA", "").strip().lower()
    if flag not in ("", "0", "false", "1", "true"):
        raise RegionError(f"NegativeROA is {flag!r:.60}, not 0 or 1")
    return flag in ("1", "true")


def _subtract(positive: list[Shape], negative: list[Shape]) -> list[Shape]:
    """A negative region that cuts nothing is kept without area, so that it is reported."""
    areas = [areal(shape.geometry) for shape in positive]
    tree, idle = shapely.STRtree(areas), []
    for shape in negative:
        hole = areal(shape.geometry)
        cut = tree.query(hole, "intersects").tolist() if hole.area else []
        for index in cut:
            areas[index] = shapely.difference(areas[index], hole)
        if not cut:
            idle.append(replace(shape, geometry=shapely.Polygon()))
    kept = zip(positive, areas, strict=True)
    return [replace(shape, geometry=area) for shape, area in kept] + idle


def _geometry(region: Element) -> shapely.Geometry:
    if region.find("Vertices/V") is not None:
        raise RegionError("its points are <V> elements: this is HALO's format, not ImageScope's")
    points = vertices(elements(region, "Vertices/Vertex"))
    # A converter that writes GeoShape uses Type to number its classes.
    key = "GeoShape" if region.get("GeoShape") else "Type"
    match kind := region.get(key, "0").strip():
        case "0" | "Polygon" | "Area":
            return outline(points)
        case "1" | "Rectangle":
            return rectangle(points)
        case "2" | "Ellipse":
            return _ellipse(points)
        case "3" | "4" | "5" | "Points" | "Point" | "Line" | "Polyline":
            return mark(points)
    raise RegionError(f"{key} is {kind!r:.60}, which is not a known kind of shape")


def _ellipse(points: Floats) -> shapely.Geometry:
    """From corners of its box, from the four ends of its axes, or from points along it."""
    if not 2 <= len(points) <= 4:
        return outline(points)
    low, high = points.min(axis=0), points.max(axis=0)
    if np.all((points == low) | (points == high)):
        return ellipse((low + high) / 2, np.diag(high - low) / 2)
    centre = points.mean(axis=0)
    if len(points) == 4 and np.allclose(points[0] + points[2], 2 * centre, rtol=0, atol=2):
        return ellipse(centre, points[:2] - centre)
    raise RegionError("an ellipse's points are neither corners of its box nor the ends of its axes")

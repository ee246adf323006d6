"""XML as ASAP writes it."""

from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
import shapely

from glandwise import AnnotationReader, Floats, RegionError, Shape, SlideInfo
from glandwise_plugins.annotations.drawing import (
    hex_colour,
    mark,
    outline,
    rectangle,
    within,
    without_collection,
)
from glandwise_plugins.annotations.placing import check_upright
from glandwise_plugins.annotations.xml_files import (
    elements,
    numbers,
    read_root,
    root_tag,
    vertices,
)

ROOT = "ASAP_Annotations"
SPLINE_STEPS = 32  # straight pieces between two control points


class Asap(AnnotationReader):
    """XML from ASAP. The class is an annotation's group, then the groups that hold that one."""

    name = "asap"

    def recognises(self, head: bytes) -> bool:
        return root_tag(head) == ROOT

    @without_collection()
    def read(self, path: Path, slide: SlideInfo) -> list[Shape]:
        check_upright(slide)
        root = read_root(path, ROOT)
        groups = {group.get("Name", "").strip(): group for group in root.iter("Group")}
        shapes = []
        for count, annotation in enumerate(elements(root, "Annotations/Annotation"), 1):
            classes = _lineage(annotation, groups)
            # ASAP draws an annotation in its group's colour.
            drawn_as = groups.get(classes[0], annotation) if classes else annotation
            colour = hex_colour(drawn_as.get("Color"))
            with within(f"annotation {annotation.get('Name', count)!r}"):
                shapes.append(Shape(_geometry(annotation), classes, colour))
        return shapes


def _lineage(annotation: Element, groups: Mapping[str, Element]) -> tuple[str, ...]:
    names: list[str] = []
    member = annotation
    while (name := member.get("PartOfGroup", "").strip()) not in ("", "None", *names):
        names.append(name)
        member = groups.get(name, member)
    return tuple(names)


def _geometry(annotation: Element) -> shapely.Geometry:
    points = vertices(_in_order(elements(annotation, "Coordinates/Coordinate")))
    match kind := annotation.get("Type", "").strip().lower():
        case "polygon":
            return outline(points)
        case "rectangle":
            return rectangle(points)
        case "spline":
            return outline(_catmull_rom(points))
        case "dot" | "pointset" | "measurement":
            return mark(points)
    raise RegionError(f"Type is {kind!r:.60}, which is not a known kind of shape")


def _in_order(points: list[Element]) -> list[Element]:
    if len({point.get("Order") for point in points}) == 1:
        return points  # some scripts do not number their points
    orders = np.array(numbers([point.get("Order") for point in points], "a point's Order"))
    if len(np.unique(orders[np.isfinite(orders)])) < len(points):
        raise RegionError("its points do not each have an Order of their own")
    return [points[index] for index in np.argsort(orders).tolist()]


def _catmull_rom(controls: Floats) -> Floats:
    """The closed centripetal spline through the control points, as cubic Hermite pieces."""
    distinct = controls[np.hypot(*(np.roll(controls, -1, axis=0) - controls).T) > 1e-6]
    if len(distinct) < 3:
        return controls
    chords = np.roll(distinct, -1, axis=0) - distinct
    spans = np.sqrt(np.linalg.norm(chords, axis=1, keepdims=True))
    speeds, before = chords / spans, np.roll(spans, 1, axis=0)
    tangents = (np.roll(speeds, 1, axis=0) * spans + speeds * before) / (before + spans)
    leaving, arriving = tangents * spans, np.roll(tangents, -1, axis=0) * spans
    t = np.linspace(0, 1, SPLINE_STEPS, endpoint=False)[:, None, None]
    bend = (1 - t) * (leaving - chords) - t * (arriving - chords)
    curve: Floats = distinct + t * chords + t * (1 - t) * bend
    return curve.swapaxes(0, 1).reshape(-1, 2)

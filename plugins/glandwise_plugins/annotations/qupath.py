"""GeoJSON as QuPath exports it."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import shapely

from glandwise import AnnotationReader, RegionError, Shape, SlideInfo
from glandwise_plugins.annotations.drawing import (
    as_points,
    class_names,
    hex_colour,
    mark,
    within,
)

GEOJSON_START = re.compile(r'\s*(\[\s*\]|[\[{].*"(Feature|FeatureCollection|geometry)")', re.DOTALL)
OLD_KINDS = {  # QuPath 0.2 wrote an object's kind as its id
    "PathDetectionObject": "detection",
    "PathCellObject": "cell",
    "PathTileObject": "tile",
    "TMACoreObject": "tmacore",
}

Offset = tuple[float, float]


class QuPath(AnnotationReader):
    """GeoJSON from QuPath. The class is an object's classification, never its name."""

    name = "qupath"

    def recognises(self, head: bytes) -> bool:
        return bool(GEOJSON_START.match(head.decode(json.detect_encoding(head), "ignore")))

    def read(self, path: Path, slide: SlideInfo) -> list[Shape]:
        try:
            features = list(_features(json.loads(path.read_bytes())))
        except OSError as error:
            raise RegionError(f"it cannot be read: {error.strerror}") from None
        except (ValueError, RecursionError) as error:
            raise RegionError(f"it is cut short or is not valid JSON: {error}") from None
        shapes, offset = [], slide.bounds_offset
        for count, feature in enumerate(features, 1):
            with within(f"object {count}"):
                shapes.append(_shape(feature, offset))
        return shapes


def _features(content: Any) -> Iterator[dict[str, Any]]:
    match content:
        case {"features": list(members)} | list(members):
            for member in members:
                yield from _features(member)
        case {"geometry": _, "properties": {"childObjects": list(children)}}:
            yield content
            yield from _features(children)
        case {"geometry": _}:
            yield content
        case _:
            raise RegionError(f"expected GeoJSON features with a geometry, not {content!r:.60}")


def _shape(feature: dict[str, Any], offset: Offset) -> Shape:
    properties = feature.get("properties") or {}
    if not isinstance(properties, dict):
        raise RegionError(f"its properties are {properties!r:.60}, not a JSON object")
    classification = properties.get("classification")
    kind = properties.get("objectType", properties.get("object_type"))
    kind = str(kind or OLD_KINDS.get(str(feature.get("id")))).lower().replace("_", "")
    name = str(properties.get("name") or "").strip() if kind in ("tmacore", "tile") else ""
    missing = str(properties.get("isMissing")).lower() in ("true", "1")
    return Shape(
        _geometry(feature["geometry"], offset),
        _classes(classification),
        _colour(properties) or _colour(classification),
        detection=kind in ("detection", "cell"),
        name=name or None,
        left_out="marked as missing" if missing else None,
    )


def _classes(classification: Any) -> tuple[str, ...]:
    """A derived class, `Tumor: Positive`, is followed by its parent, `Tumor`."""
    match classification:
        case {"name": str(name)} | str(name):
            parts = name.split(": ")
        case {"names": list(parts)} | list(parts) if all(isinstance(part, str) for part in parts):
            pass
        case dict() if classification.get("name") is None and classification.get("names") is None:
            return ()
        case None:
            return ()
        case _:
            raise RegionError(f"its class must be text, not {classification!r:.60}")
    return class_names(*(": ".join(parts[:count]) for count in range(len(parts), 0, -1)))


def _colour(owner: Any) -> str | None:
    match owner:
        case {"color": value} | {"colorRGB": value}:
            return hex_colour(value)
    return None


def _geometry(geometry: Any, offset: Offset) -> shapely.Geometry:
    parts = list(_parts(geometry, offset))
    if len(parts) == 1:
        return parts[0]
    polygons = [part for part in parts if isinstance(part, shapely.Polygon)]
    return shapely.MultiPolygon(polygons) if polygons else shapely.GeometryCollection(parts)


def _parts(geometry: Any, offset: Offset) -> Iterator[shapely.Geometry]:
    match geometry:
        case None | {"coordinates": []}:
            pass
        case {"type": "Polygon", "coordinates": list(rings)}:
            shell, *holes = (as_points(ring) + offset for ring in rings)
            holes = [hole for hole in holes if len(hole) >= 3]
            yield shapely.Polygon(shell, holes) if len(shell) >= 3 else mark(shell)
        case {"type": "Point", "coordinates": position}:
            yield mark(as_points([position]) + offset)
        case {"type": "LineString", "coordinates": positions}:
            yield mark(as_points(positions) + offset)
        case {"type": str(kind), "coordinates": list(members)} if kind.startswith("Multi"):
            for member in members:
                part = {"type": kind.removeprefix("Multi"), "coordinates": member}
                yield from _parts(part, offset)
        case {"type": "GeometryCollection", "geometries": list(members)}:
            for member in members:
                yield from _parts(member, offset)
        case _:
            raise RegionError(f"expected a GeoJSON type and its coordinates, not {geometry!r:.60}")

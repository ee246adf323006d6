"""GeoJSON as QuPath exports it."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import shapely
from numpy.typing import NDArray
from pydantic import Field

from glandwise import AnnotationReader, Floats, RegionError, Shape, SlideInfo
from glandwise_plugins.annotations.drawing import (
    as_points,
    class_names,
    hex_colour,
    mark,
    outline,
    within,
    without_collection,
)
from glandwise_plugins.annotations.placing import check_upright

GEOJSON_START = re.compile(r'\s*(\[\s*\]|[\[{].*"(Feature|FeatureCollection|geometry)")', re.DOTALL)
OLD_KINDS = {  # QuPath 0.2 wrote an object's kind as its id
    "PathDetectionObject": "detection",
    "PathCellObject": "cell",
    "PathTileObject": "tile",
    "TMACoreObject": "tmacore",
}

GZIP = b"\x1f\x8b"
LARGEST_BYTES = 2**32  # of a gzipped file's content

Origin = Literal["scanned_area", "slide"]


@dataclass(frozen=True)
class QuPathObject(Shape):
    """A cell's geometry is its nucleus, and is empty if it has none."""

    kind: str = ""


class QuPath(AnnotationReader):
    """GeoJSON from QuPath. The class is an object's classification, never its name."""

    name = "qupath"
    origin: Origin | None = Field(
        None,
        description="The corner from which positions count, on a slide that was scanned only in "
        "part. By default it is that of the scanned area, as in QuPath, and outlines that fit "
        "only the other corner are refused.",
    )

    def recognises(self, head: bytes) -> bool:
        if head.startswith(GZIP):
            with suppress(zlib.error):
                head = zlib.decompressobj(wbits=31).decompress(head, 65_536)
        return bool(GEOJSON_START.match(head.decode(json.detect_encoding(head), "ignore")))

    def read(self, path: Path, slide: SlideInfo) -> list[Shape]:
        return list(read_objects(path, slide, self.origin))


@without_collection()
def read_objects(path: Path, slide: SlideInfo, origin: Origin | None) -> list[QuPathObject]:
    """In pixels from the corner of the whole slide."""
    check_upright(slide)
    try:
        features = list(_features(json.loads(_content(path))))
    except (ValueError, RecursionError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise RegionError(f"it is cut short or is not valid JSON: {error}") from None
    except OSError as error:
        raise RegionError(f"it cannot be read: {error.strerror}") from None
    shapes = []
    for count, feature in enumerate(features, 1):
        with within(f"object {count}"):
            shapes.append(_shape(feature))
    if origin == "slide" or not any(slide.bounds_offset):
        return shapes
    outlines = np.array([shape.geometry for shape in shapes], object)
    if origin is None:
        _check_origin(outlines, slide)
    moved = shapely.transform(outlines, lambda xy: xy + slide.bounds_offset)
    return [replace(shape, geometry=each) for shape, each in zip(shapes, moved, strict=True)]


def _content(path: Path) -> bytes:
    if not (content := path.read_bytes()).startswith(GZIP):
        return content
    with gzip.open(path) as file:
        if file.seek(LARGEST_BYTES) >= LARGEST_BYTES:
            raise RegionError(f"it unpacks to over {LARGEST_BYTES:,} bytes, which is the limit")
    return gzip.decompress(content)


def _check_origin(outlines: NDArray[np.object_], slide: SlideInfo) -> None:
    """While QuPath crops a slide to its scanned area, nothing can be drawn outside that."""
    points = shapely.get_coordinates(outlines)
    margin = 0.01 * np.array(slide.bounds_size) + 1

    def strays(points: Floats) -> int:
        return int(np.sum(np.any((points < -margin) | (points > slide.bounds_size + margin), 1)))

    if strays(points) > strays(points - slide.bounds_offset):
        raise RegionError(
            "its outlines fit the scanned area if they count from the corner of the whole slide, "
            "but not from that of the scanned area, as QuPath's do by default. If so, set "
            "`reader: {qupath: {origin: slide}}`; with `imported`, set `origin: slide`."
        )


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


def _shape(feature: dict[str, Any]) -> QuPathObject:
    properties = feature.get("properties") or {}
    if not isinstance(properties, dict):
        raise RegionError(f"its properties are {properties!r:.60}, not a JSON object")
    classification = properties.get("classification")
    kind = properties.get("objectType", properties.get("object_type"))
    kind = str(kind or OLD_KINDS.get(str(feature.get("id")))).lower().replace("_", "")
    kind = "cell" if feature.get("nucleusGeometry") else kind
    name = str(properties.get("name") or "").strip() if kind in ("tmacore", "tile") else ""
    missing = str(properties.get("isMissing")).lower() in ("true", "1")
    return QuPathObject(
        _geometry(feature.get("nucleusGeometry" if kind == "cell" else "geometry")),
        _classes(classification),
        _colour(properties) or _colour(classification),
        detection=kind in ("detection", "cell"),
        name=name or None,
        left_out="marked as missing" if missing else None,
        kind=kind,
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


def _geometry(geometry: Any) -> shapely.Geometry:
    parts = list(_parts(geometry))
    if len(parts) == 1:
        return parts[0]
    polygons = [part for part in parts if isinstance(part, shapely.Polygon)]
    return shapely.MultiPolygon(polygons) if polygons else shapely.GeometryCollection(parts)


def _parts(geometry: Any) -> Iterator[shapely.Geometry]:
    match geometry:
        case None | {"coordinates": []}:
            pass
        case {"type": "Polygon", "coordinates": list(rings)}:
            shell, *holes = (as_points(ring) for ring in rings)
            holes = [hole for hole in holes if len(hole) >= 3]
            yield shapely.Polygon(shell, holes) if holes and len(shell) >= 3 else outline(shell)
        case {"type": "Point", "coordinates": position}:
            yield mark(as_points([position]))
        case {"type": "LineString", "coordinates": positions}:
            yield mark(as_points(positions))
        case {"type": str(kind), "coordinates": list(members)} if kind.startswith("Multi"):
            for member in members:
                part = {"type": kind.removeprefix("Multi"), "coordinates": member}
                yield from _parts(part)
        case {"type": "GeometryCollection", "geometries": list(members)}:
            for member in members:
                yield from _parts(member)
        case _:
            raise RegionError(f"expected a GeoJSON type and its coordinates, not {geometry!r:.60}")

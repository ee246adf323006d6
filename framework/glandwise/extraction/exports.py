"""Objects as tables and files."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
import tifffile

from glandwise.cohort.cohort import Variant
from glandwise.digests import digest
from glandwise.extraction.region_cache import NotCached
from glandwise.extraction.specimen import Specimen
from glandwise.plugin.imaging import NUCLEI, OUTLINES
from glandwise.tissue.grid import WORKING_MPP, Grid
from glandwise.tissue.objects import Objects
from glandwise.tissue.outlines import areal
from glandwise.tissue.slide import Slide, SlideInfo

PRECISION = 0.01  # of a pixel
BATCH = 20_000
WHOLE, CUT, REGION = (0, 158, 115), (230, 159, 0), (0, 70, 255)
CLASSES = {
    "lumens": ("Lumen", WHOLE),
    "glands": ("Gland", (255, 235, 60)),
    "epithelium": ("Epithelium", (204, 121, 167)),
    "nuclei": ("Nucleus", (86, 180, 233)),
}


def object_tables(specimen: Specimen, variant: Variant) -> dict[str, pd.DataFrame]:
    """For each layer, a row for each object."""
    tables = {}
    for name, objects in specimen.layers(variant).items():
        parents = pd.Series(objects.parents, dtype="Int64")
        own = {"id": objects.ids, "parent": parents.where(parents > 0)}
        x, y = objects.centroids.T
        place = {"x_um": x, "y_um": y, "area_um2": objects.areas, "cut": objects.cut}
        tables[name] = pd.DataFrame({**own, **place, **specimen.by_object(variant, name)})
    return tables


def geojson_files(
    regions: list[str], variants: list[Variant], folder: Path | None
) -> dict[str, dict[Variant, Path]]:
    """Where each region's GeoJSON goes, under each variant. Without a folder, nowhere."""
    folders = {v: folder.joinpath(*v) if len(variants) > 1 else folder for v in variants if folder}
    for own in folders.values():
        own.mkdir(parents=True, exist_ok=True)
    return {
        id: {v: own / f"{stem}.geojson" for v, own in folders.items()}
        for id, stem in file_stems(regions).items()
    }


def file_stems(names: list[str]) -> dict[str, str]:
    """A distinct file name for each text, which cannot lead out of its folder."""
    stems = {name: re.sub(r"[^\w.-]+", "_", name).strip(".") or "_" for name in names}
    count = Counter(stem.casefold() for stem in stems.values())
    return {
        name: stem
        if count[stem.casefold()] == 1 and len(stem.encode()) < 200
        else f"{stem[-50:]}-{digest(name)[:10]}"
        for name, stem in stems.items()
    }


def write_geojson(path: Path, objects: Objects, slide: SlideInfo, layer: str = "glands") -> None:
    """One layer's outlines. Glands are annotations, which QuPath lets users correct."""
    kind, name = ("detection", "Nucleus") if layer == NUCLEI else ("annotation", "Gland")
    properties = (
        _properties(kind, *((f"{name} (cut)", CUT) if cut else (name, WHOLE)))
        | {"measurements": {name.lower(): id, "area_um2": round(area, 2)}}
        for id, cut, area in zip(objects.ids.tolist(), objects.cut, objects.areas, strict=True)
    )
    write_features(path, geojson_features(_shapes(objects, slide), properties))


def write_outlines(
    specimen: Specimen, path: Path, variant: Variant, tables: Mapping[str, pd.DataFrame]
) -> None:
    """With `object_tables`: the region as an annotation, and their objects as detections in it."""
    if specimen.store.cached_only:
        raise NotCached  # writing is work for all cores
    if not tables:
        layer = specimen.recipe.layer_name(variant, OUTLINES)
        write_geojson(path, specimen.layer(variant), specimen.slide.info, layer)
        return
    slide, region = specimen.slide.info, _properties("annotation", "Region", REGION)
    outline = in_qupath(np.array([specimen.usable.outline]), slide.mpp, slide.bounds_offset)
    parts = [geojson_features(outline, [region | {"name": specimen.region.id, "isLocked": True}])]
    for layer, table in tables.items():
        shapes = _shapes(specimen.layer(variant, layer).select(table["id"].to_numpy() - 1), slide)
        parts.append(geojson_features(shapes, _measured(layer, table)))
    write_features(path, chain.from_iterable(parts))


def _measured(layer: str, table: pd.DataFrame) -> Iterator[dict[str, Any]]:
    names, shared = list(table.columns), _properties("detection", *CLASSES[layer])
    for row in table.to_numpy(float, na_value=np.nan):
        known = {n: value for n, value in zip(names, row.tolist(), strict=True) if value == value}
        yield shared | {"measurements": known}


def _properties(kind: str, name: str, colour: tuple[int, int, int]) -> dict[str, Any]:
    return {"objectType": kind, "classification": {"name": name, "color": colour}}


def _shapes(objects: Objects, slide: SlideInfo) -> Iterator[str]:
    for start in range(0, len(objects), BATCH):
        batch = objects.select(np.arange(start, min(start + BATCH, len(objects))))
        yield from in_qupath(batch.polygons, slide.mpp, slide.bounds_offset)


def in_qupath(geometries: Any, mpp: tuple[float, float], offset: tuple[float, float]) -> list[str]:
    """In level-0 pixels from the corner of the scanned area, as QuPath counts them."""
    outlines = areal(shapely.transform(geometries, lambda xy: xy / mpp - offset))
    return list(shapely.to_geojson(shapely.set_precision(outlines, PRECISION)))


def geojson_features(shapes: Iterable[str], properties: Iterable[dict[str, Any]]) -> Iterator[str]:
    for shape, own in zip(shapes, properties, strict=True):
        yield f'{{"type":"Feature","geometry":{shape},"properties":{json.dumps(own)}}}'


def write_features(path: Path, features: Iterable[str]) -> None:
    with path.open("w") as file:
        file.write('{"type":"FeatureCollection","features":[')
        file.writelines(f"{',' if n else ''}\n{feature}" for n, feature in enumerate(features))
        file.write("\n]}\n")


def write_labels(path: Path, objects: Objects, slide: Slide) -> None:
    """On the image's own grid if it has one level; for a pyramid, at 2 um/px."""
    shape, mpp = (slide.info.height, slide.info.width), slide.info.mpp
    if len(slide.pyramid.sizes) > 1 and max(mpp) < WORKING_MPP:
        shape, mpp = Grid.covering(slide.bounds, WORKING_MPP).shape, (WORKING_MPP, WORKING_MPP)
    tifffile.imwrite(
        path,
        objects.scaled(1 / mpp[0], 1 / mpp[1]).labels(Grid(1, 0, 0, shape[1], shape[0])),
        compression="zlib",
        resolution=(1e4 / mpp[0], 1e4 / mpp[1]),
        resolutionunit="CENTIMETER",
    )

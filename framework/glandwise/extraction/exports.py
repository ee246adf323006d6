"""Glands as files."""

import json
import re
from collections import Counter
from pathlib import Path

import numpy as np
import shapely
import tifffile

from glandwise.extraction.cache import digest
from glandwise.extraction.recipe import VariantName
from glandwise.tissue.drawing import CUT, WHOLE
from glandwise.tissue.glands import Glands
from glandwise.tissue.grid import WORKING_MPP, Grid
from glandwise.tissue.outlines import areal
from glandwise.tissue.slide import Slide, SlideInfo

PRECISION = 0.01  # of a pixel


def outline_files(
    regions: list[str], variants: list[VariantName], outlines: Path | None
) -> dict[str, dict[VariantName, Path]]:
    """Where each region's GeoJSON goes, under each variant. Without a folder, nowhere."""
    folders = {
        v: outlines.joinpath(*v) if len(variants) > 1 else outlines for v in variants if outlines
    }
    for folder in folders.values():
        folder.mkdir(parents=True, exist_ok=True)
    return {
        id: {v: folder / f"{stem}.geojson" for v, folder in folders.items()}
        for id, stem in _file_stems(regions).items()
    }


def _file_stems(names: list[str]) -> dict[str, str]:
    """A distinct file name for each text, which cannot lead out of its folder."""
    stems = {name: re.sub(r"[^\w.-]+", "_", name).strip(".") or "_" for name in names}
    count = Counter(stem.casefold() for stem in stems.values())
    return {
        name: stem
        if count[stem.casefold()] == 1 and len(stem.encode()) < 200
        else f"{stem[-50:]}-{digest(name)[:10]}"
        for name, stem in stems.items()
    }


def write_geojson(path: Path, glands: Glands, slide: SlideInfo) -> None:
    """In level-0 pixels from the corner of the scanned area, as QuPath counts them."""
    offset = np.array(slide.bounds_offset)
    outlines = areal(shapely.transform(glands.polygons, lambda xy: xy / slide.mpp - offset))
    outlines = shapely.set_precision(outlines, PRECISION)
    features = []
    for index, geometry in enumerate(shapely.to_geojson(outlines)):
        name, colour = ("Gland (cut)", CUT) if glands.cut[index] else ("Gland", WHOLE)
        properties = {
            "objectType": "annotation",
            "classification": {"name": name, "color": colour},
            "measurements": {"gland": index + 1, "area_um2": round(float(glands.areas[index]), 2)},
        }
        features.append(
            f'{{"type":"Feature","geometry":{geometry},"properties":{json.dumps(properties)}}}'
        )
    path.write_text('{"type":"FeatureCollection","features":[\n' + ",\n".join(features) + "\n]}\n")


def write_labels(path: Path, glands: Glands, slide: Slide) -> None:
    """On the image's own grid if it has one level; for a pyramid, at 2 um/px."""
    shape, mpp = (slide.info.height, slide.info.width), slide.info.mpp
    if len(slide.pyramid.sizes) > 1 and max(mpp) < WORKING_MPP:
        shape, mpp = Grid.covering(slide.bounds, WORKING_MPP).shape, (WORKING_MPP, WORKING_MPP)
    tifffile.imwrite(
        path,
        glands.scaled(1 / mpp[0], 1 / mpp[1]).labels(Grid(1, 0, 0, shape[1], shape[0])),
        compression="zlib",
        resolution=(1e4 / mpp[0], 1e4 / mpp[1]),
        resolutionunit="CENTIMETER",
    )

"""Glands as files and pictures."""

import json
from pathlib import Path

import cv2
import numpy as np
import shapely
import tifffile

from glandwise.arrays import Floats
from glandwise.tissue.glands import Glands
from glandwise.tissue.grid import WORKING_MPP, Grid
from glandwise.tissue.outlines import areal
from glandwise.tissue.slide import Slide, SlideInfo
from glandwise.tissue.tissue import Tissue

WHOLE, CUT, REGION = (0, 190, 0), (255, 160, 0), (0, 70, 255)
PRECISION = 0.01  # of a pixel
SUBPIXEL_BITS = 4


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
        glands.labels(shape, mpp),
        compression="zlib",
        resolution=(1e4 / mpp[0], 1e4 / mpp[1]),
        resolutionunit="CENTIMETER",
    )


def overlay(tissue: Tissue, glands: Glands, side: int, suffix: str) -> bytes:
    """A picture of the region, at most `side` pixels wide and tall, with its outlines."""
    left, top, right, bottom = tissue.bounds
    pixels = tissue.pixels(
        max(max(right - left, bottom - top) / (side - 1), *tissue.slide.info.mpp)
    )
    picture = pixels.rgb.copy()

    def draw(lines: list[Floats], colour: tuple[int, int, int]) -> None:
        fixed = [(pixels.grid.to_pixels(line) - 0.5) * 2**SUBPIXEL_BITS for line in lines]
        points = [np.rint(line).astype(np.int32) for line in fixed]
        cv2.polylines(
            picture,
            points,
            True,
            colour,
            1 + max(picture.shape) // 1000,
            cv2.LINE_AA,
            SUBPIXEL_BITS,
        )

    draw(
        [
            shapely.get_coordinates(ring)
            for ring in shapely.get_rings(shapely.get_parts(tissue.outline))
        ],
        REGION,
    )
    draw(list(glands.select(glands.cut)), CUT)
    draw(list(glands.whole), WHOLE)
    quality = [cv2.IMWRITE_JPEG_QUALITY, 85] if suffix == ".jpg" else []
    return cv2.imencode(suffix, cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), quality)[1].tobytes()

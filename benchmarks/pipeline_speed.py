"""The default pipeline beside `facebook/dinov2-small`, from the same files of real pixels."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile
from PIL import Image

import glandwise
from dinov2_peer import CROP, MPP, cut_crops, load_network
from timing import QUIET, compare_times, time_best, time_once

FILE_MPP = 0.5
SQUARE = round(CROP * MPP / FILE_MPP)  # one of the peer's crops, in a file's pixels
MOST_CROPS = 32  # of one image. The peer's time for more is scaled


def read_regions(data):
    """Each is trimmed to whole crops, so that the peer's grid leaves out no margin."""
    for file in sorted((data / "prostate_regions").glob("*.jpg")):
        rgb = np.asarray(Image.open(file))
        rows, columns = (side // SQUARE * SQUARE for side in rgb.shape[:2])
        yield rgb[:rows, :columns]


def time_peer(embed, file):
    """Its seconds, and whether they are scaled."""
    cutting, crops = time_once(partial(cut_crops, file, FILE_MPP))
    part = crops[:MOST_CROPS]
    embedding = time_once(partial(embed, part))[0]
    return cutting + embedding * len(crops) / len(part), len(part) < len(crops)


def race_pipeline(title, images, embed):
    files = [Path(f"{number}.tif") for number in range(len(images))]
    for file, rgb in zip(files, images, strict=True):
        tifffile.imwrite(file, rgb, photometric="rgb")
    pd.DataFrame({"image": files, "mpp": FILE_MPP}).to_csv("pipeline.csv", index=False)

    def own():
        results = glandwise.run({"cohort": {"manifest": "pipeline.csv"}}, cache=False, **QUIET)
        assert len(results["features"]) == len(files)

    mm2 = sum(rgb[..., 0].size for rgb in images) * (FILE_MPP / 1000) ** 2
    times, scaled = zip(*(time_peer(embed, file) for file in files), strict=True)
    work = f"The default pipeline, {mm2:.1f} mm² in {title}, for each mm²"
    return compare_times(work, "DINOv2-small", sum(times) / mm2, time_best(own) / mm2, any(scaled))


def race(options):
    regions, embed = list(read_regions(options.data)), load_network()
    embed(np.zeros((4, CROP, CROP, 3), np.uint8))  # its first call is slower
    few = regions[:2] if options.quick else regions
    yield race_pipeline(f"{len(few)} regions", few, embed)
    side = SQUARE * (4 if options.quick else 18)
    padding = [(0, side), (0, side), (0, 0)]
    large = np.pad(max(regions, key=np.size), padding, "symmetric")[:side, :side]
    yield race_pipeline("one region", [large], embed)

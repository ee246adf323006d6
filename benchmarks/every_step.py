"""Each step through the Python API and the command line, at a usual size and at ten times that.

One worker. The cache holds the steps before, but an image is always decoded again.
"""

import json
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
import tifffile

import glandwise
from annotation_files import WRITERS
from glandwise.simulation.cohort import write_cohort
from glandwise_plugins.annotations.ndpa import Ndpa
from glandwise_plugins.segmenters import learned
from slides import simulated_tissue
from tables import CLASSES, LEO, write_table
from timing import command, seconds

QUIET = {"jobs": 1, "progress": False}
SIDE, ROWS, PATIENTS, SHAPES = 2048, 400, 5, 100
RISK_SCORES = ["kattan", "stephenson", "capra", "capra_s", "mskcc"]
PRIMED = {"segmenters": [{"kmeans": {"min_area_um2": 1e6}}], "features": []}


def prepare(times):
    side = round(SIDE * times**0.5)
    tifffile.imwrite("image.tif", simulated_tissue(side), tile=(512, 512), photometric="rgb")
    glandwise.segment("image.tif", "glands", mpp=2, **QUIET)
    Path("image.csv").write_text("image,mpp,mask\nimage.tif,2,glands/image_labels.tif\n")
    write_table("table.csv", ROWS * times)
    write_table("clinical.csv", ROWS * times, 1, clinical=True)
    write_cohort(Path.cwd(), glandwise.workers.Workers(progress=False), PATIENTS * times)
    learned.STEPS = 20  # the weights do not bear on the time to segment
    pd.read_csv("regions.csv").head(8).to_csv("few.csv", index=False)
    glandwise.train_segmenter("few.csv", "model.learned", **QUIET)
    pitch = side / np.ceil((SHAPES * times) ** 0.5)
    centres = np.mgrid[pitch / 2 : side : pitch, pitch / 2 : side : pitch].reshape(2, -1).T
    discs = shapely.buffer(shapely.points(centres[: SHAPES * times]), 0.4 * pitch, quad_segs=125)
    for name, write in WRITERS.items():
        write(Path(f"drawn.{name}"), discs, side)
        Path(f"{name}.csv").write_text(f"image,mpp,annotation\nimage.tif,2,drawn.{name}\n")


def steps():
    """A title, a command, its spec, and the spec that fills the cache beforehand."""
    image, images = ({"cohort": {"manifest": f"{name}.csv"}} for name in ("image", "regions"))
    bare = image | {"features": []}
    yield "Tissue detection and `kmeans`", "run", bare, None
    for segmenter in (
        "kmeans",
        "region_growing",
        "epithelial",
        {"learned": {"model": "model.learned"}},
        {"imported": {"column": "mask"}},
    ):
        name = segmenter if isinstance(segmenter, str) else next(iter(segmenter))
        yield f"`{name}`", "run", bare | {"segmenters": [segmenter]}, image | PRIMED
    for name in ("macenko", "reinhard"):
        yield f"`{name}` and `kmeans`", "run", bare | {"normalizers": name}, bare
    for name in ("graph", "shape", "cga", "subgraph", "haralick", "size", "alignment"):
        yield f"`{name}`", "run", image | {"features": name}, bare
    for name in (name for name in WRITERS if name != "ndpa"):
        yield f"Reading `{name}`", "validate", {"cohort": {"manifest": f"{name}.csv"}}, None
    yield "Reading `ndpa`, the reader alone", "ndpa", None, None
    table = {"cohort": {"table": "table.csv"}}
    yield "Reading a table", "validate", table, None
    for title, analysis in {
        "`stability`": {"stability": {"reference": "benign"}},
        "`discriminability`": {"discriminability": CLASSES},
        "`classification`, 32 models": {"classification": CLASSES | LEO},
        "`classification` with ComBat": {"classification": CLASSES | {"harmonize": "combat"}},
        "`confounding`": "confounding",
    }.items():
        yield title, "run", table | {"analyses": [analysis]}, None
    survival = {"survival": {"time": "months", "event": "recurred", "risk_scores": RISK_SCORES}}
    yield "`survival`", "run", {"cohort": {"table": "clinical.csv"}, "analyses": [survival]}, None
    two = images | {"segmenters": ["kmeans", "epithelial"]}
    yield "`compare_segmenters`", "run", two | {"analyses": "compare_segmenters"}, two
    sample = max(len(pd.read_csv("regions.csv")) // 60, 1) * 3
    yield "`robustness`", "run", images | {"analyses": {"robustness": {"sample": sample}}}, images
    yield "`pictures`", "run", image | {"analyses": "pictures"}, image
    yield "Tables and report alone", "run", images, images
    final = {"classification": CLASSES | {"selectors": "mrmr", "final": {}}}
    glandwise.run(images | {"analyses": final}, "trained", **QUIET)
    yield "`predict`", "predict", None, None


def measure(verb, spec, before):
    """Seconds by the API, then seconds and GB by the command line."""
    if verb == "ndpa":  # a command would need a Hamamatsu slide, which cannot be simulated
        offsets = {f"hamamatsu.{axis}OffsetFromSlideCentre": "0" for axis in "XY"}
        slide = glandwise.SlideInfo(SIDE, SIDE, (2, 2), offsets)
        return seconds(lambda: Ndpa().read(Path("drawn.ndpa"), slide)), np.nan, np.nan
    Path("spec.yaml").write_text(json.dumps(spec))
    model = "trained/classification/model.glandwise"
    call, line = {
        "run": (
            lambda: glandwise.run("spec.yaml", "out", **QUIET),
            "run spec.yaml -o out --jobs 1",
        ),
        "validate": (lambda: glandwise.validate("spec.yaml"), "validate spec.yaml"),
        "predict": (
            lambda: glandwise.predict(model, "regions.csv", "scores.csv", **QUIET),
            f"predict {model} regions.csv -o scores.csv --jobs 1",
        ),
    }[verb]
    primed = Path("primed", str(hash(json.dumps(before))))
    if not primed.exists():
        primed.mkdir(parents=True)
        if before:
            glandwise.run(before, cache_dir=primed, progress=False)

    def reset():
        shutil.rmtree("cache", ignore_errors=True)
        shutil.copytree(primed, "cache")

    def by_api():
        reset()
        start = time.perf_counter()
        assert not call().failures
        return time.perf_counter() - start

    first = by_api()
    api = min(first, by_api()) if first < 10 else first
    reset()
    return api, *command(line)


if __name__ == "__main__":
    found = {}
    for times in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            os.environ["GLANDWISE_CACHE_DIR"] = str(Path("cache").absolute())
            prepare(times)
            for title, *step in steps():
                if all(word in title for word in sys.argv[1:]):
                    found.setdefault(title, []).append(measure(*step))
    print("| Step | API, s | at 10x | Growth | Command, s | at 10x | Peak at 10x, GB |")
    print("|---" * 7 + "|")
    for title, ((api, line, _), (large_api, large_line, memory)) in found.items():
        cells = f"{api:.2f}", f"{large_api:.2f}", f"{large_api / api:.1f}x", f"{line:.1f}"
        print(
            f"| {title} | {' | '.join(cells)} | {large_line:.1f} | {memory:.2f} |".replace(
                "nan", ""
            )
        )

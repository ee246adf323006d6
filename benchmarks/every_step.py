"""Each step through Python and the command line, at a usual size and at ten times that.

The steps of a part run in order on one worker, and each finds those before it in the cache.
"""

import json
import os
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
import tifffile

import glandwise
from annotation_files import WRITERS
from glandwise.extraction.cache import Cache
from glandwise.simulation.cohort import write_cohort
from glandwise.workers import Workers
from glandwise_plugins.annotations.ndpa import Ndpa
from glandwise_plugins.segmenters import learned
from slides import simulated_tissue
from tables import CLASSES, LEO, write_table
from timing import QUIET, rounded, time_command, time_once

SIDE, MPP, ROWS, SHAPES = 2048, 1, 400, 100
RISK_SCORES = ["kattan", "stephenson", "capra", "capra_s", "mskcc"]
FAMILIES = "graph shape cga subgraph haralick size alignment nuclei epithelium lbp"
FINDS_NOTHING = """
from glandwise import Objects, Segmenter, hookimpl

class Nothing(Segmenter):
    "Finds nothing, so that the steps before it are timed alone."
    name = "nothing"
    def segment(self, tissue):
        return Objects.from_outlines([])

@hookimpl
def glandwise_plugins():
    return [Nothing]
"""


class Step(NamedTuple):
    title: str
    call: Callable[[], object]
    line: str = ""
    """The command that does the same."""


def make_run(title, spec, cache=True):
    Path("step.yaml").write_text(json.dumps(spec))
    line = "run step.yaml -o out --jobs 1" + ("" if cache else " --no-cache")
    return Step(title, partial(glandwise.run, "step.yaml", "out", cache=cache, **QUIET), line)


def make_validation(title, cohort):
    Path("step.yaml").write_text(json.dumps({"cohort": cohort}))
    return Step(title, partial(glandwise.validate, "step.yaml"), "validate step.yaml")


def write_image(times):
    side = round(SIDE * times**0.5)
    tifffile.imwrite("image.tif", simulated_tissue(side, MPP), tile=(512, 512), photometric="rgb")
    return side


def write_learned_model(file):
    """Its weights do not bear on the time to segment, so it is hardly trained."""
    learned.STEPS = 5
    write_cohort(Path.cwd(), Workers(1, progress=False), patients=1)
    Path("few.csv").write_text("".join(Path("regions.csv").read_text().splitlines(True)[:4]))
    glandwise.train_segmenter("few.csv", file, **QUIET)


def list_image_steps(times):
    write_image(times)
    model = Path.cwd().with_name("model.learned")
    if not model.exists():
        write_learned_model(model)
    glandwise.segment("image.tif", "glands", mpp=MPP, segmenter="kmeans", **QUIET)
    Path("image.csv").write_text(f"image,mpp,mask\nimage.tif,{MPP},glands/image_labels.tif\n")
    Path("nothing.py").write_text(FINDS_NOTHING)
    forget_since(set())
    image = {"cohort": {"manifest": "image.csv"}, "output": {"overlays": 0}}
    bare = image | {"features": []}
    nothing = bare | {"plugins": ["nothing.py"], "segmenters": "nothing"}
    yield make_run("Usable tissue and its quality", nothing)
    for name in ("macenko", "reinhard"):
        yield make_run(f"`{name}`", nothing | {"normalizers": name})
    segmenters = {name: {} for name in ("pretrained", "blobs", "kmeans", "region_growing")}
    segmenters |= {
        "epithelial": {},
        "learned": {"model": str(model)},
        "imported": {"column": "mask"},
    }
    for name, parameters in segmenters.items():
        yield make_run(f"`{name}`", bare | {"segmenters": [{name: parameters}]})
    for name in FAMILIES.split():
        yield make_run(f"`{name}`", image | {"features": name})
    yield make_run("`pictures`", image | {"analyses": "pictures"})
    tiles = image | {"cohort": {"manifest": "image.csv", "split": "tiles"}}
    yield make_run("Tiles of 500 um, all defaults, no cache", tiles, cache=False)


def list_annotation_steps(times):
    side, count = write_image(times), round(SHAPES * times)
    pitch = side / np.ceil(count**0.5)
    centres = np.mgrid[pitch / 2 : side : pitch, pitch / 2 : side : pitch].reshape(2, -1).T
    discs = shapely.buffer(shapely.points(centres[:count]), 0.4 * pitch, quad_segs=125)
    for name, write in WRITERS.items():
        write(file := Path(f"drawn.{name}"), discs, side)
        if name == "ndpa":  # a command would need a Hamamatsu slide, which cannot be simulated
            offsets = {f"hamamatsu.{axis}OffsetFromSlideCentre": "0" for axis in "XY"}
            slide = glandwise.SlideInfo(side, side, (2, 2), offsets)
            yield Step("Reading `ndpa`, the reader alone", partial(Ndpa().read, file, slide))
        else:
            Path("drawn.csv").write_text(f"image,mpp,annotation\nimage.tif,2,{file}\n")
            yield make_validation(f"Reading `{name}`", {"manifest": "drawn.csv"})


def list_cohort_steps(times):
    yield from list_annotation_steps(times)
    patients = max(round(times), 1)
    write_cohort(Path.cwd(), Workers(1, progress=False), patients)
    images = {"cohort": {"manifest": "regions.csv"}}
    yield make_run("All default features", images)
    yield make_run("Tables and report alone", images)
    two = images | {"segmenters": ["pretrained", "kmeans"], "features": "shape"}
    yield make_run("`compare_segmenters`", two | {"analyses": "compare_segmenters"})
    yield make_run("`robustness`", images | {"analyses": {"robustness": {"sample": patients + 2}}})
    glandwise.run(images | {"analyses": {"classification": CLASSES | {"final": {}}}}, "m", **QUIET)
    model = "m/classification/model.glandwise"
    call = partial(glandwise.predict, model, "regions.csv", "scores.csv", **QUIET)
    yield Step("`predict`", call, f"predict {model} regions.csv -o scores.csv --jobs 1")


def list_table_steps(times):
    rows = round(ROWS * times)
    write_table("table.csv", rows)
    write_table("outcomes.csv", rows, clinical=True)
    table = {"cohort": {"table": "table.csv"}}
    yield make_validation("Reading a table", table["cohort"])
    for title, analysis in {
        "`stability`": {"stability": {"reference": "benign"}},
        "`discriminability`": {"discriminability": CLASSES},
        "`classification` with `ridge`": {"classification": CLASSES},
        "The same with ComBat": {"classification": CLASSES | {"harmonize": "combat"}},
        "`classification`, Leo's 32 models": {"classification": CLASSES | LEO},
        "`confounding`": "confounding",
    }.items():
        yield make_run(title, table | {"analyses": [analysis]})
    outcomes = {"cohort": {"table": "outcomes.csv", "features": "f*"}}
    follow_up = {"time": "months", "event": "recurred"}
    yield make_run("`survival_model`", outcomes | {"analyses": {"survival_model": follow_up}})
    scores = {"survival": follow_up | {"risk_scores": RISK_SCORES}}
    yield make_run("`survival`, five risk scores", outcomes | {"analyses": scores})


def list_cached():
    return {path for path, _ in Cache.at(None).entries()}


def forget_since(cached):
    for path in list_cached() - cached:
        path.unlink()


def time_call(step, cached):
    forget_since(cached)
    seconds, results = time_once(step.call)
    assert not getattr(results, "failures", None), results.failures
    return seconds


def time_usual_step(step):
    """The better of two calls, since the first may compile."""
    cached = list_cached()
    return min(time_call(step, cached), time_call(step, cached))


def time_large_step(step):
    """The seconds in Python, and what the command uses."""
    cached = list_cached()
    seconds = time_call(step, cached)
    forget_since(cached)
    return seconds, time_command(step.line) if step.line else None


def time_in_new_folder(name, steps, time_step):
    Path(name).mkdir()
    with chdir(name):
        os.environ["GLANDWISE_CACHE_DIR"] = str(Path("cache").absolute())
        return {step.title: time_step(step) for step in steps}


def time_steps(list_steps, options):
    small, large = (0.2, 0.25) if options.quick else (1, 10)
    usual = time_in_new_folder("usual", list_steps(small), time_usual_step)
    larger = time_in_new_folder("large", list_steps(large), time_large_step)
    for title, (seconds, usage) in larger.items():
        command = [rounded(usage.cpu_seconds), f"{usage.gigabytes:.2f}"] if usage else ["", ""]
        growth = f"{seconds / usual[title]:.1f}x"
        yield [title, rounded(usual[title]), rounded(seconds), growth, *command]


time_image_steps = partial(time_steps, list_image_steps)
time_cohort_steps = partial(time_steps, list_cohort_steps)
time_table_steps = partial(time_steps, list_table_steps)

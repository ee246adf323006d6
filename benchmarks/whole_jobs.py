"""Whole jobs through the command line and the Python API, on simulated inputs and all cores.

With `--whole-mount`, it also measures a slide of 50 x 40 mm, which takes minutes and 10 GB.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import openslide
import pandas as pd
import shapely

import glandwise
from slides import write_pyramid
from timing import seconds

COMMAND = str(Path(sys.executable).with_name("glandwise"))
LEO = """
analyses:
  - stability: {reference: benign}
  - discriminability: {classes: [benign, cancer]}
  - classification:
      classes: [benign, cancer]
      stable: {reference: benign}
      selectors: [sfs, wilcoxon, mrmr, roc]
      classifiers: [lda, qda, svm, random_forest]
"""


def command(line, **environment):
    """The seconds that a command takes, and its main process's peak memory in GB."""
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([COMMAND, *line.split()], env=os.environ | environment, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, line
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def best(line, repeats=3):
    return min(command(line) for _ in range(repeats))[0]


def row(job, result, goal):
    print(f"| {job} | {result} | {goal} |", flush=True)


def start_up():
    first = command("demo", NUMBA_CACHE_DIR=str(Path("compiled").absolute()))[0]
    row("`demo`, first run, compiling included", f"{first:.0f} s", "90 s")
    row("`--help`", f"{best('--help'):.2f} s", "0.3 s")
    row("`validate`, 240 images", f"{best('validate demo/study.yaml'):.2f} s", "1.5 s")


def workers():
    manifest = pd.read_csv("demo/regions.csv")
    copies = [
        manifest.assign(image=manifest["image"].str.replace("images", f"images{n}"))
        for n in range(10)
    ]
    for n in range(10):
        shutil.copytree("demo/images", f"demo/images{n}")
    pd.concat(copies).to_csv("demo/many.csv", index=False)
    for name in ("regions", "many"):
        Path(f"{name}.yaml").write_text(f"cohort: {{manifest: demo/{name}.csv}}")
    command("run regions.yaml -o out")
    few, few_memory = command("run regions.yaml -o out --no-cache --jobs 1")
    (one, memory), (two, _) = (
        command(f"run many.yaml -o out --no-cache --jobs {n}") for n in (1, 2)
    )
    row("2,400 regions on two workers, against one", f"{two:.0f} s, {one / two:.2f}x", "1.8x")
    growth = f"{one / few:.1f}x the time; {few_memory:.2f} to {memory:.2f} GB"
    row("Ten times the regions", growth, "12x; flat memory")
    row(
        "240 regions again, from the cache",
        f"{best('run regions.yaml -o out'):.1f} s",
        "nothing recomputed",
    )


def tables():
    rng = np.random.default_rng(0)
    for rows in (400, 4000):
        site, sick = np.arange(rows) // 2 % 4, np.arange(rows) % 2
        effects = np.outer(sick, rng.normal(0, 0.3, 242)) + rng.normal(0, 0.15, (4, 242))[site]
        table = pd.DataFrame(effects + rng.normal(size=(rows, 242))).add_prefix("f")
        roles = pd.DataFrame({"site": site, "label": np.take(["benign", "cancer"], sick)})
        roles.join(table).to_csv("table.csv", index=False)
        Path("table.yaml").write_text("cohort: {table: table.csv}" + LEO)
        by_command = best("run table.yaml -o out", 2)
        by_api = seconds(lambda: glandwise.run("table.yaml", progress=False), 2)
        result = f"{by_command:.1f} s; {by_api:.1f} s in a running Python"
        row(f"Leo's study on a {rows:,} x 242 table", result, "10 s" if rows == 400 else "12x that")


def region(downsamples, level):
    write_pyramid("slide.svs", 16_000, 16_000, downsamples)
    outline = shapely.box(2_000, 2_000, 62_000, 62_000).__geo_interface__
    Path("region.json").write_text(json.dumps({"type": "Feature", "geometry": outline}))

    def decode():
        with openslide.OpenSlide("slide.svs") as slide:
            for y, x in np.ndindex(*[60_000 // downsamples[level] // 1500] * 2):
                corner = [2_000 + 1500 * downsamples[level] * n for n in (x, y)]
                slide.read_region(corner, level, (1500, 1500))

    def extract():
        glandwise.extract("slide.svs", annotation="region.json", cache=False, progress=False)

    decoding, by_api = seconds(decode, 2), seconds(extract, 2)
    by_command, memory = command("extract slide.svs --annotation region.json -o f.csv --no-cache")
    row(
        f"15 x 15 mm of a 0.25 um/px slide, from a level at {downsamples[level] / 4:g} um/px",
        f"{by_command:.1f} s, {by_command / decoding:.1f}x the {decoding:.1f} s to decode; "
        f"{by_api / decoding:.1f}x in a running Python; {memory:.2f} GB",
        "2x; 2 GB",
    )


def whole_mount():
    write_pyramid("slide.svs", 50_000, 40_000, (1, 8, 32, 128))
    taken, memory = command("extract slide.svs -o f.csv --no-cache")
    glands = pd.read_csv("f.csv")["glands"][0]
    row(f"50 x 40 mm, all tissue, {glands:,} glands", f"{taken:.0f} s; {memory:.1f} GB", "works")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["GLANDWISE_CACHE_DIR"] = str(Path("cache").absolute())
        start_up()
        workers()
        tables()
        region((1, 4, 16, 64), 1)
        region((1, 2, 4, 8, 16, 32), 3)
        if "--whole-mount" in sys.argv:
            whole_mount()

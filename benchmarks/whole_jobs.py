"""Whole jobs through the command line and the Python API, on simulated inputs and all cores.

With `--whole-mount`, it also measures a slide of 50 x 40 mm, which takes minutes and 5 GB.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import openslide
import pandas as pd
import shapely

import glandwise
from slides import write_pyramid
from tables import LEO_STUDY, write_table
from timing import command, seconds


def best(line, repeats=3):
    return min(command(line) for _ in range(repeats))[0]


def row(job, result, goal):
    print(f"| {job} | {result} | {goal} |", flush=True)


def start_up():
    fresh = {name: str(Path(name).absolute()) for name in ("NUMBA_CACHE_DIR", "MPLCONFIGDIR")}
    first = command("demo", **fresh)[0]
    row("`demo`, first run, compiling included", f"{first:.0f} s", "90 s")
    row("`--help`", f"{best('--help'):.2f} s", "0.3 s")
    row("`validate`, 240 images", f"{best('validate demo/study.yaml'):.2f} s", "1.5 s")


def workers():
    manifest = pd.read_csv("demo/regions.csv")
    copies = [
        manifest.assign(
            image=manifest["image"].str.replace("images", f"images{n}"),
            patient=manifest["patient"] + f"-{n}",
            site=manifest["site"] + f"-{n % 3}",
            mpp=manifest["mpp"] * (1 + n / 1000),  # so that no two share a cache entry
        )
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
    Path("many.yaml").write_text(
        json.dumps({"cohort": {"manifest": "demo/many.csv"}, "analyses": LEO_STUDY})
    )
    taken, memory = command("run many.yaml -o out --no-cache")
    report = Path("out/report.html").stat().st_size / 1e6
    result = f"{taken:.0f} s; {memory:.1f} GB; a report of {report:.1f} MB"
    row("Leo's study on 2,400 regions from 12 sites", result, "a report under 15 MB")


def tables():
    Path("table.yaml").write_text(json.dumps({"cohort": {"table": "t.csv"}, "analyses": LEO_STUDY}))
    for size, goal in {
        (400, 242, 4): "10 s",
        (4000, 242, 4): "12x that",
        (3000, 1500, 12): "",
    }.items():
        write_table("t.csv", *size)
        taken, memory = min(command("run table.yaml -o out") for _ in range(1 + (size[0] == 400)))
        title = "Leo's study on a {:,} x {:,} table from {} sites".format(*size)
        row(title, f"{taken:.1f} s; {memory:.1f} GB", goal)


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
        print("| Job | Result | Goal |\n|---|---|---|")
        start_up()
        workers()
        tables()
        region((1, 4, 16, 64), 1)
        region((1, 2, 4, 8, 16, 32), 3)
        if "--whole-mount" in sys.argv:
            whole_mount()

"""Whole jobs through the command line and the Python API, on simulated inputs and all cores.

With `--whole-mount`, it also measures a slide of 50 x 40 mm, which takes many minutes.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pandas as pd

from slides import write_pyramid
from tables import LEO_STUDY, write_table
from timing import command


def best(line, repeats=3):
    return min(command(line) for _ in range(repeats))[0]


def row(job, result, goal):
    print(f"| {job} | {result} | {goal} |", flush=True)


def start_up():
    fresh = {name: str(Path(name).absolute()) for name in ("NUMBA_CACHE_DIR", "MPLCONFIGDIR")}
    first = command("demo", **fresh)[0]
    row("`demo`, first run, compiling included", f"{first:.0f} s", "60 s")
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


def large(title, width_um, height_um, goal, splits=("none", "tiles")):
    write_pyramid("slide.svs", width_um, height_um, (1, 4, 16, 64))
    Path("slide.csv").write_text("image\nslide.svs\n")
    for split in splits:
        Path("slide.yaml").write_text(f"cohort: {{manifest: slide.csv, split: {split}}}")
        taken, memory = command("run slide.yaml -o out --no-cache")
        glands = pd.read_csv("out/features.csv")["glands"].sum()
        how = "as tiles" if split == "tiles" else "as one region"
        row(f"{title} {how}, {glands:,} lumens", f"{taken:.0f} s; {memory:.1f} GB", goal)


def biopsy():
    write_pyramid("slide.svs", 10_000, 1_000, (1, 4, 16, 64))
    line = "predict demo/results/classification/model.glandwise slide.svs --tiles 500 -o s.csv"
    row("A biopsy of 10 mm², to its map", f"{best(f'{line} --no-cache'):.1f} s", "3 s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["GLANDWISE_CACHE_DIR"] = str(Path("cache").absolute())
        print("| Job | Result | Goal |\n|---|---|---|")
        start_up()
        workers()
        tables()
        biopsy()
        large("15 x 15 mm", 15_000, 15_000, "25 s; 2 GB")
        if "--whole-mount" in sys.argv:
            large("50 x 40 mm", 50_000, 40_000, "6 GB")

"""Whole jobs through the command line, on simulated inputs and all cores."""

import json
import os
import shutil
from pathlib import Path

import pandas as pd

import glandwise
from glandwise.simulation import cohort
from slides import write_pyramid
from timing import time_command

COPIES = 10


def time_thrice(line):
    return min(time_command(line) for _ in range(3))


def describe_job(job, usage):
    digits = 0 if usage.seconds >= 10 else 1
    return [job, f"{usage.seconds:.{digits}f} s", f"{usage.gigabytes:.1f}"]


def describe_writing(job, folder, usage):
    seconds = json.loads(Path(folder, "run.json").read_bytes())["timings"]["writing"]
    return [job, f"{seconds:.1f} s, or {seconds / usage.seconds:.0%}", ""]


def time_demo():
    """Later commands find the code that it compiled."""
    os.environ |= {name: str(Path(name).absolute()) for name in ("NUMBA_CACHE_DIR", "MPLCONFIGDIR")}
    usage = time_command("demo")
    yield describe_job("`demo`, first run, compiling included", usage)
    yield describe_writing("Of that, writing the tables and the report", "demo/results", usage)


def time_small_jobs():
    rows = pd.read_csv("demo/regions.csv")
    image, mpp = rows.loc[0, ["image", "mpp"]]
    write_pyramid("biopsy.svs", 10_000, 1_000)
    model = "demo/results/classification/model.glandwise"
    for job, line in {
        "`--help`": "--help",
        f"`validate`, {len(rows)} images": "validate demo/study.yaml",
        "`extract`, one image of 0.5 mm²": f"extract demo/{image} --mpp {mpp} -o f.csv --no-cache",
        "A biopsy of 10 mm², from `predict` to its map": (
            f"predict {model} biopsy.svs --tiles 500 -o scores.csv --no-cache"
        ),
    }.items():
        yield describe_job(job, time_thrice(line))


def write_copies(count):
    """The specs `few.yaml`, of some of the demo's regions, and `many.yaml`, of copies of those."""
    rows = pd.read_csv("demo/regions.csv").sample(count, random_state=0)
    copies = []
    for n in range(COPIES):
        shutil.copytree("demo/images", f"demo/images{n}")
        images = rows["image"].str.replace("images", f"images{n}")
        copies.append(rows.assign(image=images, patient=rows["patient"] + f"-{n}"))
    for name, table in {"few": rows, "many": pd.concat(copies)}.items():
        table.to_csv(f"demo/{name}.csv", index=False)
        Path(f"{name}.yaml").write_text(f"cohort: {{manifest: demo/{name}.csv}}")


def time_growth(count):
    write_copies(count)
    few, many, shared = (
        time_command(f"run {name}.yaml -o out --no-cache --jobs {jobs}")
        for name, jobs in [("few", 1), ("many", 1), ("many", 2)]
    )
    yield describe_job(f"{count} regions on one worker", few)
    yield describe_job(f"{count * COPIES} regions on one worker", many)
    yield describe_job(f"{count * COPIES} regions on two workers", shared)
    yield ["Ten times the regions", f"{many.seconds / few.seconds:.1f}x the time", ""]
    yield ["Two workers against one", f"{many.seconds / shared.seconds:.2f}x as fast", ""]


def time_commands(options):
    if options.quick:
        cohort.PATIENTS, cohort.SLIDES = 5, 1
        glandwise.demo(jobs=1, progress=False)
    else:
        yield from time_demo()
    yield from time_small_jobs()
    yield from time_growth(2 if options.quick else 60)


def time_slide(width_mm, height_mm, split):
    write_pyramid("slide.svs", 1000 * width_mm, 1000 * height_mm)
    Path("slide.csv").write_text("image\nslide.svs\n")
    Path("slide.yaml").write_text(f"cohort: {{manifest: slide.csv, split: {split}}}")
    usage = time_command("run slide.yaml -o out --no-cache")
    regions = len(pd.read_csv("out/features.csv"))
    how = f"{regions:,} tiles of 500 um" if split == "tiles" else "one region"
    return f"{width_mm} x {height_mm} mm as {how}", usage


def time_large_slide(options):
    time_slide(1, 1, "tiles")  # it compiles what the large ones need
    side = 2 if options.quick else 15
    (job, whole), (tiled_job, tiled) = (time_slide(side, side, how) for how in ("none", "tiles"))
    yield describe_job(job, whole)
    yield describe_job(tiled_job, tiled)
    yield describe_writing("Of that, writing the tables, the map and the report", "out", tiled)
    yield ["Tiles against one region", f"{tiled.seconds / whole.seconds:.2f}x the time", ""]


def time_whole_mount(options):
    size = (2, 1) if options.quick else (50, 40)
    yield describe_job(*time_slide(*size, "tiles"))

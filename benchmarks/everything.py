"""Every timing of docs/evidence/performance.md, as Markdown tables.

    python benchmarks/everything.py [PART ...] --data FOLDER [--write]

That page says how to install the peers, which are no dependencies.
"""

import argparse
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import chdir, suppress
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import NamedTuple

import joblib
import psutil

from timing import Options

PAGE = Path(__file__).resolve().parents[1] / "docs" / "evidence" / "performance.md"
RACES = ["Work", "Peer", "Peer, s", "glandwise, s", "Ratio"]
STEPS = ["Step", "Python, s", "at 10x", "Growth", "Command at 10x, s", "Its peak, GB"]
JOBS = ["Job", "Result", "Peak, GB"]
LIBRARIES = (
    "numpy numba scipy scikit-learn scikit-image onnxruntime torch transformers histomicstk "
    "torchstain mahotas scikit-survival pymrmr"
)


class Part(NamedTuple):
    group: str
    columns: list[str]
    functions: str
    """Each takes the `Options`, and gives rows."""
    alone: bool = False
    """Whether it uses all cores, and is timed by the clock."""


PARTS = {  # the slowest first, so that the cores finish together
    "image_steps": Part("steps", STEPS, "every_step.time_image_steps"),
    "table_steps": Part("steps", STEPS, "every_step.time_table_steps"),
    "cohort_steps": Part("steps", STEPS, "every_step.time_cohort_steps"),
    "tissue": Part(
        "peers",
        RACES,
        "pipeline_speed.race pretrained_speed.race nuclei_speed.race usable_tissue.race",
    ),
    "statistics": Part("peers", RACES, "statistics_speed.race"),
    "models": Part("peers", RACES, "ridge_speed.race"),
    "families": Part("peers", RACES, "features.race"),
    "colours": Part("peers", RACES, "normalizers.race segmenter.race"),
    "studies": Part("peers", RACES, "study_speed.race", alone=True),
    "commands": Part("jobs", JOBS, "whole_jobs.time_commands", alone=True),
    "slide": Part("jobs", JOBS, "whole_jobs.time_large_slide", alone=True),
    "mount": Part("", JOBS, "whole_jobs.time_whole_mount", alone=True),
}
GROUPS = ["peers", "steps", "jobs"]


def print_rows(name, options):
    """Measure one part in this process, with a folder and a cache of its own."""
    import cv2

    cv2.setNumThreads(1)
    warnings.simplefilter("ignore")  # printing the peers' warnings would slow them
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["GLANDWISE_CACHE_DIR"] = str(Path(folder, "cache"))
        for module, function in (each.split(".") for each in PARTS[name].functions.split()):
            for row in getattr(import_module(module), function)(options):
                print(write_row(row), flush=True)


def write_row(cells):
    return f"| {' | '.join(cells)} |"


def run_part(name):
    """Its table, from a new process, whether that succeeded, and the seconds that it took."""
    columns, start = PARTS[name].columns, time.perf_counter()
    command = [sys.executable, __file__, *sys.argv[1:], "--rows-of", name]
    run = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8")
    rows = [line for line in run.stdout.splitlines() if line.startswith("| ")]
    table = "\n".join([write_row(columns), "|---" * len(columns) + "|", *rows])
    return table, run.returncode == 0, time.perf_counter() - start


def run_parts(names, processes):
    """Each part's name and what `run_part` gave, as it ends."""
    for alone, count in ((False, processes), (True, 1)):
        with ThreadPoolExecutor(count) as pool:
            chosen = (name for name in names if PARTS[name].alone == alone)
            futures = {pool.submit(run_part, name): name for name in chosen}
            yield from ((futures[future], *future.result()) for future in as_completed(futures))


def describe_machine():
    processor, versions = platform.processor(), []
    with suppress(OSError, TypeError):
        processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    for library in LIBRARIES.split():
        with suppress(PackageNotFoundError):
            versions.append(f"{library} {version(library)}")
    return (
        f"The figures are from {joblib.cpu_count()} cores ({processor}) with "
        f"{psutil.virtual_memory().total / 1e9:.0f} GB, under {platform.system()} and Python "
        f"{platform.python_version()}.\nThe libraries were {', '.join(versions)}."
    )


def write_into_page(name, text):
    """Replace what stands between `<!-- NAME -->` and the next `<!-- end -->`."""
    before, marker, rest = PAGE.read_text("utf-8").partition(f"<!-- {name} -->\n")
    after = rest[rest.index("<!-- end -->") :]
    PAGE.write_text(f"{before}{marker}\n{text}\n\n{after}", "utf-8")


def parse_arguments():
    def locate(text):
        return Path(text).absolute()

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add, known = parser.add_argument, [*GROUPS, *PARTS]
    add("parts", nargs="*", default=GROUPS, help=f"{', '.join(known)}. By default, all but mount.")
    add("--data", type=locate, help="the folder of public images, which `tissue` needs")
    add("--histoqc", type=locate, metavar="PYTHON", help="an interpreter that has HistoQC")
    add("--jobs", type=int, default=1, help="how many parts run side by side")
    add("--rows-of", help=argparse.SUPPRESS)  # how a part's own process is started
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--write", action="store_true", help="put the tables into the page")
    mode("--quick", action="store_true", help="only check that the parts run, on tiny inputs")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(known):
        parser.error(f"there is no part '{min(unknown)}'. Choose from: {', '.join(known)}.")
    arguments.parts = [n for n, part in PARTS.items() if {n, part.group} & set(arguments.parts)]
    if "tissue" in arguments.parts and not (arguments.data and arguments.data.is_dir()):
        parser.error("the part `tissue` needs --data, the folder of public images")
    return arguments


def main(arguments):
    failed = []
    for name, table, succeeded, seconds in run_parts(arguments.parts, arguments.jobs):
        print(f"\n## {name}, in {seconds:.0f} s\n\n{table}", flush=True)
        if not succeeded:  # the other parts' figures are still worth having
            failed.append(name)
        elif arguments.write:
            write_into_page(name, table)
            write_into_page("machine", describe_machine())
    if failed:
        sys.exit(f"These parts failed: {', '.join(failed)}")


if __name__ == "__main__":
    given = parse_arguments()
    if given.rows_of:
        print_rows(given.rows_of, Options(given.data, given.histoqc, given.quick))
    else:
        main(given)

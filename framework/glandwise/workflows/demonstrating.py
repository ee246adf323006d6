"""A whole study on a simulated cohort."""

import shutil
from functools import partial
from pathlib import Path

import pandas as pd

from glandwise.results.folder import publishing
from glandwise.results.results import Results
from glandwise.results.tables import write_csv
from glandwise.simulation.cohort import cases, write_case
from glandwise.workers import Workers
from glandwise.workflows.running import run

SPEC = Path(__file__).with_name("demo.yaml")


def demo(out: str | Path = "demo", *, jobs: int | None = None, progress: bool = True) -> Results:
    """Simulate four sites in a folder, and run `study.yaml` there into `results`."""
    folder = Path(out)
    with publishing(folder, "demo", ["study.yaml", "regions.csv"]) as staging:
        rows = Workers(jobs, progress).map(
            partial(write_case, staging), cases(), "Simulating tissue"
        )
        write_csv(pd.DataFrame(rows), staging / "regions.csv")
        shutil.copyfile(SPEC, staging / "study.yaml")
    return run(folder / "study.yaml", folder / "results", jobs=jobs, progress=progress)

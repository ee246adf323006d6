"""A whole study on a simulated cohort."""

import shutil
from pathlib import Path

from glandwise.paths import TEMPLATES
from glandwise.results.folder import publishing
from glandwise.results.results import Results
from glandwise.simulation.cohort import write_cohort
from glandwise.workers import Workers
from glandwise.workflows.running import run

SPEC = TEMPLATES / "demo.yaml"


def demo(out: str | Path = "demo", *, jobs: int | None = None, progress: bool = True) -> Results:
    """Simulate four sites in a folder, and run `study.yaml` there into `results`."""
    folder = Path(out)
    with publishing(folder, "demo", ["study.yaml", "regions.csv", "patients.csv"]) as staging:
        write_cohort(staging, Workers(jobs, progress))
        shutil.copyfile(SPEC, staging / "study.yaml")
    return run(folder / "study.yaml", folder / "results", jobs=jobs, progress=progress)

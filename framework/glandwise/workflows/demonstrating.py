"""A whole study on a simulated cohort."""

import shutil
from pathlib import Path

from glandwise.paths import TEMPLATES
from glandwise.results.folder import publishing
from glandwise.results.results import Results
from glandwise.simulation.cohort import write_cohort
from glandwise.workers import Workers
from glandwise.workflows.running import run

SPECS = {"study.yaml": "demo.yaml", "slides.yaml": "slides.yaml"}


def demo(out: str | Path = "demo", *, jobs: int | None = None, progress: bool = True) -> Results:
    """Simulate a cohort of four sites, and run a whole study on it.

    Args:
        out: The folder for the images, `study.yaml` and `results`.
        jobs: The number of processes. By default there is one for each core.
        progress: Whether to show progress bars.
    """
    folder = Path(out)
    with publishing(
        folder, "demo", [*SPECS, "regions.csv", "patients.csv", "slides.csv"]
    ) as staging:
        write_cohort(staging, Workers(jobs, progress))
        for name, template in SPECS.items():
            shutil.copyfile(TEMPLATES / template, staging / name)
    return run(folder / "study.yaml", folder / "results", jobs=jobs, progress=progress)

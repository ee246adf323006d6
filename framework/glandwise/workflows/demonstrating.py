"""A whole study on a simulated cohort."""

import shutil
from pathlib import Path
from threading import Thread

import numpy as np

from glandwise.paths import TEMPLATES
from glandwise.results.folder import publishing
from glandwise.results.results import Results
from glandwise.simulation.cohort import write_cohort
from glandwise.simulation.layout import lay_out
from glandwise.simulation.staining import Laboratory, paint_tissue
from glandwise.workers import Workers
from glandwise.workflows.extracting import extract
from glandwise.workflows.running import run

SPECS = {"study.yaml": "demo.yaml", "slides.yaml": "slides.yaml"}


def demo(out: str | Path = "demo", *, jobs: int | None = None, progress: bool = True) -> Results:
    """Simulate a cohort of four sites, and run a whole study on it.

    Args:
        out: The folder for the images, `study.yaml` and `results`.
        jobs: The number of processes. By default there is one for each core.
        progress: Whether to show progress bars.
    """
    folder, workers = Path(out), Workers(jobs, progress)
    compiling = Thread(target=_compile_kernels if workers.count > 1 else None, daemon=True)
    compiling.start()
    with publishing(
        folder, "demo", [*SPECS, "regions.csv", "patients.csv", "slides.csv"]
    ) as staging:
        write_cohort(staging, workers)
        for name, template in SPECS.items():
            shutil.copyfile(TEMPLATES / template, staging / name)
    compiling.join()
    return run(folder / "study.yaml", folder / "results", jobs=jobs, progress=progress)


def _compile_kernels() -> None:
    """Measure a scrap while the workers simulate. Each would otherwise compile all kernels anew."""
    rng, side, mpp = np.random.default_rng(0), 256, 1.5
    rgb = paint_tissue(lay_out(2, side * mpp, rng), side, mpp, Laboratory(), rng)
    extract(rgb, mpp=mpp, jobs=1, cache=False, progress=False)

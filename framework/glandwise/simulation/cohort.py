"""The demo's simulated cohort: four sites, and three regions from each patient."""

from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from glandwise.simulation.layout import lay_out
from glandwise.simulation.nuclei import lay_out_nuclei
from glandwise.simulation.patients import clinical_record
from glandwise.simulation.slides import write_slides
from glandwise.simulation.staining import Laboratory, paint_tissue
from glandwise.tissue.grid import Grid
from glandwise.tissue.objects import Glands
from glandwise.workers import Workers

SIDE, MPP = 480, 1.5
PATIENTS, SLIDES = 20, 6  # of each site
SITES = {
    "north": Laboratory(),
    "east": Laboratory((0.80, 0.85, 0.22), (0.16, 0.95, 0.18), glass=240, blur_um=1.2),
    "south": Laboratory((0.48, 0.58, 0.28), (0.05, 0.60, 0.32), glass=252, blur_um=2.4),
    "west": Laboratory((0.55, 0.80, 0.45), (0.12, 0.92, 0.58), glass=234, blur_um=1.9, noise=4),
}
KINDS = {"benign": ("benign", ""), "grade3": ("cancer", "3"), "grade4": ("cancer", "4")}
SEVERITY_SD = 0.5  # the kinds lie 1 apart, so they overlap


@dataclass(frozen=True)
class Case:
    site: str
    patient: int
    kind: str

    def draw(self) -> tuple[float, np.random.Generator]:
        """Its severity, and the generator for all else about it."""
        grade = list(KINDS).index(self.kind)
        rng = np.random.default_rng([list(SITES).index(self.site), self.patient, grade])
        return rng.normal(grade, SEVERITY_SD), rng


def write_cohort(folder: Path, workers: Workers, patients: int | None = None) -> None:
    """`regions.csv`, `slides.csv`, their images and `patients.csv`, for so many patients a site."""
    people = list(product(SITES, range(1, (patients or PATIENTS) + 1)))
    cases = [Case(*person, kind) for person in people for kind in KINDS]
    regions = workers.map(partial(_write_case, folder), cases, "Simulating tissue")
    records = pd.DataFrame([_patient(*person) for person in people])
    for name, table in {"regions": pd.DataFrame(regions), "patients": records}.items():
        table.to_csv(folder / f"{name}.csv", index=False, lineterminator="\n")
    donors = ((f"{site}-{n:02}", site, SITES[site].glass) for site, n in people if n <= SLIDES)
    write_slides(folder, donors, MPP)


def _patient(site: str, number: int) -> dict[str, object]:
    """Those whose cancer looks worse than its grade recur sooner."""
    excess = sum(Case(site, number, kind).draw()[0] for kind in ("grade3", "grade4")) - (1 + 2)
    rng = np.random.default_rng([list(SITES).index(site), number, len(KINDS)])
    record = clinical_record(excess / (SEVERITY_SD * 2**0.5), rng)
    return {
        "patient": f"{site}-{number:02}",
        "cohort": "B" if number % 5 in (2, 4) else "A",
        **record,
    }


def _write_case(folder: Path, case: Case) -> dict[str, str]:
    """Write a region's picture, its true glands and its true nuclei, and give its manifest row."""
    severity, rng = case.draw()
    glands = lay_out(severity, SIDE * MPP, rng)
    nuclei = lay_out_nuclei(glands, severity, SIDE * MPP, rng)
    patient = f"{case.site}-{case.patient:02}"
    stem = f"images/{patient}-{case.kind}"
    image, truth, nuclei_truth = f"{stem}.jpg", f"{stem}_truth.png", f"{stem}_nuclei.png"
    (folder / "images").mkdir(exist_ok=True)
    rgb = paint_tissue(glands, SIDE, MPP, SITES[case.site], rng, nuclei)
    Image.fromarray(rgb).save(folder / image, quality=92)
    walls = Glands.from_outlines(gland.wall for gland in glands)
    for name, objects in {truth: walls, nuclei_truth: nuclei.outlines}.items():
        labels = objects.labels(Grid(MPP, 0, 0, SIDE, SIDE))
        Image.fromarray(labels).save(folder / name, compress_level=3)
    label, grade_name = KINDS[case.kind]
    return {
        "image": image,
        "patient": patient,
        "site": case.site,
        "label": label,
        "grade": grade_name,
        "mpp": str(MPP),
        "truth": truth,
        "nuclei_truth": nuclei_truth,
    }

"""The demo's simulated cohort: four sites, and three regions from each patient."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from glandwise.simulation.layout import lay_out
from glandwise.simulation.staining import Laboratory, paint_tissue
from glandwise.tissue.glands import Glands
from glandwise.tissue.grid import Grid

SIDE, MPP, PATIENTS = 480, 1.5, 20
SITES = {
    "north": Laboratory(),
    "east": Laboratory((0.80, 0.85, 0.22), (0.16, 0.95, 0.18), glass=240, blur_um=1.2),
    "south": Laboratory((0.48, 0.58, 0.28), (0.05, 0.60, 0.32), glass=252, blur_um=3.0),
    "west": Laboratory((0.55, 0.80, 0.45), (0.12, 0.92, 0.58), glass=234, blur_um=1.9, noise=4),
}
KINDS = {"benign": ("benign", ""), "grade3": ("cancer", "3"), "grade4": ("cancer", "4")}
SEVERITY_SD = 0.5  # the kinds lie 1 apart, so they overlap


@dataclass(frozen=True)
class Case:
    site: str
    patient: int
    kind: str


def cases() -> list[Case]:
    return [Case(site, n, kind) for site in SITES for n in range(1, PATIENTS + 1) for kind in KINDS]


def write_case(folder: Path, case: Case) -> dict[str, str]:
    """Write a region's picture and its true glands, and give its manifest row."""
    grade = list(KINDS).index(case.kind)
    rng = np.random.default_rng([list(SITES).index(case.site), case.patient, grade])
    glands = lay_out(rng.normal(grade, SEVERITY_SD), SIDE * MPP, rng)
    patient = f"{case.site}-{case.patient:02}"
    image, truth = f"images/{patient}-{case.kind}.jpg", f"images/{patient}-{case.kind}_truth.png"
    (folder / "images").mkdir(exist_ok=True)
    Image.fromarray(paint_tissue(glands, SIDE, MPP, SITES[case.site], rng)).save(
        folder / image, quality=92
    )
    walls = Glands.from_outlines(gland.wall for gland in glands)
    Image.fromarray(walls.labels(Grid(MPP, 0, 0, SIDE, SIDE))).save(folder / truth)
    label, grade_name = KINDS[case.kind]
    return {
        "image": image,
        "patient": patient,
        "site": case.site,
        "label": label,
        "grade": grade_name,
        "mpp": str(MPP),
        "truth": truth,
    }

"""The simulated data that checks run on."""

import atexit
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import shapely

from glandwise.arrays import Bools, Bytes, Floats, Ints, Texts, read_only
from glandwise.cohort.cohort import Cohort
from glandwise.cohort.text import key
from glandwise.evaluation.study import Study
from glandwise.extraction.cache import Cache
from glandwise.extraction.extractor import extract_cohort
from glandwise.extraction.recipe import Step
from glandwise.extraction.steps import with_parents
from glandwise.plugin.base import Plugin
from glandwise.plugin.imaging import EPITHELIUM, GLANDS, LUMENS, NUCLEI, OUTLINES
from glandwise.plugin.reference import Reference
from glandwise.plugin.registry import Entry, Registry
from glandwise.simulation.cohort import MPP, write_cohort
from glandwise.simulation.layout import Gland, lay_out
from glandwise.simulation.nuclei import SimulatedNuclei, lay_out_nuclei
from glandwise.simulation.staining import Laboratory, paint_tissue
from glandwise.testing.verdicts import require
from glandwise.tissue.objects import Glands, Objects
from glandwise.tissue.outlines import areal
from glandwise.tissue.tissue import Tissue
from glandwise.workers import Workers
from glandwise.workflows.planning import Plan, plan_study

SIDE_UM, MARGIN_UM = 720, 48  # multiples of every usual pixel size
PATIENTS = 6
SEED = 7
SIGNAL, SHIFTED = 3, 5
"""The columns of a `TrainingTable` that differ by class, and by site."""


@dataclass(frozen=True)
class TrainingTable:
    matrix: Floats
    labels: Bools
    patients: Ints
    sites: Texts

    @classmethod
    def simulated(cls, gaps: bool = False) -> TrainingTable:
        rng, rows = np.random.default_rng(SEED), np.arange(120)
        matrix, labels = rng.normal(size=(len(rows), 8)), rows % 2 == 1
        matrix[:, SIGNAL] += 3 * labels
        matrix[:, SHIFTED] += 3 * (rows // 40)
        if gaps:
            matrix[rng.random(matrix.shape) < 0.1] = np.nan
        return cls(matrix, labels, rows // 2, np.array(["a", "b", "c"])[rows // 40])


@dataclass(frozen=True)
class Bench:
    registry: Registry = field(default_factory=Registry)
    row: Mapping[str, str] = field(default_factory=dict)
    """Values for columns that the simulated cohort does not have."""
    annotation: Path | None = None
    """A file for an annotation reader."""

    @classmethod
    def of(cls, registry: Registry, row: Mapping[str, str], annotation: str | Path | None) -> Bench:
        return cls(registry, dict(row), Path(annotation).absolute() if annotation else None)

    def step[Kind: Plugin](self, plugin: Kind) -> Step[Kind]:
        return Step(
            Reference(plugin, plugin.name, {}, Path()), plugin, Entry(type(plugin), "under test")
        )

    def row_for(self, plugin: Plugin) -> dict[str, str]:
        """The first simulated region's values in the columns that the plugin declares."""
        if not plugin.columns():
            return {}
        cohort = self.cohort()
        for name in plugin.columns():
            require(cohort.has(name), f"Give the checks a value: --row {name}=VALUE, or `row=`.")
        row = {name: cohort.rows[cohort.column(name)].iloc[0] for name in plugin.columns()}
        files = {name: cohort.folder / cell for name, cell in row.items() if "truth" in name}
        return {key(name): str(files.get(name, cell)) for name, cell in row.items()}

    def given(
        self, plugin: Plugin, region: Tissue, layers: Callable[[str], Objects] | None = None
    ) -> Tissue:
        """A region as the core hands it to a plugin."""
        return region.for_plugin(self.step(plugin).row(self.row_for(plugin)), layers)

    def cohort(self) -> Cohort:
        return _plan(tuple(self.row.items())).cohort

    def study(self) -> Study:
        return replace(_study(tuple(self.row.items())), registry=self.registry).copy()


@cache
def _laid_out() -> tuple[list[Gland], SimulatedNuclei]:
    rng = np.random.default_rng(SEED)
    laid_out = lay_out(0.7, SIDE_UM, rng)
    return laid_out, lay_out_nuclei(laid_out, 0.7, SIDE_UM, rng)


@cache
def scene() -> tuple[Bytes, Glands]:
    """A picture at `MPP`, and the glands that lie well inside it."""
    (laid_out, nuclei), rng = _laid_out(), np.random.default_rng(SEED)
    rgb = paint_tissue(laid_out, round(SIDE_UM / MPP), MPP, Laboratory(), rng, nuclei)
    return read_only(rgb), Glands.from_outlines(g.lumen for g in laid_out).within(outline())


def outline() -> shapely.Geometry:
    return shapely.box(MARGIN_UM, MARGIN_UM, SIDE_UM - MARGIN_UM, SIDE_UM - 3 * MARGIN_UM)


def tissue(rgb: Bytes | None = None, within: shapely.Geometry | None = None) -> Tissue:
    picture = scene()[0].copy() if rgb is None else rgb
    return Tissue.from_array(picture, MPP, outline() if within is None else within, SEED)


def glands() -> Glands:
    shared = scene()[1]
    return Glands(shared.points.copy(), shared.offsets, shared.cut)


def layers() -> dict[str, Objects]:
    """The true objects of every layer in `tissue`."""
    return {name: objects.moved(np.array) for name, objects in _true_layers().items()}


@cache
def _true_layers() -> dict[str, Objects]:
    laid_out, nuclei = _laid_out()
    whole = Objects.from_outlines(gland.wall for gland in laid_out).within(outline())
    walls = shapely.difference(areal(whole.polygons), shapely.union_all(areal(glands().polygons)))
    others = {
        LUMENS: glands(),
        EPITHELIUM: Objects.from_polygons(walls, holes=True),
        NUCLEI: nuclei.outlines.within(outline()),
    }
    found = {name: with_parents(objects, whole, tissue()) for name, objects in others.items()}
    return found | {GLANDS: whole, OUTLINES: found[LUMENS]}


def glass() -> Tissue:
    noise = np.random.default_rng(SEED).normal(245, 2, scene()[0].shape)
    return tissue(noise.clip(0, 255).astype(np.uint8))


def speck() -> Tissue:
    return tissue(within=shapely.box(96, 96, 104, 104))


@cache
def _folder() -> TemporaryDirectory[str]:
    folder = TemporaryDirectory(prefix="glandwise-")
    atexit.register(folder.cleanup)
    write_cohort(Path(folder.name), Workers(1, progress=False), PATIENTS)
    return folder


@cache
def _plan(row: tuple[tuple[str, str], ...]) -> Plan:
    folder = Path(_folder().name)
    manifest = pd.read_csv(folder / "regions.csv", dtype=str).assign(**dict(row))
    manifest.to_csv(folder / "checked.csv", index=False)
    files = {"manifest": folder / "checked.csv", "clinical": folder / "patients.csv"}
    return plan_study({"cohort": files, "seed": SEED})


@cache
def _study(row: tuple[tuple[str, str], ...]) -> Study:
    plan, workers = _plan(row), Workers(1, progress=False)
    assert plan.recipe is not None
    found = extract_cohort(plan.cohort, plan.recipe, Cache(None), workers)
    return Study(found.cohort, plan.registry, SEED, workers, found.revisitor)

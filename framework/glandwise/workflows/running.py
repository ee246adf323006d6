"""Run a spec."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd

from glandwise.cohort.cohort import Cohort
from glandwise.cohort.targets import select_rows
from glandwise.errors import InputError, blame
from glandwise.evaluation.study import Study, result_of
from glandwise.extraction.cache import Cache
from glandwise.extraction.extractor import Extraction, extract_cohort
from glandwise.extraction.harvest import Order
from glandwise.extraction.overlays import Overlays
from glandwise.plugin.analysis import Result
from glandwise.plugin.tasks import RegionTask
from glandwise.results.folder import publishing
from glandwise.results.gallery import gather_overlays, sample_regions
from glandwise.results.maps import Shading, held_out_shading, write_maps
from glandwise.results.methods import methods_paragraph
from glandwise.results.quality import difference_warnings, flag_notes, flag_warnings
from glandwise.results.record import run_record
from glandwise.results.report import write_report
from glandwise.results.results import Results
from glandwise.results.tables import excluded_table, feature_table, write_csv
from glandwise.scheduling.cluster import connect
from glandwise.spec.loading import SpecSource
from glandwise.workers import Workers
from glandwise.workflows.planning import Plan, plan_study

ALWAYS_WRITTEN = ("features.csv", "excluded.csv", "run.json", "report.html", "methods.txt")


def run(
    spec: SpecSource,
    out: str | Path | None = None,
    *,
    jobs: int | None = None,
    cache_dir: str | Path | None = None,
    cache: bool = True,
    sample: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Results:
    """Measure a spec's cohort and run its analyses. With `out`, also write the results folder.

    `sample` tries the spec on that many regions, spread over sites and labels. `scheduler` is the
    address of a Dask scheduler, whose workers see the images and the cache under the same paths.
    """
    if sample is not None and sample < 1:
        raise InputError(f"sample must be 1 or more, not {sample}")
    job = _Run(spec, Workers(jobs, progress, scheduler), Cache.at(cache_dir, cache), sample)
    if scheduler:
        connect(scheduler).close()  # a wrong address shows before the slides are hashed
    with job.cache.or_temporary(bool(job.plan.cohort.split)) as job.cache:
        if out is None:
            return job.compute(None)
        if sample is not None:
            _refuse_to_replace_a_study(Path(out))
        with publishing(Path(out), "run", ALWAYS_WRITTEN, job.plan.inputs) as staging:
            results = job.compute(staging)
            job.write(results, staging)
    results.folder = Path(out)
    return results


def _refuse_to_replace_a_study(folder: Path) -> None:
    with suppress(OSError, ValueError):
        if json.loads((folder / "run.json").read_bytes()).get("sample") is None:
            raise InputError(
                f"{folder} holds the results of a whole run, and a trial on a sample would "
                "replace them. Choose another folder."
            )


class _Run:
    extraction: Extraction

    def __init__(
        self, spec: SpecSource, workers: Workers, cache: Cache, sample: int | None
    ) -> None:
        self.workers, self.cache, self.sample = workers, cache, sample
        self.seconds: dict[str, float] = {}
        self.shown: list[str] = []
        self.analyses: dict[str, Result] = {}
        with self._timed("checking"):
            self.plan: Plan = plan_study(spec)

    def compute(self, folder: Path | None) -> Results:
        with self._timed("extraction"):
            self.extraction = self._extract(self._sampled(), folder)
        self._join_copies()
        self._analyse()
        cohort, named = self.extraction.cohort, self.analyses.items()
        tables = self._cohort_tables()
        tables |= {
            f"{name}/{stem}": t for name, result in named for stem, t in result.tables.items()
        }

        def said(what: str) -> list[str]:
            return [f"{name}: {text}" for name, result in named for text in getattr(result, what)]

        notes, failures = cohort.notes + said("notes"), cohort.failures
        warnings = self._warnings() + said("warnings")
        if self.plan.recipe:
            notes += flag_notes(cohort)
            warnings += flag_warnings(cohort) + difference_warnings(cohort)
        # In a trial, what an analysis cannot do is most likely for lack of rows.
        (notes if self.sample else failures).extend(said("failures"))
        return Results(tables, said("findings"), [*dict.fromkeys(notes)], failures, None, warnings)

    def _warnings(self) -> list[str]:
        trial = "This trial only shows that the spec runs: draw no conclusion from its numbers."
        return [trial] * bool(self.sample and self.analyses) + [
            f"The segmenter {variant.segmenter} found no glands in {empty.sum()} of {len(empty)} "
            "regions. See the pictures of the tissue."
            for variant, values in self.extraction.cohort.values.items()
            if (empty := values["glands"] == 0).mean() > 0.5
        ]

    def write(self, results: Results, folder: Path) -> None:
        spec = self.plan.spec
        with self._timed("writing"):
            for name, table in results.items():
                write_csv(table, folder / f"{name}.csv")
            for alias, result in self.analyses.items():
                for name, content in result.files.items():
                    (folder / alias).mkdir(exist_ok=True)
                    (folder / alias / name).write_bytes(content)
            methods = methods_paragraph(
                spec, self.plan.registry, self.extraction.cohort, bool(self.sample)
            )
            overlays = (
                gather_overlays(self.extraction, self.shown, self.workers) if self.shown else []
            )
            sections = self.analyses | self._maps(folder)
            write_report(folder, spec, methods, results, sections, self.extraction.cohort, overlays)
        known, tables = self.extraction.digests, [*self.plan.cohort.files, *spec.plugins]
        files = set(tables if self.sample else self.plan.inputs)  # a trial hashes no other slide
        record = run_record(
            spec,
            self.plan.registry,
            {file: self.cache.file_digest(file) for file in files - set(known)} | known,
            self.seconds,
            sample=self.sample,
            regions=len(self.extraction.cohort.rows),
            regions_from_cache=self.extraction.reused,
            notes=results.notes,
        )
        (folder / "run.json").write_text(json.dumps(record, indent=2) + "\n")

    def _maps(self, folder: Path) -> dict[str, Result]:
        cohort, wanted = self.extraction.cohort, self.plan.spec.output.maps
        if not cohort.split:
            return {}
        scores = {n: s for n, result in self.analyses.items() if (s := held_out_shading(result))}
        shadings = {}
        for name in wanted or scores or ["glands"]:
            if name in scores:
                shadings[name] = scores[name]
            elif name not in self.analyses and (values := cohort.any_numbers(name)) is not None:
                shadings[name] = Shading.of(name, values)
        sheets = self.extraction.sheets
        exhibits = write_maps(folder / "maps", cohort, sheets, shadings) if shadings else []
        return {"maps": Result(exhibits=exhibits)}

    def _sampled(self) -> Cohort:
        cohort = self.plan.cohort
        if self.sample is None or self.sample >= len(cohort.rows):
            return cohort
        others = set(cohort.rows.index) - set(cohort.spread(self.sample, self.plan.spec.seed))
        cohort = cohort.without(dict.fromkeys(others, "not in the sample"), failed=False)
        what = "slides" if cohort.split and not cohort.regions[0].whole else "regions"
        cohort.notes.insert(
            0, f"This is a trial on {self.sample} of {self.sample + len(others)} {what}."
        )
        return cohort

    def _extract(self, cohort: Cohort, folder: Path | None) -> Extraction:
        recipe, output = self.plan.recipe, self.plan.spec.output
        if recipe is None:
            return Extraction(cohort)
        self.shown = sample_regions(cohort, output.overlays if folder else 0, recipe.seed)
        wishes: list[tuple[RegionTask, list[str]]] = [(Overlays(), self.shown)]
        for step in self.plan.analyses:
            with blame(str(step.reference)):
                wishes += step.plugin.region_tasks(cohort, recipe.seed)
        order = Order(canvas=bool(self.shown and self.cache.folder), objects=output.objects)
        geojson = folder / "glands" if folder and (output.outlines or output.objects) else None
        found = extract_cohort(cohort, recipe, self.cache, self.workers, order, wishes, geojson)
        if cohort.split and self.shown:  # its regions are known only now
            self.shown = sample_regions(found.cohort, output.overlays, recipe.seed)
        return found

    def _join_copies(self) -> None:
        """Otherwise one picture could be on both sides of a split."""
        extraction = self.extraction
        for note in extraction.notes_on_copies():
            extraction.cohort.notes.append(f"{note} Each such pair counts as one patient.")
            extraction.cohort = extraction.cohort.with_one_patient_for(extraction.copies)

    def _analyse(self) -> None:
        plan, extraction = self.plan, self.extraction
        study = Study(
            extraction.cohort, plan.registry, plan.spec.seed, self.workers, extraction.revisitor
        )
        for step in plan.analyses:
            if not (self.sample or select_rows(extraction.cohort, step.plugin).any()):
                raise InputError(
                    f"{step.alias}: no measured region meets all conditions of `where`"
                )
            with self._timed(f"analysis {step.alias}"):
                study.finished[step.alias] = step.plugin, result_of(step, study)
        listed = sorted(
            plan.spec.analyses, key=lambda each: not study.finished[each.alias][0].leads
        )
        self.analyses = {each.alias: study.result(each.alias) for each in listed}

    def _cohort_tables(self) -> dict[str, pd.DataFrame]:
        cohort = self.extraction.cohort
        tables = {
            "features": feature_table(cohort),
            "excluded": excluded_table(cohort),
            "feature_descriptions": cohort.features.reset_index(names="feature"),
        }
        if self.plan.recipe:
            tables["images"] = cohort.images
        return tables | self.extraction.tables

    @contextmanager
    def _timed(self, step: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[step] = time.perf_counter() - start

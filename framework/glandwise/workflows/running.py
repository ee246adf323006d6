"""Run a spec."""

import json
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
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
from glandwise.plugin.analysis import Exhibit, Result
from glandwise.plugin.tasks import RegionTask
from glandwise.results.cohort_exhibits import describe_cohort, describe_features
from glandwise.results.folder import publishing
from glandwise.results.gallery import sample_regions, show_tissue
from glandwise.results.maps import Shading, held_out_shading, write_maps
from glandwise.results.methods import write_methods
from glandwise.results.opening import Opening, compose_opening, rank_analysis
from glandwise.results.quality import flag_notes
from glandwise.results.record import run_record
from glandwise.results.report import exhibit_kind, write_report
from glandwise.results.results import Results
from glandwise.results.stored import describe_results
from glandwise.results.tables import excluded_table, feature_table, write_csv
from glandwise.results.terms import gather_terms
from glandwise.scheduling.cluster import connect
from glandwise.spec.loading import SpecSource
from glandwise.workers import Workers
from glandwise.workflows.in_memory import frames_as_files, without_frame_folders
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
    """Measure a spec's cohort and run its analyses.

    Args:
        spec: The path of a YAML file, or the same keys as a dict. In a dict, a DataFrame may stand
            for any table, and `plugins` may list classes.
        out: The folder for the tables, figures, report and models. Without it, nothing is written.
        jobs: The number of processes. By default there is one for each core.
        cache_dir: The cache's folder, if it is not the usual one.
        cache: Whether to use the cache.
        sample: Try the spec on this many regions, spread over sites and labels.
        scheduler: The address of a Dask scheduler, whose workers see the images and the cache under
            the same paths.
        progress: Whether to show progress bars.
    """
    if sample is not None and sample < 1:
        raise InputError(f"sample must be 1 or more, not {sample}")
    workers = Workers(jobs, progress, scheduler)
    with ExitStack() as stack:
        source = stack.enter_context(frames_as_files(spec))
        job = _Run(source, workers, Cache.at(cache_dir, cache), sample)
        if scheduler:
            connect(scheduler).close()  # a wrong address shows before the slides are hashed
        job.cache = stack.enter_context(job.cache.or_temporary(bool(job.plan.cohort.split)))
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
    study: Study
    opening: Opening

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
        self._analyse(shows_tissue=bool(self.shown))
        cohort, named = self.extraction.cohort, self.analyses.items()
        tables = self._cohort_tables()
        tables |= {
            f"{name}/{stem}": t for name, result in named for stem, t in result.tables.items()
        }

        def said(what: str) -> list[str]:
            return [f"{name}: {text}" for name, result in named for text in getattr(result, what)]

        notes, failures = cohort.notes + said("notes"), cohort.failures
        if self.plan.recipe:
            notes += flag_notes(cohort)
        # In a trial, what an analysis cannot do is most likely for lack of rows.
        (notes if self.sample else failures).extend(said("failures"))
        finished = {alias: self.study.finished[alias] for alias in self.analyses}
        self.opening = opening = compose_opening(cohort, finished, bool(self.sample))
        return Results(
            tables,
            said("findings"),
            [*dict.fromkeys(notes)],
            failures,
            warnings=[threat.text for threat in opening.threats],
            answers=[answer.text for answer in opening.answers],
            terms=gather_terms(self.analyses.values()),
            figures={
                f"{name}/{each.title}": each.content
                for name, result in named
                for each in sorted(result.exhibits, key=lambda each: not each.shows_answer)
                if exhibit_kind(each) == "figure"
            },
        )

    def write(self, results: Results, folder: Path) -> None:
        spec = self.plan.spec
        with self._timed("writing"):
            for name, table in results.items():
                write_csv(table, folder / f"{name}.csv")
            for alias, result in self.analyses.items():
                for name, content in result.files.items():
                    (folder / alias).mkdir(exist_ok=True)
                    (folder / alias / name).write_bytes(content)
            self._write_report(results, folder)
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
            **describe_results(results),
        )
        (folder / "run.json").write_text(without_frame_folders(json.dumps(record, indent=2)) + "\n")

    def _write_report(self, results: Results, folder: Path) -> None:
        plan, cohort = self.plan, self.extraction.cohort
        methods = write_methods(plan.spec, plan.registry, cohort, bool(self.sample))
        exhibits = {
            "maps": self._draw_maps(folder),
            "the tissue": list(show_tissue(self.study, self.shown)) if self.shown else [],
            "the cohort": describe_cohort(results, cohort, self.analyses.values()),
            "all features": describe_features(cohort),
        }
        # The trailing space keeps these apart from any analysis of the same name.
        sections = self.analyses | {f"{n} ": Result(exhibits=own) for n, own in exhibits.items()}
        write_report(
            folder,
            plan.spec,
            cohort,
            self.opening,
            sections,
            methods,
            results.notes + results.failures[len(cohort.failures) :],
        )

    def _draw_maps(self, folder: Path) -> list[Exhibit]:
        cohort, wanted = self.extraction.cohort, self.plan.spec.output.maps
        if not cohort.split:
            return []
        scores = {n: s for n, result in self.analyses.items() if (s := held_out_shading(result))}
        shadings = {}
        for name in wanted or scores or ["glands"]:
            if name in scores:
                shadings[name] = scores[name]
            elif name not in self.analyses and (values := cohort.any_numbers(name)) is not None:
                title = f"number of {cohort.counted}" if name == "glands" else name
                shadings[name] = Shading.of(title, values)
        backgrounds = self.extraction.backgrounds
        return write_maps(folder / "maps", cohort, backgrounds, shadings) if shadings else []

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
        cohort.features["meaning"] = recipe.meanings() if recipe else ""
        if recipe is None:
            return Extraction(cohort)
        cohort.outlined = recipe.outlined()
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

    def _analyse(self, shows_tissue: bool) -> None:
        plan, extraction = self.plan, self.extraction
        self.study = study = Study(
            extraction.cohort,
            plan.registry,
            plan.spec.seed,
            self.workers,
            extraction.revisitor,
            shows_tissue=shows_tissue,
        )
        for step in plan.analyses:
            if not (self.sample or select_rows(extraction.cohort, step.plugin).any()):
                raise InputError(
                    f"{step.alias}: no measured region meets all conditions of `where`"
                )
            with self._timed(f"analysis {step.alias}"):
                study.finished[step.alias] = step.plugin, result_of(step, study)
        listed = sorted(
            plan.spec.analyses, key=lambda each: rank_analysis(*study.finished[each.alias])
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

"""Measures a whole cohort."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from glandwise.cohort.cohort import SIZES, VARIANT, Cohort, Variant
from glandwise.errors import RegionError, listing
from glandwise.extraction.cache import Cache
from glandwise.extraction.exports import outline_files
from glandwise.extraction.job import Job, Measured
from glandwise.extraction.overlays import Overlay, gathered, sampled
from glandwise.extraction.recipe import Recipe
from glandwise.extraction.specimen import Source
from glandwise.workers import Workers


@dataclass
class Extraction:
    cohort: Cohort
    """Without the regions that failed, in any variant: all variants hold the same regions."""
    variants: list[Variant]
    colours: pd.DataFrame = field(default_factory=pd.DataFrame)
    overlays: list[Overlay] = field(default_factory=list)
    digests: dict[Path, str] = field(default_factory=dict)
    sources: dict[str, Source] = field(default_factory=dict)
    reused: int = 0
    """Regions that came wholly from the cache."""


def plugin_rows(cohort: Cohort, recipe: Recipe) -> dict[str, dict[str, str]]:
    """Each region's values in the columns that plugins declare, under the plugins' names."""
    names = {name for step in recipe.steps for name in step.plugin.columns()}
    columns = {name: cohort.rows[cohort.column(name)] for name in names}
    return {
        region: {name: cells[region] for name, cells in columns.items()}
        for region in cohort.rows.index
    }


def without_missing_files(cohort: Cohort, recipe: Recipe) -> Cohort:
    """Exclude the regions that lack a file which a plugin declares."""
    rows, reasons = plugin_rows(cohort, recipe), {}
    for region, step in product(cohort.regions, recipe.steps):
        try:
            for file in step.files(rows[region.id], cohort.folder):
                if not file.exists():
                    raise RegionError(f"there is no file {file}")
        except RegionError as error:
            reasons[region.id] = f"{region.image}, {step.reference}: {error}"
    return cohort.without(reasons)


def files_read(cohort: Cohort, recipe: Recipe) -> list[Path]:
    """The images, and the files that plugins declare."""
    rows, folder = plugin_rows(cohort, recipe), cohort.folder
    declared = (
        f for r in cohort.regions for s in recipe.steps for f in s.files(rows[r.id], folder)
    )
    return list(dict.fromkeys([*(file for r in cohort.regions for file in r.files), *declared]))


def sources_of(
    cohort: Cohort, recipe: Recipe, cache: Cache
) -> tuple[list[Source], dict[Path, str]]:
    """What opens each region, and the digest of every file that is read."""
    rows, folder = plugin_rows(cohort, recipe), cohort.folder
    files = files_read(cohort, recipe)
    with ThreadPoolExecutor(4) as threads:
        digests = dict(zip(files, threads.map(cache.file_digest, files), strict=True))
    keys = partial(recipe.keys, folder=folder, content=digests.__getitem__)
    sources = [
        Source(recipe, region, rows[region.id], folder, keys(region, rows[region.id]), cache)
        for region in cohort.regions
    ]
    return sources, digests


def extract_cohort(
    cohort: Cohort,
    recipe: Recipe,
    cache: Cache,
    workers: Workers,
    overlays: int = 0,
    outlines: Path | None = None,
) -> Extraction:
    """`overlays` is a number for each site and label."""
    sources, digests = sources_of(cohort, recipe, cache)
    shown = set(sampled(cohort, overlays, recipe.seed))
    files = outline_files([r.id for r in cohort.regions], list(recipe.variants()), outlines)
    jobs = [Job(s, s.region.id in shown, files[s.region.id]) for s in sources]
    cached = {job.region: job.run() for job in jobs if job.is_cached}
    pending = [job for job in jobs if job.region not in cached]
    work = partial(Job.run, threads=workers.threads_each(len(pending)))
    memory = [job.source.region.memory for job in pending]
    fresh = workers.map(work, pending, "Measuring regions", memory)
    answers = cached | {job.region: answer for job, answer in zip(pending, fresh, strict=True)}
    cohort = cohort.without({id: str(a) for id, a in answers.items() if isinstance(a, RegionError)})
    cohort.notes += _copies(sources, cohort)
    measured = {id: a for id, a in sorted(answers.items()) if isinstance(a, Measured)}
    found = _assembled(cohort, recipe, measured)
    found.digests, found.reused = digests, len(cached)
    found.sources = {source.region.id: source for source in sources}
    if overlays:
        pictures = {id: region.overlays for id, region in measured.items() if region.overlays}
        found.overlays = gathered(cohort, found.variants[0], found.sources, pictures, workers)
    return found


def _assembled(cohort: Cohort, recipe: Recipe, measured: dict[str, Measured]) -> Extraction:
    cohort.refuse_if_empty()
    columns, index = [*SIZES, *cohort.features.index], pd.Index(list(measured), dtype=str)
    variants = [
        Variant(
            dict(zip(VARIANT, name, strict=True)),
            pd.DataFrame(
                np.array([region.values[name] for region in measured.values()]), index, columns
            ),
        )
        for name in recipe.variants()
    ]
    colours = pd.DataFrame(
        [(n, id, *rgb) for id, region in measured.items() for n, rgb in region.colours.items()],
        columns=["normalizer", "region", "red", "green", "blue"],
    )
    return Extraction(cohort, variants, colours)


def _copies(sources: list[Source], cohort: Cohort) -> list[str]:
    """One picture under two patients would be on both sides of a split."""
    alike = defaultdict(list)
    for source in sources:
        if source.region.id in cohort.rows.index:
            alike[source.keys[()]].append(source.region.id)
    copies = [
        " = ".join(ids)
        for ids in alike.values()
        if len(ids) > 1 and cohort.rows["patient"][ids].nunique() > 1
    ]
    return [f"Identical images stand under different patients: {listing(copies)}."] * bool(copies)

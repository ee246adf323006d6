"""Measures a whole cohort."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from glandwise.cohort.cohort import SIZES, VARIANT, Cohort, Region, Variant
from glandwise.errors import RegionError, listing
from glandwise.extraction.cache import Cache, digest
from glandwise.extraction.job import Job, Measured
from glandwise.extraction.overlays import Overlay, drawn, outliers, overlay_keys, sampled
from glandwise.extraction.recipe import Recipe, VariantName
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


def sources_of(
    cohort: Cohort, recipe: Recipe, cache: Cache
) -> tuple[list[Source], dict[Path, str]]:
    """What opens each region, and the digest of every file that is read."""
    rows, folder = plugin_rows(cohort, recipe), cohort.folder
    declared = (
        f for r in cohort.regions for s in recipe.steps for f in s.files(rows[r.id], folder)
    )
    files = list(dict.fromkeys([*(file for r in cohort.regions for file in r.files), *declared]))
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
    outline_files = _outline_files(cohort.regions, recipe, outlines)
    jobs = [Job(s, s.region.id in shown, outline_files[s.region.id]) for s in sources]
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
        found.overlays = _overlays(found, measured, workers)
    return found


def file_stems(names: Iterable[str]) -> dict[str, str]:
    """A distinct file name for each text, which cannot lead out of its folder."""
    stems = {name: re.sub(r"[^\w.-]+", "_", name).strip(".") or "_" for name in names}
    count = Counter(stem.casefold() for stem in stems.values())
    return {
        name: stem
        if count[stem.casefold()] == 1 and len(stem.encode()) < 200
        else f"{stem[-50:]}-{digest(name)[:10]}"
        for name, stem in stems.items()
    }


def _outline_files(
    regions: list[Region], recipe: Recipe, outlines: Path | None
) -> dict[str, dict[VariantName, Path]]:
    variants = list(recipe.variants())
    folders = {
        v: outlines.joinpath(*v) if len(variants) > 1 else outlines for v in variants if outlines
    }
    for folder in folders.values():
        folder.mkdir(parents=True, exist_ok=True)
    stems = file_stems(region.id for region in regions)
    return {
        id: {v: folder / f"{stem}.geojson" for v, folder in folders.items()}
        for id, stem in stems.items()
    }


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


def _overlays(found: Extraction, measured: dict[str, Measured], workers: Workers) -> list[Overlay]:
    """The outliers, which are known only now, then the sample by site and label."""
    odd, rows = outliers(found.cohort, found.variants[0]), found.cohort.rows
    pictures = {id: region.overlays for id, region in measured.items() if region.overlays}
    sources = [found.sources[id] for id in odd if id not in pictures]
    for source in sources:
        if all(key in source.cache for key in overlay_keys(source).values()):
            pictures[source.region.id] = drawn(source)
    sources = [source for source in sources if source.region.id not in pictures]
    fresh = workers.map(drawn, sources, "Drawing outliers", [s.region.memory for s in sources])
    pictures |= {source.region.id: each for source, each in zip(sources, fresh, strict=True)}
    others = sorted(
        set(pictures) - set(odd), key=lambda id: (rows["site"][id], rows["label"][id], id)
    )
    return [
        Overlay(id, " + ".join(variant), jpeg, odd.get(id, ""))
        for id in (*odd, *others)
        for variant, jpeg in pictures[id].items()
    ]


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

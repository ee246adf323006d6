"""Measures a whole cohort."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from glandwise.cohort.cohort import QUALITY, SIZES, Cohort, Region
from glandwise.cohort.text import key
from glandwise.errors import RegionError
from glandwise.extraction.cache import Cache
from glandwise.extraction.coarse_images import missing_feature_notes, refuse_mixed_enlarging
from glandwise.extraction.exports import geojson_files
from glandwise.extraction.harvest import Answers, Harvest, Order
from glandwise.extraction.outputs import Revisitor, on_regions
from glandwise.extraction.recipe import Recipe
from glandwise.extraction.specimen import Specimen
from glandwise.extraction.splitting import MapBackground, measure_parts
from glandwise.messages import listing
from glandwise.plugin.tasks import RegionTask
from glandwise.usable.copies import find_copies
from glandwise.usable.flags import quality_table, without_blurred
from glandwise.workers import Workers

Wishes = Sequence[tuple[RegionTask, Sequence[str]]]
"""Tasks, each with its regions."""


@dataclass
class Extraction:
    cohort: Cohort
    """With its `values`, and without the regions that failed in any variant."""
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    """`colour`, `quality`, and any of objects."""
    revisitor: Revisitor = field(default_factory=Revisitor)
    copies: list[tuple[str, str]] = field(default_factory=list)
    """Regions that show the same picture."""
    digests: dict[Path, str] = field(default_factory=dict)
    reused: int = 0
    """Regions that came wholly from the cache."""
    backgrounds: dict[str, MapBackground] = field(default_factory=dict)
    """Of the slides that were split, by the name of the whole."""

    def notes_on_copies(self) -> list[str]:
        patients = self.cohort.rows["patient"]
        pairs = [f"{a} = {b}" for a, b in self.copies if patients[a] != patients[b]]
        return [f"One picture stands under different patients: {listing(pairs)}."] if pairs else []


def regions_with_rows(cohort: Cohort) -> list[Region]:
    rows = cohort.rows.rename(columns=key).to_dict("index")
    return [replace(region, row=rows[region.id]) for region in cohort.regions]  # type: ignore[arg-type]


def without_missing_files(cohort: Cohort, recipe: Recipe) -> Cohort:
    """Exclude the regions that lack a file which a plugin declares."""
    reasons = {}
    for region, step in product(regions_with_rows(cohort), recipe.steps):
        try:
            for file in step.files(region.row, cohort.folder):
                if not file.exists():
                    raise RegionError(f"there is no file {file}")
        except RegionError as error:
            reasons[region.id] = f"{region.image}, {step.reference}: {error}"
    return cohort.without(reasons)


def files_read(region: Region, recipe: Recipe, folder: Path) -> list[Path]:
    """Its image, and the files that plugins declare."""
    return [*region.files, *(f for step in recipe.steps for f in step.files(region.row, folder))]


def specimens_of(cohort: Cohort, recipe: Recipe, cache: Cache) -> list[Specimen]:
    """Each file is hashed once, however many regions use it."""
    regions = regions_with_rows(cohort)
    read = [files_read(region, recipe, cohort.folder) for region in regions]
    files = list(dict.fromkeys(file for own in read for file in own))
    with ThreadPoolExecutor(4) as threads:
        digests = dict(zip(files, threads.map(cache.file_digest, files), strict=True))
    return [
        Specimen(
            recipe, replace(region, digests={f: digests[f] for f in own}), cohort.folder, cache
        )
        for region, own in zip(regions, read, strict=True)
    ]


def extract_cohort(
    cohort: Cohort,
    recipe: Recipe,
    cache: Cache,
    workers: Workers,
    order: Order = Order(),  # noqa: B008 (it is frozen)
    wishes: Wishes = (),
    geojson: Path | None = None,
) -> Extraction:
    """`order` holds for every region. `geojson` is a folder for their outlines."""
    specimens = {each.region.id: each for each in specimens_of(cohort, recipe, cache)}
    if cohort.split:
        answers, backgrounds = measure_parts(cohort, specimens, order, workers, geojson)
    else:
        answers, backgrounds = (
            _measure_regions(cohort, specimens, order, workers, wishes, geojson),
            {},
        )
    by_region = dict(sorted(answers.found.items()))
    failed = {id: str(a) for id, a in by_region.items() if isinstance(a, Exception)}
    cohort = answers.cohort.without(failed)
    found = {id: answer for id, answer in by_region.items() if isinstance(answer, Harvest)}
    cohort.quality = pd.DataFrame([own.quality for own in found.values()], list(found), QUALITY)
    cohort = without_blurred(cohort)
    cohort.refuse_if_empty()
    found = {id: found[id] for id in cohort.rows.index}
    refuse_mixed_enlarging(cohort, recipe, found)
    cohort.notes += dict.fromkeys(missing_feature_notes(cohort, recipe))
    cohort.notes += _notes_on_pieces(cohort, found)
    columns, index = [*SIZES, *cohort.features.index], pd.Index(list(found), dtype=str)
    cohort.values = {
        variant: pd.DataFrame(
            np.array([own.values[variant] for own in found.values()]), index, columns
        )
        for variant in recipe.variants
    }
    known = {(task, id): out for id, own in found.items() for task, out in own.outputs.items()}
    return Extraction(
        cohort,
        {
            "colour": _colours(cohort, found),
            "quality": quality_table(cohort.quality),
            **_objects(found, len(recipe.variants) > 1),
        },
        Revisitor(answers.specimens, known),
        list(find_copies({id: own.signature for id, own in found.items()})),
        {file: d for each in specimens.values() for file, d in each.region.digests.items()},
        answers.reused,
        backgrounds,
    )


def _measure_regions(
    cohort: Cohort,
    specimens: dict[str, Specimen],
    order: Order,
    workers: Workers,
    wishes: Wishes,
    geojson: Path | None,
) -> Answers:
    files, tasks = geojson_files(list(specimens), cohort.variants, geojson), defaultdict(list)
    for task, regions in wishes:
        for id in regions:
            tasks[id].append(task)
    work = [(s, replace(order, geojson=files[id], tasks=tasks[id])) for id, s in specimens.items()]
    answers, reused = on_regions(work, workers, "Measuring regions")
    return Answers(cohort, specimens, dict(zip(specimens, answers, strict=True)), reused)


def _notes_on_pieces(cohort: Cohort, found: Mapping[str, Harvest]) -> list[str]:
    undrawn = (region.id for region in cohort.regions if region.drawn is None)
    several = [f"{id} ({found[id].pieces})" for id in undrawn if found[id].pieces > 1]
    advice = "For a row for each piece or core, write `split: pieces` under `cohort`."
    return (
        [f"Separate pieces are measured as one region in: {listing(several, 5)}. {advice}"]
        if several
        else []
    )


def _colours(cohort: Cohort, found: Mapping[str, Harvest]) -> pd.DataFrame:
    rows = [(name, id, *rgb) for id, own in found.items() for name, rgb in own.colours.items()]
    table = pd.DataFrame(rows, columns=["normalizer", "region", "red", "green", "blue"])
    return table.join(cohort.rows[["site", "label"]], on="region")


def _objects(found: Mapping[str, Harvest], name_variants: bool) -> dict[str, pd.DataFrame]:
    parts = defaultdict(list)
    for id, own in found.items():
        for (layer, variant), table in own.objects.items():
            front = (variant.names if name_variants else {}) | {"region": id}
            parts[f"objects/{layer}"].append(table.assign(**front)[[*front, *table.columns]])
    return {name: pd.concat(tables, ignore_index=True) for name, tables in parts.items()}

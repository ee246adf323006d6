"""Features of images, without a spec."""

import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, cast, overload

from pandas import DataFrame

from glandwise.arrays import Bytes
from glandwise.cohort.cohort import Cohort
from glandwise.errors import InputError
from glandwise.extraction.cache import Cache
from glandwise.extraction.extractor import extract_cohort
from glandwise.plugin.reference import Choice
from glandwise.plugin.registry import PluginSource
from glandwise.results.quality import flag_warnings
from glandwise.results.results import Results
from glandwise.results.tables import csv_output, excluded_table, feature_table
from glandwise.workers import Workers
from glandwise.workflows.in_memory import as_sequence, holds_pictures, pictures_as_files
from glandwise.workflows.loose_images import Images, plan_images


@overload
def extract(images: Images, out: str | Path | None = None, **options: Any) -> Results: ...
@overload
def extract(
    images: Bytes | Sequence[Bytes], out: str | Path | None = None, **options: Any
) -> DataFrame: ...
def extract(  # type: ignore[misc]
    images: Images | Bytes | Sequence[Bytes],
    out: str | Path | None = None,
    *,
    mpp: float | None = None,
    annotation: str | Path | None = None,
    segmenter: Choice = "pretrained",
    normalizer: Choice = "none",
    nuclei: Choice | None = None,
    features: Sequence[Choice] | None = None,
    plugins: Sequence[PluginSource] = (),
    jobs: int | None = None,
    cache_dir: str | Path | None = None,
    cache: bool = True,
    progress: bool = True,
) -> Results | DataFrame:
    """Measure images without a spec.

    Files give `Results` with the tables `features`, `quality` and `excluded`. Arrays give the first
    of these as a DataFrame, in their own order. One that cannot be measured raises `InputError`.

    Args:
        images: One or more image files, or RGB arrays of uint8 with the shape (height, width, 3).
        out: A CSV file for the features.
        mpp: The pixel size in um. Arrays need it, and so do files that do not state it.
        annotation: A file with the outlines of regions in the one image.
        segmenter: A segmenter's name, or `{name: {parameter: value}}`.
        normalizer: The same for the colour normaliser.
        nuclei: The same for what finds the nuclei.
        features: The feature families. By default they are those of a spec.
        plugins: Python files with plugins of your own, or their classes.
        jobs: The number of processes. By default there is one for each core.
        cache_dir: The cache's folder, if it is not the usual one.
        cache: Whether to use the cache.
        progress: Whether to show a progress bar.
    """
    images = as_sequence(images)
    with ExitStack() as stack:
        names = (
            stack.enter_context(pictures_as_files(images, mpp)) if holds_pictures(images) else {}
        )
        cohort, recipe = plan_images(
            list(names) or cast(Images, images),
            mpp,
            annotation,
            segmenter,
            normalizer,
            features,
            plugins,
            nuclei,
        )
        write = stack.enter_context(csv_output(out))
        found = extract_cohort(cohort, recipe, Cache.at(cache_dir, cache), Workers(jobs, progress))
        cohort = found.cohort
        table = feature_table(cohort)
        if names:
            write(table := _name_arrays(table, names, cohort))
            return table
        write(table)
    tables = {
        "features": table,
        "quality": found.tables["quality"],
        "excluded": excluded_table(cohort),
    }
    findings = [f"Regions measured: {len(cohort.rows)}, with {len(cohort.features)} features each."]
    return Results(
        tables,
        findings,
        cohort.notes + found.notes_on_copies(),
        cohort.failures,
        warnings=flag_warnings(cohort),
    )


def _name_arrays(table: DataFrame, names: dict[str, str], cohort: Cohort) -> DataFrame:
    """A DataFrame has no place for what was excluded or doubtful, so that is raised or warned."""
    if cohort.excluded:
        raise InputError(*(each.reason for each in cohort.excluded))
    folder = next(file.removesuffix(name) for file, name in names.items())
    for text in [*cohort.notes, *flag_warnings(cohort)]:
        warnings.warn(text.replace(folder, ""), stacklevel=3)
    places = table["image"].map({file: place for place, file in enumerate(names)})
    table = table.iloc[places.argsort(kind="stable")].reset_index(drop=True)
    return table.assign(
        **{c: table[c].str.removeprefix(folder) for c in ("region", "image", "patient")}
    )

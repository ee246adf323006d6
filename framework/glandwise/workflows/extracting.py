"""Features of images, without a spec."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from glandwise.cohort.cohort import IDENTITY, SIZES, VARIANT
from glandwise.extraction.cache import Cache
from glandwise.extraction.extractor import extract_cohort
from glandwise.plugin.reference import Choice
from glandwise.results.results import Results
from glandwise.results.tables import csv_output, excluded_table, feature_table
from glandwise.workers import Workers
from glandwise.workflows.loose_images import Images, plan_images


def extract(
    images: Images,
    out: str | Path | None = None,
    *,
    mpp: float | None = None,
    annotation: str | Path | None = None,
    segmenter: Choice = "kmeans",
    normalizer: Choice = "none",
    features: Sequence[Choice] | None = None,
    plugins: Sequence[str | Path] = (),
    jobs: int | None = None,
    cache_dir: str | Path | None = None,
    cache: bool = True,
    progress: bool = True,
) -> Results:
    """The tables `features` and `excluded`. With `out`, the first is also written there as CSV."""
    cohort, recipe = plan_images(images, mpp, annotation, segmenter, normalizer, features, plugins)
    with csv_output(out, _is_unedited) as write:
        found = extract_cohort(cohort, recipe, Cache.at(cache_dir, cache), Workers(jobs, progress))
        cohort = found.cohort
        write(table := feature_table(cohort))
    tables = {"features": table, "excluded": excluded_table(cohort)}
    findings = [f"Regions measured: {len(cohort.rows)}, with {len(cohort.features)} features each."]
    return Results(tables, findings, cohort.notes, cohort.failures)


def _is_unedited(table: pd.DataFrame) -> bool:
    """Users fill in patients, sites and labels, and add columns, to use it as a `table`."""
    own = [*VARIANT, *IDENTITY, *SIZES]
    if [name for name in table.columns if "." not in name] != own:
        return False
    return all(
        (site, patient) == ("", image) and (not label or f"#{label}" in region)
        for region, image, patient, site, label in table[IDENTITY].itertuples(index=False)
    )

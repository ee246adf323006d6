"""Features of images, without a spec."""

from collections.abc import Sequence
from pathlib import Path

from glandwise.extraction.cache import Cache
from glandwise.extraction.extractor import extract_cohort
from glandwise.plugin.reference import Choice
from glandwise.results.quality import flag_warnings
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
    segmenter: Choice = "pretrained",
    normalizer: Choice = "none",
    nuclei: Choice | None = None,
    features: Sequence[Choice] | None = None,
    plugins: Sequence[str | Path] = (),
    jobs: int | None = None,
    cache_dir: str | Path | None = None,
    cache: bool = True,
    progress: bool = True,
) -> Results:
    """The tables `features`, `quality` and `excluded`. `out` is a CSV file for the first."""
    cohort, recipe = plan_images(
        images, mpp, annotation, segmenter, normalizer, features, plugins, nuclei
    )
    with csv_output(out) as write:
        found = extract_cohort(cohort, recipe, Cache.at(cache_dir, cache), Workers(jobs, progress))
        cohort = found.cohort
        write(table := feature_table(cohort))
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

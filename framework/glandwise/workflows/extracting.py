"""Features of images, without a spec."""

from collections.abc import Sequence
from pathlib import Path

from glandwise.errors import InputError
from glandwise.extraction.cache import Cache
from glandwise.extraction.extractor import extract_cohort
from glandwise.results.results import Results
from glandwise.results.tables import excluded_table, feature_table, write_csv
from glandwise.workers import Workers
from glandwise.workflows.loose_images import Choice, Images, plan_images

OUR_HEADER = b"normalizer,segmenter,region,image,"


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
    if out is not None:
        _check_target(Path(out))
    cohort, recipe = plan_images(images, mpp, annotation, segmenter, normalizer, features, plugins)
    extraction = extract_cohort(cohort, recipe, Cache.at(cache_dir, cache), Workers(jobs, progress))
    cohort = extraction.cohort
    tables = {
        "features": feature_table(cohort, extraction.variants),
        "excluded": excluded_table(cohort),
    }
    if out is not None:
        write_csv(tables["features"], Path(out))
    findings = [f"Regions measured: {len(cohort.rows)}, with {len(cohort.features)} features each."]
    return Results(tables, findings, cohort.notes, cohort.failures)


def _check_target(out: Path) -> None:
    if out.is_dir():
        raise InputError(f"{out} is a folder: name a CSV file")
    if out.is_file():
        with out.open("rb") as file:
            if file.read(len(OUR_HEADER)) not in (OUR_HEADER, b""):
                raise InputError(
                    f"{out} exists and is no feature table of ours. Choose another name."
                )

"""Glands of images, as files to look at."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from glandwise.cohort.cohort import Region
from glandwise.cohort.detection import NoTissue
from glandwise.errors import InputError, RegionError
from glandwise.extraction.cache import Cache
from glandwise.extraction.exports import write_geojson, write_labels
from glandwise.extraction.extractor import sources_of
from glandwise.extraction.specimen import Source
from glandwise.plugin.reference import Choice
from glandwise.results.folder import publishing
from glandwise.results.results import Results
from glandwise.results.tables import excluded_table
from glandwise.tissue.drawing import overlay
from glandwise.tissue.glands import Glands
from glandwise.workers import Workers
from glandwise.workflows.loose_images import Images, plan_images

ENDINGS = (".geojson", "_labels.tif", "_overlay.png")
OVERLAY_SIDE = 3_000


def segment(
    images: Images,
    out: str | Path,
    *,
    mpp: float | None = None,
    segmenter: Choice = "kmeans",
    normalizer: Choice = "none",
    plugins: Sequence[str | Path] = (),
    jobs: int | None = None,
    progress: bool = True,
) -> Results:
    """Write `STEM.geojson`, `STEM_labels.tif` and `STEM_overlay.png` for each image.

    The table `glands` counts each image's glands. Blank glass has none, and is no failure.
    """
    cohort, recipe = plan_images(images, mpp, None, segmenter, normalizer, [], plugins)
    first: dict[str, Region] = {}
    for region in cohort.regions:
        if (other := first.setdefault(region.files[0].stem.casefold(), region)) is not region:
            raise InputError(
                f"{other.image} and {region.image} would write the same files. "
                "Use two output folders."
            )
    names = [region.files[0].stem + ending for region in cohort.regions for ending in ENDINGS]
    sources, workers = sources_of(cohort, recipe, Cache(None))[0], Workers(jobs, progress)
    with publishing(Path(out), "segment", names, replace_all=False) as staging:
        work = partial(_segment, staging, workers.threads_each(len(sources)))
        answers = workers.map(work, sources, "Segmenting", [s.region.memory for s in sources])
    found = dict(zip(cohort.rows.index, answers, strict=True))
    cohort = cohort.without({id: str(a) for id, a in found.items() if isinstance(a, RegionError)})
    cohort.refuse_if_empty()
    counts = [(id, *answer) for id, answer in found.items() if isinstance(answer, tuple)]
    tables = {
        "glands": pd.DataFrame(counts, columns=["image", "area_um2", "glands"]),
        "excluded": excluded_table(cohort),
    }
    findings = [f"{id}: {count} glands" + " (no tissue)" * (not area) for id, area, count in counts]
    return Results(tables, findings, cohort.notes, cohort.failures, Path(out))


def _segment(folder: Path, threads: int, source: Source) -> tuple[float, int] | RegionError:
    try:
        with source.open(threads) as specimen:
            try:
                tissue, area = specimen.tissue(specimen.variants[0]), specimen.raw.area
                glands = specimen.glands(specimen.variants[0])
            except NoTissue:
                tissue, area, glands = specimen.field, 0.0, Glands.from_outlines([])
            picture = overlay(tissue, glands, OVERLAY_SIDE).encode(".png")
    except RegionError as error:
        return error
    outlines, labels, drawing = (folder / (source.region.files[0].stem + end) for end in ENDINGS)
    write_geojson(outlines, glands, tissue.slide.info)
    write_labels(labels, glands, tissue.slide)
    drawing.write_bytes(picture)
    return area, len(glands)

"""Glands of images, as files to look at."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd
import shapely

from glandwise.cohort.cohort import Region
from glandwise.cohort.detection import NoTissue
from glandwise.cohort.slides.opening import open_slide
from glandwise.errors import InputError, RegionError
from glandwise.extraction import steps
from glandwise.extraction.exports import overlay, write_geojson, write_labels
from glandwise.extraction.extractor import plugin_rows
from glandwise.extraction.job import region_outline
from glandwise.extraction.recipe import Recipe
from glandwise.results.folder import publishing
from glandwise.results.results import Results
from glandwise.results.tables import excluded_table
from glandwise.tissue.glands import Glands
from glandwise.tissue.tissue import Tissue
from glandwise.workers import Workers
from glandwise.workflows.loose_images import Choice, Images, plan_images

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
    rows, workers = plugin_rows(cohort, recipe), Workers(jobs, progress)
    with publishing(Path(out), "segment", names, replace_all=False) as staging:
        tasks = [(region, rows[region.id]) for region in cohort.regions]
        work = partial(_segment, recipe, staging, workers.threads_each(len(tasks)))
        answers = workers.map(work, tasks, "Segmenting")
    found = dict(zip(rows, answers, strict=True))
    cohort = cohort.without({id: str(a) for id, a in found.items() if isinstance(a, RegionError)})
    cohort.refuse_if_empty()
    counts = [(id, *answer) for id, answer in found.items() if isinstance(answer, tuple)]
    tables = {
        "glands": pd.DataFrame(counts, columns=["image", "area_um2", "glands"]),
        "excluded": excluded_table(cohort),
    }
    findings = [f"{id}: {count} glands" + " (no tissue)" * (not area) for id, area, count in counts]
    return Results(tables, findings, cohort.notes, cohort.failures, Path(out))


def _segment(
    recipe: Recipe, folder: Path, threads: int, task: tuple[Region, dict[str, str]]
) -> tuple[float, int] | RegionError:
    region, row = task
    try:
        with open_slide(region.files[0], region.mpp, threads) as slide:
            try:
                tissue = Tissue(slide, region_outline(slide, region), recipe.seed)
            except NoTissue:
                tissue, area = Tissue(slide, shapely.box(*slide.bounds)), 0.0
                glands = Glands.from_outlines([])
            else:
                tissue, area = steps.normalise(recipe.normalizers[0], tissue, row), tissue.area
                glands = steps.segment(recipe.segmenters[0], tissue, row)
            picture = overlay(tissue, glands, OVERLAY_SIDE, ".png")
    except RegionError as error:
        return error
    outlines, labels, drawing = (folder / (region.files[0].stem + ending) for ending in ENDINGS)
    write_geojson(outlines, glands, slide.info)
    write_labels(labels, glands, slide)
    drawing.write_bytes(picture)
    return area, len(glands)

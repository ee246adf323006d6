"""Glands of images, as files to look at."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from glandwise.cohort.cohort import Region
from glandwise.errors import InputError, RegionError
from glandwise.extraction.cache import Cache
from glandwise.extraction.exports import write_geojson, write_labels
from glandwise.extraction.extractor import specimens_of
from glandwise.extraction.outputs import on_regions
from glandwise.extraction.overlays import find_contours
from glandwise.extraction.specimen import Specimen
from glandwise.plugin.imaging import NUCLEI, OUTLINES
from glandwise.plugin.reference import Choice
from glandwise.results.folder import publishing
from glandwise.results.results import Results
from glandwise.results.tables import excluded_table
from glandwise.results.tissue_figure import draw_tissue, encode_png
from glandwise.tissue.drawing import Canvas
from glandwise.tissue.objects import Objects
from glandwise.usable.usable import NoTissue
from glandwise.workers import Workers
from glandwise.workflows.loose_images import Images, plan_images

OVERLAY_SIDE = 3_000


def segment(
    images: Images,
    out: str | Path,
    *,
    mpp: float | None = None,
    segmenter: Choice = "pretrained",
    normalizer: Choice = "none",
    plugins: Sequence[str | Path] = (),
    jobs: int | None = None,
    progress: bool = True,
) -> Results:
    """Write `STEM.geojson`, `STEM_labels.tif` and `STEM_overlay.png` for each image.

    Any further layer goes into `STEM_LAYER.geojson` and `STEM_LAYER_labels.tif`. The table `glands`
    counts each image's objects. Blank glass has none, and is no failure.
    """
    cohort, recipe = plan_images(images, mpp, None, segmenter, normalizer, [], plugins)
    first: dict[str, Region] = {}
    for region in cohort.regions:
        if (other := first.setdefault(region.files[0].stem.casefold(), region)) is not region:
            raise InputError(
                f"{other.image} and {region.image} would write the same files. "
                "Use two output folders."
            )
    variant = recipe.variants[0]
    outlines = recipe.layer_name(variant, OUTLINES)
    infixes = {name: "" if name == outlines else f"_{name}" for name in recipe.layers(variant)}
    endings = [f"{infix}{end}" for infix in infixes.values() for end in (".geojson", "_labels.tif")]
    origins = {
        region.files[0].stem + ending: region.files[0]
        for region in cohort.regions
        for ending in (*endings, "_overlay.png")
    }
    specimens, workers = specimens_of(cohort, recipe, Cache(None)), Workers(jobs, progress)
    with publishing(Path(out), "segment", origins, origins=origins) as staging:
        work = [(each, partial(_write_layers, staging, infixes)) for each in specimens]
        answers = on_regions(work, workers, "Segmenting")[0]
    found = dict(zip(cohort.rows.index, answers, strict=True))
    cohort = cohort.without({id: str(a) for id, a in found.items() if isinstance(a, RegionError)})
    cohort.refuse_if_empty()
    counts = [(id, *answer) for id, answer in found.items() if isinstance(answer, tuple)]
    tables = {
        "glands": pd.DataFrame(counts, columns=["image", "area_um2", "glands"]),
        "excluded": excluded_table(cohort),
    }
    what = NUCLEI if outlines == NUCLEI else "glands"
    findings = [f"{id}: {n} {what}{'' if area else ' (no tissue)'}" for id, area, n in counts]
    return Results(tables, findings, cohort.notes, cohort.failures, Path(out))


def _write_layers(folder: Path, infixes: dict[str, str], specimen: Specimen) -> tuple[float, int]:
    """Gives the area of the tissue, and the number of objects."""
    variant, stem = specimen.variants[0], specimen.region.files[0].stem
    try:
        layers, area = specimen.layers(variant), specimen.raw.area
        canvas = Canvas(specimen.tissue(variant), OVERLAY_SIDE, specimen.usable.bounds)
        contours = find_contours(specimen, variant)
    except NoTissue:
        layers, area = dict.fromkeys(infixes, Objects.from_outlines([])), 0.0
        canvas, contours = Canvas(specimen.field, OVERLAY_SIDE), {}
    for name, objects in layers.items():
        write_geojson(folder / f"{stem}{infixes[name]}.geojson", objects, specimen.slide.info, name)
        write_labels(folder / f"{stem}{infixes[name]}_labels.tif", objects, specimen.slide)
    (folder / f"{stem}_overlay.png").write_bytes(encode_png(draw_tissue(canvas, contours)))
    return area, len(layers[specimen.recipe.layer_name(variant, OUTLINES)])

"""Glands of images, as files to look at."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, cast, overload

import pandas as pd
import shapely

from glandwise.arrays import Bytes
from glandwise.cohort.cohort import Cohort, Region
from glandwise.errors import InputError, RegionError
from glandwise.extraction.cache import Cache
from glandwise.extraction.exports import write_geojson, write_labels
from glandwise.extraction.extractor import specimens_of
from glandwise.extraction.outputs import on_regions
from glandwise.extraction.overlays import find_contours
from glandwise.extraction.recipe import Recipe
from glandwise.extraction.specimen import Specimen
from glandwise.plugin.imaging import NUCLEI, OUTLINES
from glandwise.plugin.reference import Choice
from glandwise.plugin.registry import PluginSource
from glandwise.results.folder import publishing
from glandwise.results.results import Results
from glandwise.results.segmentation import Segmentation
from glandwise.results.tables import excluded_table
from glandwise.tissue.drawing import Canvas
from glandwise.tissue.objects import Objects
from glandwise.tissue.outlines import area_of
from glandwise.usable.usable import NoTissue
from glandwise.workers import Workers
from glandwise.workflows.in_memory import holds_pictures, is_picture, pictures_as_files
from glandwise.workflows.loose_images import Images, plan_images

OVERLAY_SIDE, NOTEBOOK_SIDE = 3_000, 1_200


@overload
def segment(images: Images, out: str | Path, **options: Any) -> Results: ...
@overload
def segment(images: str | Path | Bytes, out: None = None, **options: Any) -> Segmentation: ...
def segment(  # type: ignore[misc]
    images: Images | Bytes,
    out: str | Path | None = None,
    *,
    mpp: float | None = None,
    segmenter: Choice = "pretrained",
    normalizer: Choice = "none",
    nuclei: Choice | None = None,
    plugins: Sequence[PluginSource] = (),
    jobs: int | None = None,
    progress: bool = True,
) -> Results | Segmentation:
    """Find the glands, lumens and nuclei of an image. Blank glass has none, and is no failure.

    Without `out` it takes one image, and gives a `Segmentation`. With `out` it takes files, writes
    `STEM.geojson`, `STEM_labels.tif` and `STEM_overlay.png` for each, and `STEM_LAYER.geojson` and
    `STEM_LAYER_labels.tif` for any further layer. It then gives `Results` whose table `glands`
    counts each image's objects.

    Args:
        images: Image files, or an RGB array of uint8 with the shape (height, width, 3).
        out: The folder to write to.
        mpp: The pixel size in um. An array needs it, and so do files that do not state it.
        segmenter: A segmenter's name, or `{name: {parameter: value}}`.
        normalizer: The same for the colour normaliser.
        nuclei: The same for what finds the nuclei. With `out`, they are found only on request.
        plugins: Python files with plugins of your own, or their classes.
        jobs: The number of processes. By default there is one for each core.
        progress: Whether to show a progress bar.
    """
    plan = partial(
        plan_images,
        mpp=mpp,
        annotation=None,
        segmenter=segmenter,
        normalizer=normalizer,
        plugins=plugins,
        nuclei=nuclei,
    )
    if out is not None and not holds_pictures(images):
        return _write_all(
            *plan(cast(Images, images), features=[]), Path(out), Workers(jobs, progress)
        )
    if out is not None or not (is_picture(images) or isinstance(images, str | Path)):
        raise InputError("give one image or array without `out`, or image files with `out`")
    with pictures_as_files(images, mpp) if is_picture(images) else nullcontext([images]) as files:
        cohort, recipe = plan(list(map(str, files)), features=["nuclei"])
        [specimen] = specimens_of(cohort, recipe, Cache(None))
        with specimen.opened(Workers(jobs).count) as opened:
            return _find_layers(opened, NOTEBOOK_SIDE)


def _write_all(cohort: Cohort, recipe: Recipe, out: Path, workers: Workers) -> Results:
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
    specimens = specimens_of(cohort, recipe, Cache(None))
    with publishing(out, "segment", origins, origins=origins) as staging:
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
    return Results(tables, findings, cohort.notes, cohort.failures, out)


def _find_layers(specimen: Specimen, side: int) -> Segmentation:
    variant = specimen.variants[0]
    try:
        usable = specimen.usable
    except NoTissue:
        layers = dict.fromkeys(specimen.layer_names(variant), Objects.from_outlines([]))
        return Segmentation(layers, shapely.Polygon(), Canvas(specimen.field, side))
    canvas = Canvas(specimen.tissue(variant), side, usable.bounds)
    layers, contours = specimen.layers(variant), find_contours(specimen, variant)
    return Segmentation(layers, usable.outline, canvas, contours)


def _write_layers(folder: Path, infixes: dict[str, str], specimen: Specimen) -> tuple[float, int]:
    """Gives the area of the tissue, and the number of objects."""
    found, stem = _find_layers(specimen, OVERLAY_SIDE), specimen.region.files[0].stem
    for name, objects in found.layers.items():
        write_geojson(folder / f"{stem}{infixes[name]}.geojson", objects, specimen.slide.info, name)
        write_labels(folder / f"{stem}{infixes[name]}_labels.tif", objects, specimen.slide)
    (folder / f"{stem}_overlay.png").write_bytes(found._repr_png_())
    outlines = specimen.recipe.layer_name(specimen.variants[0], OUTLINES)
    return area_of(found.outline), len(found.layers[outlines])

"""Measures the tiles or pieces of slides. The work is scheduled by slide."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import shapely

from glandwise.cohort.cohort import Cohort, Region
from glandwise.errors import InputError, RegionError
from glandwise.extraction.exports import geojson_files, write_outlines
from glandwise.extraction.harvest import Answers, Harvest, Order
from glandwise.extraction.outputs import on_regions
from glandwise.extraction.packing import Arrays
from glandwise.extraction.part import Part, Whole
from glandwise.extraction.specimen import Specimen
from glandwise.messages import listing
from glandwise.tissue.outlines import area_of
from glandwise.usable.copies import Signature
from glandwise.workers import Workers

BACKGROUND_SIDE = 1200
NOTABLE_LOSS = 0.05
LARGE_MM2 = 40.0  # a smaller slide is done before more workers have started


class MapBackground(NamedTuple):
    """What a slide's map is drawn on."""

    canvas: Arrays
    outline: Any
    """Its usable tissue, in um."""
    mpp: tuple[float, float]
    offset: tuple[float, float]
    """The level-0 pixel from which QuPath counts."""


class Crop(NamedTuple):
    """From all or some of one slide's parts."""

    parts: dict[int, tuple[Region, Harvest | RegionError]]
    """By their numbers in reading order."""
    background: MapBackground | None
    """From the slide's first share only."""
    signature: Signature
    left_um2: float
    """The slide's tissue in parts that are too small to measure."""


@dataclass(frozen=True)
class Share:
    """An order for a slide's parts: all of them, or those of one district."""

    order: Order
    district: int | None = None

    def __call__(self, whole: Whole) -> Crop:
        _count_objects(whole)  # a fault in this is the whole slide's
        districts, parts = whole.parts.districts, {}
        for number in np.argsort(districts, kind="stable").tolist():
            if whole.parts.kept[number] and self.district in (None, districts[number]):
                # Parts are made one by one, so that only one holds pixels at a time.
                region = whole.part_region(number)
                parts[number] = region, self._answer(whole.part(region))
        background = None if self.district else _draw_background(whole)
        left = float(shapely.area(whole.parts.outlines[~whole.parts.kept]).sum())
        return Crop(parts, background, whole.usable.signature, left)

    def _answer(self, part: Part) -> Harvest | RegionError:
        try:
            return self.order(part)
        except RegionError as error:
            return error


def measure_parts(
    cohort: Cohort,
    specimens: Mapping[str, Specimen],
    order: Order,
    workers: Workers,
    geojson: Path | None,
) -> tuple[Answers, dict[str, MapBackground]]:
    """The cohort of the parts with what each gave, and each slide's picture."""
    wholes = _wholes(specimens)
    districts, order = _prepare_large(wholes, workers), replace(order, canvas=False)
    work = [(w, Share(order, n)) for id, w in wholes.items() for n in districts.get(id) or [None]]
    crops, reused = on_regions(work, workers, "Measuring slides")
    by_slide, failures = defaultdict(list), {}
    for (whole, _), crop in zip(work, crops, strict=True):
        if isinstance(crop, RegionError):
            failures[whole.region.id] = str(crop)
        else:
            by_slide[whole.region.id].append(crop)
    good = {id: own for id, own in by_slide.items() if id not in failures}
    parts = {region.id: (region, a) for own in good.values() for region, a in _in_order(own)}
    cohort = _cohort_of_parts(cohort, failures, {id: region for id, (region, _) in parts.items()})
    cohort.notes += _note_tissue_left(cohort, [own[0] for own in good.values()])
    found = {id: parts[id][1] for id in cohort.rows.index}
    for region in {region.whole.id: region for region in cohort.regions if region.whole}.values():
        if region.whole and isinstance(harvest := found[region.id], Harvest):
            harvest.signature = good[region.whole.id][0].signature  # one part stands for its slide
    if geojson:
        _write_outlines({id: wholes[id] for id in good}, good, workers, geojson)
    any_whole = next(iter(wholes.values()))
    own: dict[str, Specimen] = {r.id: any_whole.of(Part, r) for r in cohort.regions}
    answers = Answers(cohort, own, found, len(found) if reused == len(work) else 0)
    return answers, {id: first for id, own in good.items() if (first := own[0].background)}


def _note_tissue_left(cohort: Cohort, slides: list[Crop]) -> list[str]:
    """A narrow biopsy has much of its tissue in tiles that it fills only partly."""
    total = sum(area_of(slide.background.outline) for slide in slides if slide.background)
    share = sum(slide.left_um2 for slide in slides) / (total or 1)
    if not (cohort.split and (tiles := cohort.split.tiles)) or share < NOTABLE_LOSS:
        return []
    return [
        f"{share:.0%} of the tissue was not measured, because it lies in tiles with under "
        f"{tiles.min_tissue:.0%} of tissue. Smaller tiles or a lower `min_tissue` measure more."
    ]


def _wholes(specimens: Mapping[str, Specimen]) -> dict[str, Whole]:
    """With a core map, the regions are already those of the cores."""
    wholes: dict[str, Whole] = {}
    for specimen in specimens.values():
        region = specimen.region
        whole = replace(region.whole or region, row=region.row, digests=region.digests)
        first = wholes.setdefault(whole.id, specimen.of(Whole, whole)).region
        for step in specimen.recipe.steps:
            if step.row(first.row) != step.row(region.row):
                raise InputError(
                    f"the {step.reference} reads {listing(step.plugin.columns())} once for all of "
                    f"{whole.id}, but its cores differ in that"
                )
    return wholes


def _in_order(crops: list[Crop]) -> list[tuple[Region, Harvest | RegionError]]:
    parts = {number: part for crop in crops for number, part in crop.parts.items()}
    return [parts[number] for number in sorted(parts)]


def _prepare_large(wholes: Mapping[str, Whole], workers: Workers) -> dict[str, range]:
    """With under two slides for each worker, a large one is shared out. Gives its districts."""
    if len(wholes) >= 2 * workers.count or workers.count == 1:
        return {}
    roomy = {id: whole for id, whole in wholes.items() if whole.region.box_mm2 > LARGE_MM2}
    answers = on_regions([(whole, _deal_out) for whole in roomy.values()], workers, "Segmenting")[0]
    return {id: own for id, own in zip(roomy, answers, strict=True) if isinstance(own, range)}


def _deal_out(whole: Whole) -> range:
    """If the tissue is large, cache each district's objects, and give the districts."""
    if area_of(whole.usable.outline) / 1e6 <= LARGE_MM2:
        return range(0)
    districts = range(len(whole.parts.district_bounds))
    _draw_background(whole)
    for variant in whole.variants:
        for layer in whole.layer_names(variant):
            whole.segmentation(variant, layer)
    whole.forget_pixels()
    _count_objects(whole)
    for district, variant in product(districts, whole.variants):
        for layer in whole.layer_names(variant):
            whole.nearby(district, variant, layer)
    return districts


def _count_objects(whole: Whole) -> None:
    for variant in whole.variants:
        for layer in whole.layer_names(variant):
            whole.about_parts(variant, layer)


def _draw_background(whole: Whole) -> MapBackground:
    def offset() -> Arrays:
        return {"offset": np.array(whole.slide.info.bounds_offset)}

    left, top = whole.store.fetch("offset", [], offset)["offset"].tolist()
    canvas = whole.canvas_arrays(whole.variants[0], BACKGROUND_SIDE)
    return MapBackground(canvas, whole.usable.outline, whole.region.mpp, (left, top))


def _cohort_of_parts(
    cohort: Cohort, failures: Mapping[str, str], parts: Mapping[str, Region]
) -> Cohort:
    slides = {region.id: (region.whole or region).id for region in cohort.regions}
    cohort = cohort.without({id: failures[s] for id, s in slides.items() if s in failures})
    cohort.refuse_if_empty()
    if not any(region.whole for region in cohort.regions):
        regions = list(parts.values())
        return cohort.split_into(regions, [region.whole.id for region in regions if region.whole])
    known = {*cohort.rows.index, *(each.region for each in cohort.excluded)}
    if unmapped := sorted(set(parts) - known):
        cohort.notes.append(f"Pieces without a patient are left out: {listing(unmapped)}.")
    lost = set(cohort.rows.index) - set(parts)
    cohort = cohort.without(
        dict.fromkeys(lost, "the core is missing, out of place or touches another"), failed=False
    )
    return cohort.split_into([parts[id] for id in cohort.rows.index], list(cohort.rows.index))


def _write_outlines(
    wholes: Mapping[str, Whole],
    crops: Mapping[str, list[Crop]],
    workers: Workers,
    folder: Path,
) -> None:
    """A GeoJSON for each slide, with the measures that the objects got in their parts."""
    work = []
    for id, files in geojson_files(
        list(wholes), next(iter(wholes.values())).variants, folder
    ).items():
        found = [a for _, a in _in_order(crops[id]) if isinstance(a, Harvest)]
        for variant, file in files.items():
            tables = {
                layer: pd.concat([each.objects[layer, own] for each in found])
                for layer, own in (found[0].objects if found else ())
                if own == variant
            }
            write = partial(write_outlines, path=file, variant=variant, tables=tables)
            work.append((wholes[id], write))
    on_regions(work, workers, "Writing outlines")

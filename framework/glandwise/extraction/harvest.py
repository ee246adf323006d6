"""All that extraction takes from one region while its slide is open."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from glandwise.arrays import Floats
from glandwise.cohort.cohort import Cohort, Variant
from glandwise.errors import RegionError
from glandwise.extraction.exports import object_tables, write_outlines
from glandwise.extraction.outputs import run_task, task_key
from glandwise.extraction.packing import Arrays
from glandwise.extraction.region_cache import NotCached
from glandwise.extraction.specimen import Specimen
from glandwise.plugin.imaging import NUCLEI, OUTLINES
from glandwise.plugin.tasks import RegionTask
from glandwise.usable.copies import Signature

LARGE_PIECE_UM2 = 100_000


@dataclass
class Harvest:
    quality: dict[str, float]
    signature: Signature
    pieces: int
    """How many large pieces its tissue is in."""
    values: dict[Variant, Floats] = field(default_factory=dict)
    """The area, the number of glands, then the features."""
    colours: dict[str, Floats] = field(default_factory=dict)
    """The region's mean red, green and blue, by normalizer."""
    finest_mpp: dict[str, float] = field(default_factory=dict)
    """The finest scale that each step read, by its fingerprint."""
    objects: dict[tuple[str, Variant], pd.DataFrame] = field(default_factory=dict)
    """By layer and variant."""
    outputs: dict[str, Arrays | RegionError] = field(default_factory=dict)
    """By `task_key`."""


@dataclass(frozen=True)
class Order:
    """What is wanted of a region besides its features."""

    canvas: bool = False
    """Whether to cache its picture, so that the report can show any region without its slide."""
    objects: bool = False
    geojson: dict[Variant, Path] = field(default_factory=dict)
    tasks: list[RegionTask] = field(default_factory=list)

    def __call__(self, specimen: Specimen) -> Harvest:
        if specimen.store.cached_only and self.objects:
            raise NotCached  # tabulating them is work for all cores
        usable, specimen.keeps_objects = specimen.usable, self.objects
        pieces = np.sum(shapely.area(shapely.get_parts(usable.outline)) > LARGE_PIECE_UM2)
        harvest = Harvest(usable.quality, usable.signature, int(pieces))
        try:
            for variant in specimen.variants:
                self._measure(specimen, variant, harvest)
        except RegionError:
            for file in self.geojson.values():
                file.unlink(missing_ok=True)
            raise
        for task in self.tasks:
            try:
                harvest.outputs[task_key(task)] = run_task(task, specimen)
            except RegionError as error:
                harvest.outputs[task_key(task)] = error
        return harvest

    def _measure(self, specimen: Specimen, variant: Variant, harvest: Harvest) -> None:
        recipe = specimen.recipe
        harvest.colours[variant.normalizer] = specimen.colour(variant)
        outlines = specimen.segmentation(variant, OUTLINES)
        ran = {recipe.segmenter(variant).fingerprint: outlines}
        if NUCLEI in specimen.layer_names(variant) and (step := recipe.source_of(variant, NUCLEI)):
            ran[step.fingerprint] = specimen.segmentation(variant, NUCLEI)
        families = [specimen.measured(variant, family) for family in recipe.families]
        ran |= {step.fingerprint: own for step, own in zip(recipe.families, families, strict=True)}
        harvest.finest_mpp |= {step: float(own["finest_mpp"]) for step, own in ran.items()}
        sizes = [shapely.area(specimen.usable.outline), outlines["count"]]
        harvest.values[variant] = np.concatenate([sizes, *(own["values"] for own in families)])
        if self.canvas:  # now, while this normalizer's pixels are still held
            specimen.canvas_arrays(variant)
        tables = object_tables(specimen, variant) if self.objects else {}
        harvest.objects |= {(layer, variant): table for layer, table in tables.items()}
        if file := self.geojson.get(variant):
            write_outlines(specimen, file, variant, tables)


@dataclass
class Answers:
    """What the regions of a cohort gave. All are by region."""

    cohort: Cohort
    specimens: dict[str, Specimen]
    found: dict[str, Harvest | RegionError]
    reused: int

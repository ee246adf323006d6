"""One region while its slide is open. Each step comes from the cache if it can."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import cv2
import numpy as np
import shapely

from glandwise.arrays import Bools, Floats
from glandwise.cohort.cohort import Region
from glandwise.cohort.detection import annotated_tissue, detect_tissue
from glandwise.cohort.slides.opening import open_slide
from glandwise.errors import PluginError
from glandwise.extraction import steps
from glandwise.extraction.cache import Cache
from glandwise.extraction.packing import Packed
from glandwise.extraction.recipe import Keys, Recipe, Step, VariantName
from glandwise.extraction.remeasuring import Remeasurer
from glandwise.plugin.base import Plugin
from glandwise.plugin.imaging import FeatureFamily, Segmenter
from glandwise.plugin.reference import reference_to
from glandwise.tissue.glands import Glands
from glandwise.tissue.slide import Slide
from glandwise.tissue.tissue import Tissue

TRUTH = "truth"
TRUTH_READER = {"imported": {"column": TRUTH}}


@dataclass(frozen=True)
class Source:
    """All that a worker needs to open a region."""

    recipe: Recipe
    region: Region
    row: dict[str, str]
    folder: Path
    keys: Keys
    cache: Cache

    def __str__(self) -> str:
        return f"region '{self.region.id}'"

    @contextmanager
    def open(self, threads: int = 1) -> Iterator["Specimen"]:
        cv2.setNumThreads(1)  # the workers already fill the cores
        try:
            with open_slide(self.region.files[0], self.region.mpp, threads) as slide:
                yield Specimen(self, slide)
        except PluginError as error:
            raise PluginError(f"on {self}, {error}") from None


class Specimen:
    """A region's tissue, glands and features. A variant is named by (normalizer, segmenter)."""

    def __init__(self, source: Source, slide: Slide) -> None:
        self._source, self._slide, self._recipe = source, slide, source.recipe
        self.registry, self.seed = source.recipe.registry, source.recipe.seed
        self.variants = list(source.recipe.variants())
        self.families = [step.plugin for step in source.recipe.families]
        self.row = source.row
        self._normalised: dict[str, Tissue] = {}
        self._segmented: dict[VariantName, Packed] = {}
        self._remeasurers: dict[tuple[VariantName, str], Remeasurer] = defaultdict(Remeasurer)

    @cached_property
    def raw(self) -> Tissue:
        """The region as it was scanned."""
        outline = self._fetch((), lambda: shapely.to_wkb(self._outline()))
        return self._tissue_within(shapely.from_wkb(outline))

    def tissue(self, variant: VariantName) -> Tissue:
        if variant[0] not in self._normalised:
            self._normalised = {variant[0]: self.normalise(variant, self.raw)}  # one at a time
        return self._normalised[variant[0]]

    def glands(self, variant: VariantName) -> Glands:
        return self._packed(variant).glands

    def outlines(self, variant: VariantName) -> str:
        """Whether its segmenter outlines `lumens` or `glands`."""
        return self._segmenter(variant).plugin.outlines

    def gland_count(self, variant: VariantName) -> int:
        return self._packed(variant).count

    def seconds(self, variant: VariantName) -> float:
        """How long the segmenter took, when it ran."""
        return self._packed(variant).seconds

    def features(self, variant: VariantName) -> Floats:
        """In the order of `cohort.features`."""

        def of(family: Step[FeatureFamily]) -> Floats:
            def measure() -> bytes:
                return self._measure(family, self.tissue(variant), self.glands(variant)).tobytes()

            return np.frombuffer(self._fetch((*variant, family.alias), measure))

        return np.concatenate([[], *map(of, self._recipe.families)])

    def colour(self, variant: VariantName) -> Floats:
        """The mean red, green and blue."""

        def mean() -> bytes:
            pixels = self.tissue(variant).pixels()
            return np.array(cv2.mean(pixels.rgb, pixels.mask.view(np.uint8))[:3]).tobytes()

        return np.frombuffer(self._fetch(variant[:1], mean))

    @cached_property
    def field(self) -> Tissue:
        """The annotation, or else the whole image: glands that tissue detection misses count."""
        drawn = self._source.region.drawn
        return self._tissue_within(shapely.box(*self._slide.bounds) if drawn is None else drawn)

    def truth(self) -> Glands | None:
        """The glands of the manifest's `truth` file that lie in `field`, if it names one."""
        if not self.row.get(TRUTH):
            return None
        reference = reference_to("segmenter", TRUTH_READER, self.registry)
        return steps.segment(Step(reference, self.registry.build(reference)), self.field, self.row)

    def normalise(self, variant: VariantName, raw: Tissue) -> Tissue:
        """A variant's normalizer on any tissue. This, `segment` and `measure` use no cache."""
        step = next(step for step in self._recipe.normalizers if step.alias == variant[0])
        return steps.normalise(step, raw, self.row)

    def segment(self, variant: VariantName, tissue: Tissue) -> Glands:
        return steps.segment(self._segmenter(variant), tissue, self.row)

    def measure(self, tissue: Tissue, glands: Glands, moved: bool = False) -> Floats:
        """If the tissue has `moved`, the `features_from_file` are NaN: their files have not."""

        def of(family: Step[FeatureFamily]) -> Floats:
            if moved and self._reads_row_file(family):
                return np.full(len(self._recipe.declared[family.alias]), np.nan)
            return self._measure(family, tissue, glands)

        return np.concatenate([[], *map(of, self._recipe.families)])

    def remeasure(self, variant: VariantName, glands: Glands) -> Floats:
        """A variant's features with other glands."""

        def of(family: Step[FeatureFamily]) -> Floats:
            measure = partial(self._measure, family, self.tissue(variant))
            return self._remeasurers[variant, family.alias].values(measure, glands)

        return np.concatenate([[], *map(of, self._recipe.families)])

    def segments_from_file(self, variant: VariantName) -> bool:
        """Whether the segmenter reads a file of this region's own, such as a mask."""
        return self._reads_row_file(self._segmenter(variant))

    def features_from_file(self) -> Bools:
        """The features whose family reads a file of this region's own."""
        families, declared = self._recipe.families, self._recipe.declared
        flags = [self._reads_row_file(each) for each in families]
        return np.repeat(np.array(flags, bool), [len(declared[each.alias]) for each in families])

    def _reads_row_file(self, step: Step[Plugin]) -> bool:
        files = set(step.plugin.files(step.row(self.row))) - set(Plugin.files(step.plugin, {}))
        return bool(files and step.plugin.columns())

    def _segmenter(self, variant: VariantName) -> Step[Segmenter]:
        return next(step for step in self._recipe.segmenters if step.alias == variant[1])

    def _measure(self, family: Step[FeatureFamily], tissue: Tissue, glands: Glands) -> Floats:
        return steps.measure(family, self._recipe.declared[family.alias], tissue, glands, self.row)

    def _outline(self) -> shapely.Geometry:
        drawn, name = self._source.region.drawn, self._source.region.files[0].name
        if drawn is None:
            return detect_tissue(self._slide, name)
        return annotated_tissue(self._slide, drawn, f"the annotated region in {name}")

    def _tissue_within(self, outline: shapely.Geometry) -> Tissue:
        tissue = Tissue(self._slide, outline, self.seed)
        tissue.folder = self._source.folder
        return tissue

    def _packed(self, variant: VariantName) -> Packed:
        def segment() -> bytes:
            tissue = self.tissue(variant)
            tissue.pixels()  # reading them is not the segmenter's time
            start = time.perf_counter()
            return Packed.pack(self.segment(variant, tissue), time.perf_counter() - start)

        if variant not in self._segmented:
            self._segmented[variant] = Packed(self._fetch(variant, segment))
        return self._segmented[variant]

    def _fetch(self, step: tuple[str, ...], compute: Callable[[], bytes]) -> bytes:
        return self._source.cache.fetch(self._source.keys[step], compute)

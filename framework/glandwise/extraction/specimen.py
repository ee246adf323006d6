"""One region under one recipe. Each step comes from the cache if it can."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import shapely
from numpy.typing import ArrayLike

from glandwise.arrays import Bools, Floats
from glandwise.cohort.cohort import Region, Variant
from glandwise.cohort.text import key
from glandwise.errors import PluginError
from glandwise.extraction import steps
from glandwise.extraction.cache import Cache
from glandwise.extraction.packing import Arrays, layer_arrays, layer_in
from glandwise.extraction.recipe import Recipe, Step
from glandwise.extraction.region_cache import RegionCache
from glandwise.extraction.steps import Layers
from glandwise.plugin.features import FeatureFamily, Measure
from glandwise.plugin.imaging import GLANDS, NUCLEI, OUTLINES, Segmenter
from glandwise.plugin.measuring import Measurements
from glandwise.plugin.reference import reference_to
from glandwise.tissue.drawing import SIDE, Canvas
from glandwise.tissue.objects import Objects
from glandwise.tissue.slide import Slide
from glandwise.tissue.tissue import Tissue
from glandwise.usable.usable import Usable

TRUTH = "truth"


class Specimen:
    """A region's tissue, layers and features, as `RegionTask.run` gets it.

    Each step comes from the cache if it can, and the slide is opened only if pixels are needed.
    `variants` lists the spec's variants, and `seed` is its seed. The core makes specimens, and
    hands them over `opened`.
    """

    store: RegionCache
    keeps_objects = False
    """Whether each object's measures are held after the region's values are made from them."""

    def __init__(self, recipe: Recipe, region: Region, folder: Path, cache: Cache) -> None:
        self.recipe, self.region, self._folder, self._cache = recipe, region, folder, cache
        self.registry, self.seed, self.variants = recipe.registry, recipe.seed, recipe.variants
        self._threads, self._closing = 1, ExitStack()
        self._normalised: dict[str, Tissue] = {}
        self._found: dict[tuple[str, str], Arrays] = {}
        self._layers: dict[tuple[Variant, str], Objects] = {}
        self._measured: dict[tuple[Variant, str], Arrays] = {}

    def __str__(self) -> str:
        return f"region '{self.region.id}'"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.recipe, self.region, self._folder, self._cache)

    @contextmanager
    def opened(self, threads: int = 1, cached_only: bool = False) -> Iterator[Self]:
        """A copy that holds pixels until the block ends. `cached_only` may raise `NotCached`."""
        self.registry.require_the_runs_code()
        fresh = self.of(type(self), self.region)
        fresh.store = RegionCache(self._cache, self.region, self._folder, self.seed, cached_only)
        fresh._threads = threads
        try:
            with fresh._closing:
                yield fresh
        except PluginError as error:
            raise PluginError(f"on {self}, {error}") from None
        finally:
            vars(fresh).clear()  # its pixels must not wait for the garbage collector

    def of[Kind: Specimen](self, kind: type[Kind], region: Region) -> Kind:
        """Another region under the same recipe."""
        return kind(self.recipe, region, self._folder, self._cache)

    def alone(self) -> Specimen:
        """The region as a task sees it that segments and measures it anew."""
        return self

    @property
    def families(self) -> list[FeatureFamily]:
        """The spec's feature families."""
        return [step.plugin for step in self.recipe.families]

    @cached_property
    def slide(self) -> Slide:
        """The open slide."""
        import cv2

        from glandwise.cohort.slides.opening import open_slide

        cv2.setNumThreads(1)  # the workers already fill the cores
        region = self.region
        slide = self._closing.enter_context(open_slide(region.files[0], region.mpp, self._threads))
        slide.expects_fine = any(NUCLEI in self.layer_names(each) for each in self.variants)
        return slide

    @cached_property
    def usable(self) -> Usable:
        """The outline that is measured, what was left out of it, and its quality."""

        def find() -> Mapping[str, ArrayLike]:
            from glandwise.usable.finding import find_usable

            return find_usable(self.slide, self.region.drawn, self.region.files[0].name).arrays()

        return Usable.from_arrays(self.store.fetch("usable", [], find))

    @cached_property
    def raw(self) -> Tissue:
        """The region's usable tissue as it was scanned."""
        return self._tissue_within(self.usable.outline)

    @cached_property
    def field(self) -> Tissue:
        """The annotation, or else the whole image: glands that tissue detection misses count."""
        drawn = self.region.drawn
        return self._tissue_within(shapely.box(*self.slide.bounds) if drawn is None else drawn)

    def tissue(self, variant: Variant) -> Tissue:
        """The region's usable tissue, in the colours of a variant's normalizer."""
        if variant.normalizer not in self._normalised:  # one at a time
            self._normalised = {variant.normalizer: self.normalise(variant, self.raw)}
        return self._normalised[variant.normalizer]

    def layer(self, variant: Variant, name: str = OUTLINES) -> Objects:
        """The objects of a layer. By default, it is the one that gland families measure."""
        name = self.recipe.layer_name(variant, name)
        if (variant, name) not in self._layers:
            source = self.recipe.source_of(variant, name)
            if source is None:
                raise LookupError(f"the segmenter '{variant.segmenter}' gives no layer '{name}'")
            objects = layer_in(self._segmented(variant, source), name)
            if source is self.recipe.nuclei and self.recipe.source_of(variant, GLANDS):
                objects = steps.with_parents(objects, self.layer(variant, GLANDS), self.raw)
            self._layers[variant, name] = objects
        return self._layers[variant, name]

    def layer_or_outlines(self, variant: Variant, name: str) -> str:
        """The name, if the variant can give that layer here; or else that of its outlines."""
        source = self.recipe.source_of(variant, name)
        able = source and self.region.is_finer(source.plugin.coarsest_mpp())
        return self.recipe.layer_name(variant, name if able else OUTLINES)

    def segmentation(self, variant: Variant, layer: str = OUTLINES) -> Arrays:
        """A layer's `count`, and its segmenter's `seconds` and `finest_mpp` when it ran."""
        name, source = self.recipe.layer_name(variant, layer), self.recipe.source_of(variant, layer)
        assert source is not None

        def describe() -> Arrays:
            found = self._segmented(variant, source)
            about = {part: found[part] for part in ("seconds", "finest_mpp")}
            return about | {"count": np.array(len(found[f"{name} cut"]))}

        return self.store.fetch(
            ("about", name), [self.recipe.normalizer(variant), source], describe
        )

    def features(self, variant: Variant) -> Floats:
        """The region's features, in the order of `cohort.features`."""
        values = (self.measured(variant, family)["values"] for family in self.recipe.families)
        return np.concatenate([[], *values])

    def measured(self, variant: Variant, family: Step[FeatureFamily]) -> Arrays:
        """A family's `values`, and the `finest_mpp` that it read."""

        def summarise() -> Arrays:
            found = self._measure_once(variant, family)
            if not self.keeps_objects:
                del self._measured[variant, family.alias]
            return {part: found[part] for part in ("values", "finest_mpp")}

        return self.store.fetch("values", self.recipe.steps_before(variant, family), summarise)

    def by_object(self, variant: Variant, layer: str) -> dict[str, Floats]:
        """Each measure of a layer's objects, as `family.measure`."""
        columns: dict[str, Floats] = {}
        recipe = self.recipe
        for family in recipe.families:
            names = [
                each.name
                for each in recipe.declared[family.alias]
                if isinstance(each, Measure)
                and recipe.layer_name(variant, each.layer or family.plugin.layers[0]) == layer
            ]
            if names:
                found = self._by_object(variant, family, layer)
                missing = np.full(len(self.layer(variant, layer)), np.nan)
                columns |= {f"{family.alias}.{n}": found.get(f"each {n}", missing) for n in names}
        return columns

    def canvas_arrays(self, variant: Variant, side: int = SIDE) -> Arrays:
        """For `Canvas.from_arrays`: a small picture. Once it is cached, it needs no slide."""

        def shrink() -> Arrays:
            return Canvas(self.tissue(variant), side, self.usable.bounds).arrays()

        return self.store.fetch(("canvas", side), [self.recipe.normalizer(variant)], shrink)

    def colour(self, variant: Variant) -> Floats:
        """The region's mean red, green and blue, from 0 to 255."""

        def mean() -> Mapping[str, ArrayLike]:
            import cv2

            pixels = self.tissue(variant).pixels()
            return {"rgb": cv2.mean(pixels.rgb, pixels.mask.view(np.uint8))[:3]}

        return self.store.fetch("colour", [self.recipe.normalizer(variant)], mean)["rgb"]

    def truth(self, outlines: str = GLANDS, column: str = TRUTH) -> Objects | None:
        """The objects in `field` of the file that a manifest column names, if it names one."""
        if (step := self.truth_reader(column, outlines)) is None:
            return None

        def read() -> Arrays:
            return layer_arrays(self._segment(step, self.field)[0])

        return layer_in(self.store.fetch(TRUTH, [step], read), outlines)

    def truth_reader(self, column: str, outlines: str = GLANDS) -> Step[Segmenter] | None:
        """The step that reads the file in a manifest column, or None if the cell is empty."""
        if not self.region.row.get(key(column)):
            return None
        written = {"imported": {"column": column, "outlines": outlines}}
        return Step.of(reference_to(Segmenter.kind, written, self.registry), self.registry)

    def normalise(self, variant: Variant, raw: Tissue) -> Tissue:
        """A variant's normalizer on any tissue. This, `segment` and `measure` use no cache."""
        step = self.recipe.normalizer(variant)
        return steps.normalise(step, raw, self.region.row, self.store.running)

    def segment(
        self, variant: Variant, tissue: Tissue, carry: Callable[[Objects], Objects] | None = None
    ) -> Layers:
        """A variant's layers in any tissue. If that has moved, `carry` moves those from a file."""
        found: dict[str, Layers] = {}
        layers: Layers = {}
        for name in self.layer_names(variant):
            source = self.recipe.source_of(variant, name)
            assert source is not None
            if carry and source.reads_row_file(self.region.row):
                layers[name] = carry(self.layer(variant, name))
                continue
            if source.fingerprint not in found:
                found[source.fingerprint] = self._segment(source, tissue)[0]
            layers[name] = found[source.fingerprint][name]
            if source is self.recipe.nuclei:
                layers[name] = steps.with_parents(layers[name], layers.get(GLANDS), tissue)
        return layers

    def measure(
        self, variant: Variant, layers: Layers, tissue: Tissue | None = None, moved: bool = False
    ) -> Floats:
        """A variant's features with other `layers` in the place of its own, or in other tissue.

        If the tissue has `moved`, the `features_from_file` are NaN: their files have not.
        """

        def layer(name: str) -> Objects:
            name = self.recipe.layer_name(variant, name)
            return layers[name] if name in layers else self.layer(variant, name)

        def values(family: Step[FeatureFamily]) -> Floats:
            needed = {self.recipe.layer_name(variant, name) for name in family.plugin.layers}
            if moved and family.reads_row_file(self.region.row):
                return np.full(len(self.recipe.columns[family.alias]), np.nan)
            if tissue is None and needed.isdisjoint(layers):
                return self.measured(variant, family)["values"]
            return self._measure(variant, family, tissue or self.tissue(variant), layer)["values"]

        return np.concatenate([[], *map(values, self.recipe.families)])

    def segments_from_file(self, variant: Variant) -> bool:
        """Whether a layer comes from a file of this region's own, such as a mask."""
        sources = (self.recipe.source_of(variant, name) for name in self.recipe.layers(variant))
        return any(step and step.reads_row_file(self.region.row) for step in sources)

    def features_from_file(self) -> Bools:
        """The features whose family reads a file of this region's own."""
        families, columns = self.recipe.families, self.recipe.columns
        flags = [each.reads_row_file(self.region.row) for each in families]
        return np.repeat(np.array(flags, bool), [len(columns[each.alias]) for each in families])

    def layers(self, variant: Variant) -> Layers:
        """All that a variant finds in this region."""
        return {name: self.layer(variant, name) for name in self.layer_names(variant)}

    def layer_names(self, variant: Variant) -> list[str]:
        """Of the layers that a variant computes, those for which the pixels are fine enough."""
        sources = {
            name: self.recipe.source_of(variant, name) for name in self.recipe.layers(variant)
        }
        return [
            n for n, s in sources.items() if s and self.region.is_finer(s.plugin.coarsest_mpp())
        ]

    def _segmented(self, variant: Variant, step: Step[Segmenter]) -> Arrays:
        def segment() -> Mapping[str, ArrayLike]:
            tissue = self.tissue(variant)
            tissue.pixels()  # reading them is not the segmenter's time
            start = time.perf_counter()
            layers, finest = self._segment(step, tissue)
            about = {"seconds": time.perf_counter() - start, "finest_mpp": finest}
            return {**layer_arrays(layers), **about}

        if (name := (variant.normalizer, step.fingerprint)) not in self._found:
            before = [self.recipe.normalizer(variant), step]
            self._found[name] = self.store.fetch("layers", before, segment)
        return self._found[name]

    def _segment(self, step: Step[Segmenter], tissue: Tissue) -> tuple[Layers, float]:
        own = tissue.for_plugin(step.row(self.region.row))
        with self.store.running(step):
            return steps.segment(step, own), min(own.scales, default=math.inf)

    def _measure_once(self, variant: Variant, family: Step[FeatureFamily]) -> Arrays:
        if (variant, family.alias) not in self._measured:
            layer = self._layers_for(variant, family)
            found = self._measure(variant, family, self.tissue(variant), layer)
            self._measured[variant, family.alias] = found
        return self._measured[variant, family.alias]

    def _layers_for(
        self, variant: Variant, family: Step[FeatureFamily]
    ) -> Callable[[str], Objects]:
        return partial(self.layer, variant)

    def _by_object(self, variant: Variant, family: Step[FeatureFamily], layer: str) -> Arrays:
        measure = partial(self._measure_once, variant, family)
        return self.store.fetch("objects", self.recipe.steps_before(variant, family), measure)

    def _measure(
        self,
        variant: Variant,
        family: Step[FeatureFamily],
        tissue: Tissue,
        layer: Callable[[str], Objects],
    ) -> Arrays:
        declared = self.recipe.declared[family.alias]
        known = self.region.is_finer(self.recipe.coarsest_mpp(variant, family))
        own = tissue.for_plugin(family.row(self.region.row), steps.declared_layers(family, layer))
        found = Measurements(np.full(len(known), np.nan), {})
        if known.any():
            for name in family.plugin.layers:
                layer(name)  # outside the family's call, so that a fault is the segmenter's
            with self.store.running(family):
                found = steps.measure(family, declared, own)
        too_fine = {
            each.name
            for each in declared
            if each.coarsest_mpp and not self.region.is_finer(each.coarsest_mpp)
        }
        return {
            "values": np.where(known, found.values, np.nan),
            "finest_mpp": np.array(min(own.scales, default=math.inf)),
            **{f"each {n}": each for n, each in found.by_object.items() if n not in too_fine},
        }

    def _tissue_within(self, outline: shapely.Geometry) -> Tissue:
        tissue = Tissue(self.slide, outline, self.seed)
        tissue.folder = self._folder
        return tissue

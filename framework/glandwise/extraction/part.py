"""A slide that is split, and its tiles or pieces. Objects are found once, for the whole."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import shapely

from glandwise.arrays import Ints
from glandwise.cohort.cohort import Region, Variant
from glandwise.extraction.packing import Arrays, layer_arrays, layer_in
from glandwise.extraction.recipe import Step
from glandwise.extraction.specimen import TRUTH, Specimen
from glandwise.extraction.steps import with_parents
from glandwise.plugin.features import FeatureFamily
from glandwise.plugin.imaging import EPITHELIUM, GLANDS, NUCLEI, OUTLINES
from glandwise.tissue.objects import Objects
from glandwise.tissue.outlines import area_of, areal, bounds_of
from glandwise.tissue.slide import Slide
from glandwise.tissue.tissue import Tissue
from glandwise.usable.parts import Parts, split_tissue
from glandwise.usable.usable import Usable

CLIPPED = "clipped "


class Whole(Specimen):
    """An image or annotation with a `split`."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.members = cache(self._members)
        self.about_parts = cache(self._about_parts)
        self.tree = cache(lambda *layer: shapely.STRtree(self.layer(*layer).polygons))

    def tissue(self, variant: Variant) -> Tissue:
        """Each normalizer is fitted once, although the parts ask for them in turn."""
        if variant.normalizer not in self._normalised:
            self._normalised[variant.normalizer] = self.normalise(variant, self.raw)
        return self._normalised[variant.normalizer]

    @cached_property
    def parts(self) -> Parts:
        def split() -> Arrays:
            return split_tissue(self.usable.outline, self.region).arrays()

        return Parts.from_arrays(self.store.fetch(("parts", self.region.how_split), [], split))

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Of the parts, by their names."""
        return {name: number for number, name in enumerate(self.parts.names.tolist())}

    @cached_property
    def blocks(self) -> list[Ints]:
        return self.parts.members(self.usable.blocks[:, :2])

    def part_regions(self) -> list[Region]:
        """Of the parts that give a row."""
        whole, parts = self.region, self.parts
        return [
            replace(
                whole,
                id=f"{whole.id}#{name}",
                drawn=cell,
                box_mm2=area_of(cell) / 1e6,
                whole=whole,
                part=name,
            )
            for name, cell in zip(
                parts.names[parts.kept].tolist(), parts.cells[parts.kept], strict=True
            )
        ]

    def part(self, region: Region) -> Part:
        """Ready for use while the whole is open."""
        part = self.of(Part, region)
        part.store = self.store.of_part(region)
        part.whole = self
        return part

    def has_at_hand(self, variant: Variant, layer: str) -> bool:
        """Whether the layer of the whole is in memory."""
        return (variant, layer) in self._layers

    def _about_parts(self, variant: Variant, layer: str) -> Arrays:
        """A layer's `segmentation`, with `count` and `seconds` for each part."""

        def describe() -> Arrays:
            areas = shapely.area(self.parts.outlines)  # too many tiles show before any segmenting
            about = self.segmentation(variant, layer)
            counts = np.array([*map(len, self.members(variant, layer))])
            return about | {"seconds": about["seconds"] * areas / areas.sum(), "count": counts}

        what = "about parts", layer, self.region.how_split
        return self.store.fetch(what, self.recipe.steps_behind(variant, layer), describe)

    def _members(self, variant: Variant, layer: str) -> list[Ints]:
        return self.parts.members(self.layer(variant, layer).centroids)


class Part(Specimen):
    """It owns the objects whose centroids it holds. They keep their ids, and are not cut by it."""

    @cached_property
    def whole(self) -> Whole:
        assert self.region.whole is not None
        whole = self.of(Whole, self.region.whole)
        return self._closing.enter_context(whole.opened(self._threads, self.store.cached_only))

    def alone(self) -> Specimen:
        return self.of(Specimen, replace(self.region, whole=None, split=None))

    @cached_property
    def slide(self) -> Slide:
        return self.whole.slide

    @cached_property
    def usable(self) -> Usable:
        def cut() -> Arrays:
            whole, number = self.whole, self._number
            own = whole.parts.outlines[number], whole.parts.cells[number], whole.blocks[number]
            return whole.usable.part(*own).arrays()

        return Usable.from_arrays(self.store.fetch("usable", [], cut))

    @cached_property
    def raw(self) -> Tissue:
        return self.whole.raw.part(self.usable.outline)

    def tissue(self, variant: Variant) -> Tissue:
        if variant.normalizer not in self._normalised:
            tissue = self.whole.tissue(variant).part(self.usable.outline)
            self._normalised = {variant.normalizer: tissue}
        return self._normalised[variant.normalizer]

    def layer(self, variant: Variant, name: str = OUTLINES) -> Objects:
        name = self.recipe.layer_name(variant, name)

        def deal() -> Objects:
            return self.whole.layer(variant, name).select(self._own(variant, name))

        return self._stored(variant, name, deal)

    def clipped(self, variant: Variant, name: str) -> Objects:
        """All of a layer that lies in a tile, as if the tile were an image of its own."""
        name = self.recipe.layer_name(variant, name)
        if name == NUCLEI:
            return self.layer(variant, name).replace(parents=None)

        def clip() -> Objects:
            cell, layer = self.region.drawn, self.whole.layer(variant, name)
            assert cell is not None
            near = np.sort(self.whole.tree(variant, name).query(cell))
            boxes, own = shapely.bounds(layer.polygons[near]), bounds_of(cell)
            inner = np.all((boxes[:, :2] >= own[:2]) & (boxes[:, 2:] <= own[2:]), axis=1)
            crossing = shapely.clip_by_rect(layer.polygons[near[~inner]], *own)
            pieces = Objects.from_polygons(areal(crossing), holes=True)
            found = Objects.joined(
                [layer.select(near[inner]), pieces.replace(cut=np.ones(len(pieces)))]
            )
            has_glands = name != GLANDS and GLANDS in self.layer_names(variant)
            glands = self.clipped(variant, GLANDS) if has_glands else None
            return with_parents(found, glands, self.raw)

        return self._stored(variant, name, clip, CLIPPED)

    def deal_out(self) -> None:
        """Store its share of every layer, so that it can be measured without the whole's."""
        for variant in self.variants:
            given = self.layer_names(variant)
            for family in self.recipe.families:
                for name in family.plugin.layers:
                    if self.recipe.layer_name(variant, name) in given:
                        self._layers_for(variant, family)(name)
        for (variant, key), objects in self._layers.items():
            name = key.removeprefix(CLIPPED)
            arrays = partial(layer_arrays, {name: objects})
            self.store.fetch(("share", key), self.recipe.steps_behind(variant, name), arrays)

    def segmentation(self, variant: Variant, layer: str = OUTLINES) -> Arrays:
        about = self.whole.about_parts(variant, self.recipe.layer_name(variant, layer))
        return about | {name: about[name][self._number, ...] for name in ("count", "seconds")}

    def truth(self, outlines: str = GLANDS, column: str = TRUTH) -> Objects | None:
        if (step := self.truth_reader(column, outlines)) is None:
            return None

        def deal() -> Arrays:
            truth = self.whole.truth(outlines, column)
            assert truth is not None
            own = self.whole.parts.members(truth.centroids)[self._number]
            return layer_arrays({outlines: truth.select(own)})

        return layer_in(self.store.fetch(TRUTH, [step], deal), outlines)

    def _layers_for(
        self, variant: Variant, family: Step[FeatureFamily]
    ) -> Callable[[str], Objects]:
        return partial(self.clipped if self._is_clipped(family) else self.layer, variant)

    def _by_object(self, variant: Variant, family: Step[FeatureFamily], layer: str) -> Arrays:
        if not self._is_clipped(family):
            return super()._by_object(variant, family, layer)
        found, own = self.whole._by_object(variant, family, layer), self._own(variant, layer)
        count = len(self.whole.layer(variant, layer))
        return {n: each[own] for n, each in found.items() if each.shape == (count,)}

    def _is_clipped(self, family: Step[FeatureFamily]) -> bool:
        """A sheet of epithelium can span many tiles, and is no measure of the one at its centre."""
        split = self.region.split
        return EPITHELIUM in family.plugin.layers and bool(split and split.tiles)

    def _stored(
        self, variant: Variant, name: str, find: Callable[[], Objects], kind: str = ""
    ) -> Objects:
        if (variant, kind + name) not in self._layers:
            stored = None
            if not self.whole.has_at_hand(variant, name):
                steps = self.recipe.steps_behind(variant, name)
                stored = self.store.load(("share", kind + name), steps)
            self._layers[variant, kind + name] = layer_in(stored, name) if stored else find()
        return self._layers[variant, kind + name]

    def _own(self, variant: Variant, layer: str) -> Ints:
        return self.whole.members(variant, layer)[self._number]

    @property
    def _number(self) -> int:
        return self.whole.numbers[self.region.part]

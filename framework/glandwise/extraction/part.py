"""A slide that is split, and its tiles or pieces. Objects are found once, for the whole."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import shapely

from glandwise.arrays import Bools, Floats, Ints
from glandwise.cohort.cohort import Region, Variant
from glandwise.extraction.packing import Arrays, layer_arrays, layer_in
from glandwise.extraction.recipe import Step
from glandwise.extraction.specimen import TRUTH, Specimen
from glandwise.extraction.steps import with_parents
from glandwise.plugin.features import FeatureFamily
from glandwise.plugin.imaging import EPITHELIUM, GLANDS, NUCLEI, OUTLINES
from glandwise.tissue.grid import Bounds
from glandwise.tissue.objects import Objects
from glandwise.tissue.outlines import area_of, areal, bounds_of
from glandwise.tissue.slide import Slide
from glandwise.tissue.tissue import Tissue
from glandwise.usable.parts import Parts, split_tissue
from glandwise.usable.usable import Usable

MARGIN_UM = 100.0  # that families read round a part


@dataclass
class Nearby:
    """Those of a layer's objects that a district of the slide owns or shows."""

    objects: Objects
    owners: Ints
    """The part that holds each one's centroid."""

    @cached_property
    def boxes(self) -> Floats:
        """Each one's left, top, right and bottom."""
        points, starts = self.objects.points, self.objects.offsets[:-1]
        corners = (extreme.reduceat(points, starts) for extreme in (np.minimum, np.maximum))
        return np.hstack([*corners]) if len(starts) else np.empty((0, 4))

    def meet(self, box: Bounds) -> Bools:
        return np.all((self.boxes[:, :2] <= box[2:]) & (self.boxes[:, 2:] >= box[:2]), axis=1)


class Whole(Specimen):
    """An image or annotation with a `split`."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.about_parts = cache(self._about_parts)
        self._all = cache(self._own_all)
        self._nearby: dict[tuple[int, Variant, str], Nearby] = {}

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

    def part_region(self, number: int) -> Region:
        whole, name, cell = self.region, str(self.parts.names[number]), self.parts.cells[number]
        id, area = f"{whole.id}#{name}", area_of(cell) / 1e6
        return replace(whole, id=id, drawn=cell, box_mm2=area, whole=whole, part=name)

    def forget_pixels(self) -> None:
        """They are a third of a whole mount's memory, and are read again if need be."""
        self._normalised = {}
        vars(self).pop("raw", None)
        if "slide" in vars(self):
            self.slide.forget()

    def part(self, region: Region) -> Part:
        """Ready for use while the whole is open."""
        part = self.of(Part, region)
        part.store = self.store.of_part(region)
        part.whole, part.is_alone = self, False
        return part

    def nearby(self, district: int, variant: Variant, layer: str) -> Nearby:
        """It is cached apart, so that a worker or a picture need not load a whole mount's layer."""
        if len(self.parts.district_bounds) == 1:
            return self._all(variant, layer)

        def select() -> Arrays:
            everything = self._all(variant, layer)
            chosen = self.parts.districts[everything.owners] == district
            if layer != NUCLEI:
                chosen |= everything.meet(self.parts.district_bounds[district])
            owners = {"owners": everything.owners[chosen]}
            return layer_arrays({layer: everything.objects.select(chosen)}) | owners

        if (key := (district, variant, layer)) not in self._nearby:
            what = "nearby", layer, self.region.how_split, self.parts.district_bounds[district]
            stored = self.store.fetch(what, self.recipe.steps_behind(variant, layer), select)
            self._nearby = {old: own for old, own in self._nearby.items() if old[0] == district}
            self._nearby[key] = Nearby(layer_in(stored, layer), stored["owners"])
        return self._nearby[key]

    def _about_parts(self, variant: Variant, layer: str) -> Arrays:
        """A layer's `segmentation`, with `count` and `seconds` for each part."""

        def describe() -> Arrays:
            areas = shapely.area(self.parts.outlines)  # too many tiles show before any segmenting
            about = self.segmentation(variant, layer)
            counts = np.bincount(self._all(variant, layer).owners, minlength=len(areas))
            return about | {"seconds": about["seconds"] * areas / areas.sum(), "count": counts}

        what = "about parts", layer, self.region.how_split
        return self.store.fetch(what, self.recipe.steps_behind(variant, layer), describe)

    def _own_all(self, variant: Variant, layer: str) -> Nearby:
        objects = self.layer(variant, layer)
        return Nearby(objects, self.parts.find_owners(objects.centroids))


class Part(Specimen):
    """It owns the objects whose centroids it holds. They keep their ids, and are not cut by it."""

    is_alone = True
    """Whether it has opened the whole for itself."""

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
        return self._part_of(self.whole.raw)

    def tissue(self, variant: Variant) -> Tissue:
        if variant.normalizer not in self._normalised:
            self._normalised = {variant.normalizer: self._part_of(self.whole.tissue(variant))}
        return self._normalised[variant.normalizer]

    def layer(self, variant: Variant, name: str = OUTLINES) -> Objects:
        name = self.recipe.layer_name(variant, name)
        if (variant, name) not in self._layers:
            nearby = self.whole.nearby(self._district, variant, name)
            own = np.flatnonzero(nearby.owners == self._number)
            self._layers[variant, name] = nearby.objects.select(own)
        return self._layers[variant, name]

    def clipped(self, variant: Variant, name: str) -> Objects:
        """All of a layer that lies in a tile, as if the tile were an image of its own."""
        name = self.recipe.layer_name(variant, name)
        if (key := (variant, f"clipped {name}")) not in self._layers:
            self._layers[key] = self._clip(variant, name)
        return self._layers[key]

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
        found, own = (
            self.whole._by_object(variant, family, layer),
            self.layer(variant, layer).ids - 1,
        )
        count = len(self.whole.layer(variant, layer))
        return {n: each[own] for n, each in found.items() if each.shape == (count,)}

    def _is_clipped(self, family: Step[FeatureFamily]) -> bool:
        """A sheet of epithelium can span many tiles, and is no measure of the one at its centre."""
        split = self.region.split
        return EPITHELIUM in family.plugin.layers and bool(split and split.tiles)

    def _clip(self, variant: Variant, name: str) -> Objects:
        if name == NUCLEI:
            return self.layer(variant, name).replace(parents=None)
        nearby, box = self.whole.nearby(self._district, variant, name), bounds_of(self.region.drawn)
        near = np.flatnonzero(nearby.meet(box))
        inner = np.all((nearby.boxes[near, :2] >= box[:2]) & (nearby.boxes[near, 2:] <= box[2:]), 1)
        crossing = shapely.clip_by_rect(nearby.objects.polygons[near[~inner]], *box)
        pieces = Objects.from_polygons(areal(crossing), holes=True)
        cut = pieces.replace(cut=np.ones(len(pieces)))
        found = Objects.joined([nearby.objects.select(near[inner]), cut])
        has_glands = name != GLANDS and GLANDS in self.layer_names(variant)
        return with_parents(found, self.clipped(variant, GLANDS) if has_glands else None, self.raw)

    def _part_of(self, tissue: Tissue) -> Tissue:
        """A part that was opened alone is the only one to be read."""
        near = self.whole.parts.district_bounds[self._district]
        left, top, right, bottom = bounds_of(self.region.drawn) if self.is_alone else near
        box = left - MARGIN_UM, top - MARGIN_UM, right + MARGIN_UM, bottom + MARGIN_UM
        return tissue.part(self.usable.outline, box)

    @property
    def _district(self) -> int:
        return int(self.whole.parts.districts[self._number])

    @property
    def _number(self) -> int:
        return self.whole.numbers[self.region.part]

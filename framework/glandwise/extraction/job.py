"""All the work on one region. Each step comes from the cache if it can."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import shapely

from glandwise.arrays import Floats
from glandwise.cohort.cohort import Region
from glandwise.cohort.detection import annotated_tissue, detect_tissue
from glandwise.cohort.slides.opening import open_slide
from glandwise.errors import PluginError, RegionError
from glandwise.extraction import steps
from glandwise.extraction.cache import Cache, digest
from glandwise.extraction.exports import overlay, write_geojson
from glandwise.extraction.recipe import Keys, Recipe, Step
from glandwise.plugin.imaging import Segmenter
from glandwise.tissue.glands import Glands
from glandwise.tissue.slide import Slide
from glandwise.tissue.tissue import Tissue

OVERLAY_SIDE = 640
VariantName = tuple[str, str]


@dataclass
class Measured:
    values: dict[VariantName, Floats] = field(default_factory=dict)
    """The area, the number of glands, then the features."""
    colours: dict[str, Floats] = field(default_factory=dict)
    """The region's mean red, green and blue, by normalizer."""
    overlays: dict[VariantName, bytes] = field(default_factory=dict)


def region_outline(slide: Slide, region: Region) -> shapely.Geometry:
    name = region.files[0].name
    if region.drawn is None:
        return detect_tissue(slide, name)
    return annotated_tissue(slide, region.drawn, f"the annotated region in {name}")


@dataclass(frozen=True)
class Job:
    region: Region
    row: dict[str, str]
    recipe: Recipe
    keys: Keys
    cache: Cache
    overlay: bool
    outline_files: dict[VariantName, Path]

    @property
    def is_cached(self) -> bool:
        overlays = [
            self._overlay_key(variant) for variant in self.recipe.variants() if self.overlay
        ]
        return not self.outline_files and all(
            key in self.cache for key in (*self.keys.values(), *overlays)
        )

    def run(self, threads: int = 1) -> Measured | RegionError:
        """A bad slide is an answer. A plugin's bug or a full disk is raised."""
        cv2.setNumThreads(1)  # the workers already fill the cores
        try:
            with open_slide(self.region.files[0], self.region.mpp, threads) as slide:
                return self._measure(slide)
        except RegionError as error:
            for file in self.outline_files.values():
                file.unlink(missing_ok=True)
            return error
        except PluginError as error:
            raise PluginError(f"on region '{self.region.id}', {error}") from None

    def _measure(self, slide: Slide) -> Measured:
        outline = self._fetch((), lambda: shapely.to_wkb(region_outline(slide, self.region)))
        raw, measured = Tissue(slide, shapely.from_wkb(outline), self.recipe.seed), Measured()
        for normalizer in self.recipe.normalizers:
            tissue = steps.normalise(normalizer, raw, self.row)
            measured.colours[normalizer.alias] = self._colour(normalizer.alias, tissue)
            for segmenter in self.recipe.segmenters:
                self._variant((normalizer.alias, segmenter.alias), segmenter, tissue, measured)
        return measured

    def _colour(self, normalizer: str, tissue: Tissue) -> Floats:
        def mean() -> bytes:
            pixels = tissue.pixels()
            return np.array(cv2.mean(pixels.rgb, pixels.mask.view(np.uint8))[:3]).tobytes()

        return np.frombuffer(self._fetch((normalizer,), mean))

    def _variant(
        self, variant: VariantName, segmenter: Step[Segmenter], tissue: Tissue, measured: Measured
    ) -> None:
        packed = self._fetch(variant, lambda: _pack(steps.segment(segmenter, tissue, self.row)))
        glands = cache(lambda: _unpack(packed))
        values = [np.array([tissue.area, _count(packed)])]
        for family in self.recipe.families:
            declared = self.recipe.declared[family.alias]
            data = self._fetch(
                (*variant, family.alias),
                lambda: steps.measure(family, declared, tissue, glands(), self.row).tobytes(),  # noqa: B023
            )
            values.append(np.frombuffer(data))
        measured.values[variant] = np.concatenate(values)
        if self.overlay:
            measured.overlays[variant] = self.cache.fetch(
                self._overlay_key(variant), lambda: overlay(tissue, glands(), OVERLAY_SIDE, ".jpg")
            )
        if variant in self.outline_files:
            write_geojson(self.outline_files[variant], glands(), tissue.slide.info)

    def _fetch(self, step: tuple[str, ...], compute: Callable[[], bytes]) -> bytes:
        return self.cache.fetch(self.keys[step], compute)

    def _overlay_key(self, variant: VariantName) -> str:
        return digest(self.keys[variant], "overlay")


def _pack(glands: Glands) -> bytes:
    arrays = np.array([len(glands)], np.int64), glands.offsets, glands.points, glands.cut
    return b"".join(array.tobytes() for array in arrays)


def _count(packed: bytes) -> int:
    return int(np.frombuffer(packed, np.int64, 1)[0])


def _unpack(packed: bytes) -> Glands:
    offsets = np.frombuffer(packed, np.int64, _count(packed) + 1, 8)
    points = np.frombuffer(packed, np.float64, 2 * offsets[-1], 8 + offsets.nbytes)
    cut = np.frombuffer(packed, bool, offset=8 + offsets.nbytes + points.nbytes)
    return Glands(points.reshape(-1, 2), offsets, cut)

"""Calls one plugin on one region, and holds it to its contract."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from glandwise.arrays import Bytes, Floats
from glandwise.errors import PluginError, blame, listing
from glandwise.extraction.recipe import Step
from glandwise.plugin.imaging import Feature, FeatureFamily, Normalizer, Segmenter
from glandwise.tissue.glands import Glands
from glandwise.tissue.tissue import PixelFunction, Tissue


def normalise(step: Step[Normalizer], tissue: Tissue, row: Mapping[str, str]) -> Tissue:
    """The normalizer is fitted only if pixels are read, which cached steps never do."""

    @cache
    def fitted() -> PixelFunction:
        return step.plugin.fit(tissue.with_row(step.row(row)))

    def recolour(rgb: Bytes) -> Bytes:
        with blame(str(step.reference)):
            recoloured = fitted()(rgb)
            if recoloured.dtype != np.uint8 or recoloured.shape != rgb.shape:
                raise PluginError(
                    f"{step.reference} must give uint8 of shape {rgb.shape}, but gave "
                    f"{recoloured.dtype} of shape {recoloured.shape}"
                )
        return recoloured

    return tissue.recoloured(recolour)


def segment(step: Step[Segmenter], tissue: Tissue, row: Mapping[str, str]) -> Glands:
    if step.plugin.outlines not in ("lumens", "glands"):
        raise PluginError(f"{step.reference} must set `outlines` to 'lumens' or 'glands'")
    with blame(str(step.reference)):
        glands = step.plugin.segment(tissue.with_row(step.row(row)))
    if not isinstance(glands, Glands):
        raise PluginError(f"{step.reference} must give Glands, but gave {type(glands).__name__}")
    cut = glands.cut | (glands.share(tissue.at_edge(glands.points)) > 0)
    return Glands(glands.points, glands.offsets, cut)


def measure(
    step: Step[FeatureFamily],
    declared: list[Feature],
    tissue: Tissue,
    glands: Glands,
    row: Mapping[str, str],
) -> Floats:
    """The values in their declared order. An infinite one is not defined, and becomes NaN."""
    names = [feature.name for feature in declared]
    with blame(str(step.reference)):
        values = step.plugin.extract(tissue.with_row(step.row(row)), glands)
        if not hasattr(values, "keys"):
            raise PluginError(f"{step.reference} must give a dict, not {type(values).__name__}")
        if set(values.keys()) != set(names):
            raise PluginError(
                f"{step.reference} must give exactly the features that it declares. "
                f"Missing: {listing(sorted(set(names) - set(values.keys()))) or 'none'}. "
                f"Not declared: {listing(sorted(set(values.keys()) - set(names))) or 'none'}."
            )
    numbers = np.empty(len(names))
    for place, name in enumerate(names):
        try:
            numbers[place] = float(values[name])
        except (TypeError, ValueError) as error:
            raise PluginError(
                f"{step.reference} must give a number for '{name}': {error}"
            ) from None
    return np.where(np.isfinite(numbers), numbers, np.nan)

"""The values by which objects, sub-graphs or pixels are coloured."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from glandwise import FeatureFamily, Floats, Glands, Measure, Tissue
from glandwise_plugins.features import cga, haralick
from glandwise_plugins.features.links import components

if TYPE_CHECKING:
    from glandwise import Variant
    from glandwise.extraction import Specimen

SUBGRAPHS, PIXELS = "sub-graphs", "pixels"
TAIL_PERCENT = 1
SKEWED_SHARE = 0.15  # of a scale. If half of the values lie in less, as areas do, it is logarithmic


@dataclass(frozen=True)
class Colouring:
    """One measure in one region."""

    subject: str
    """A layer's name, `SUBGRAPHS` or `PIXELS`."""
    unit: str
    meaning: str
    values: Floats
    """One for each object of the layer, for each gland, or for each pixel."""
    link_um: float = 0
    """For sub-graphs."""
    bounds: tuple[float, float, float, float] = (0, 0, 0, 0)
    """For pixels."""


def list_measures(
    families: Mapping[str, FeatureFamily],
) -> dict[str, tuple[FeatureFamily, Measure]]:
    """All that can be shown as a colour, by `family.measure`, with the family that gives it."""
    return {
        f"{alias}.{measure.name}": (family, measure)
        for alias, family in families.items()
        for measure in _find_measures(family)
    }


def _find_measures(family: FeatureFamily) -> list[Measure]:
    if isinstance(family, cga.Cga):
        return cga.MEASURES
    if isinstance(family, haralick.Haralick):
        return haralick.MEASURES
    return [each for each in family.features() if isinstance(each, Measure)]


def measure_colouring(specimen: Specimen, variant: Variant, name: str) -> Colouring | None:
    """None if no family gives it, or if this region lacks the layer or the pixels that it needs."""
    known = list_measures({step.alias: step.plugin for step in specimen.recipe.families})
    if name not in known:
        return None
    family, measure = known[name]
    about = measure.unit, measure.meaning
    if isinstance(family, cga.Cga):
        values = measure_subgraphs(
            family, measure, specimen.tissue(variant), specimen.layer(variant)
        )
        return Colouring(SUBGRAPHS, *about, values, link_um=family.link_um)
    if isinstance(family, haralick.Haralick):
        if not specimen.region.is_finer(family.coarsest_mpp()):
            return None
        pixels = specimen.tissue(variant).pixels(family.mpp)
        grey = haralick.grey_levels(pixels, family.levels)
        values = haralick.map_statistic(grey, haralick.MEASURES.index(measure))
        return Colouring(PIXELS, *about, values, bounds=pixels.grid.bounds)
    layer = specimen.recipe.layer_name(variant, measure.layer or family.layers[0])
    if layer not in specimen.layer_names(variant):
        return None
    return Colouring(layer, *about, specimen.by_object(variant, layer)[name])


def measure_subgraphs(family: cga.Cga, measure: Measure, tissue: Tissue, glands: Glands) -> Floats:
    """For each gland, the statistic of its sub-graph: what the family gives for that one alone."""
    component = components(glands, family.link_um)
    sizes = np.bincount(component)
    values = np.full(len(sizes), np.nan)
    for number in np.flatnonzero(sizes > 1):
        members = glands.select(component == number)
        values[number] = family.extract(tissue, members)[f"{measure.name}_mean"]
    return values[component]


@dataclass(frozen=True)
class Scale:
    """The values at the ends of a colour bar, and whether any lie beyond them."""

    low: float
    high: float
    has_lower: bool = False
    has_higher: bool = False
    is_logarithmic: bool = False


def fit_scale(colourings: Iterable[Colouring]) -> Scale:
    """One for all regions, so that colours compare. A few outliers do not flatten the rest."""
    values = np.concatenate([[], *(each.values.ravel() for each in colourings)])
    if not len(values := values[np.isfinite(values)]):
        return Scale(0, 1)
    low, high = np.percentile(values, [TAIL_PERCENT, 100 - TAIL_PERCENT], method="nearest")
    if low == high:
        low, high = values.min(), values.max()
    if np.isclose(low, high, rtol=1e-9, atol=0):
        low, high = low - (abs(low) or 1) / 10, high + (abs(high) or 1) / 10
    least, most = values.min(), values.max()
    is_skewed = (
        least > 0 and high > 10 * low and np.median(values) - low < SKEWED_SHARE * (high - low)
    )
    return Scale(float(low), float(high), bool(least < low), bool(most > high), bool(is_skewed))

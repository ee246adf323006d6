"""Calls one plugin on one region, and holds it to its contract."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import numpy as np

from glandwise import limits
from glandwise.arrays import Bytes
from glandwise.errors import PluginError, RegionError, blame
from glandwise.extraction.recipe import Step, declared_layers_of
from glandwise.messages import listing
from glandwise.plugin import measuring
from glandwise.plugin.features import Feature, FeatureFamily, Measure
from glandwise.plugin.imaging import GLANDS, NUCLEI, Normalizer, Segmenter
from glandwise.plugin.measuring import Measurements
from glandwise.tissue.objects import Objects
from glandwise.tissue.tissue import PixelFunction, Tissue

Layers = dict[str, Objects]


def normalise(
    step: Step[Normalizer],
    tissue: Tissue,
    row: Mapping[str, str],
    running: Callable[[Step[Normalizer]], AbstractContextManager[Any]] = nullcontext,
) -> Tissue:
    """The normalizer is fitted only if pixels are read, which cached steps never do."""

    @cache
    def fitted() -> PixelFunction:
        with running(step):
            return step.plugin.fit(tissue.for_plugin(step.row(row)))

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


def segment(step: Step[Segmenter], tissue: Tissue) -> Layers:
    """Each layer, numbered, with its cut objects flagged and its parents set."""
    names = declared_layers_of(step)
    with blame(str(step.reference)):
        found = step.plugin.segment(tissue)
    layers: Layers = dict(found) if isinstance(found, Mapping) else {step.plugin.outlines: found}
    if wrong := [type(each).__name__ for each in layers.values() if not isinstance(each, Objects)]:
        raise PluginError(f"{step.reference} must give Objects or Glands, but gave {wrong[0]}")
    if set(layers) != set(names):
        raise PluginError(
            f"{step.reference} must give the layers that it declares ({listing(names)}), but "
            f"gave {listing(layers)}"
        )
    for name, objects in layers.items():
        if name != NUCLEI and len(objects) > limits.GLANDS:
            raise RegionError(
                f"the region has {len(objects):,} glands, over the limit of {limits.GLANDS:,}"
            )
        cut = objects.cut | (objects.share(tissue.at_edge(objects.points)) > 0)
        layers[name] = objects.replace(cut=cut, ids=None, parents=None)
    glands = layers.get(GLANDS)
    return {n: o if n == GLANDS else with_parents(o, glands, tissue) for n, o in layers.items()}


def with_parents(objects: Objects, glands: Objects | None, tissue: Tissue) -> Objects:
    if not glands or not objects:
        return objects
    return objects.replace(parents=objects.inside(glands, tissue.grid()))


def measure(
    step: Step[FeatureFamily], declared: Sequence[Feature | Measure], tissue: Tissue
) -> Measurements:
    """`tissue` gives the family's row and layers."""
    return measuring.measure(step.plugin, declared, tissue, str(step.reference))


def declared_layers(
    step: Step[FeatureFamily], layer: Callable[[str], Objects]
) -> Callable[[str], Objects]:
    """Only declared layers are in the cache key, so reading another must fail."""

    def declared(name: str) -> Objects:
        if name not in step.plugin.layers:
            raise LookupError(f"tissue.layer has no '{name}': list it in the family's `layers`")
        return layer(name)

    return declared

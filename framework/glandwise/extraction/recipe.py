"""The plugins that take a region to its features."""

import math
import pickle
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from glandwise.arrays import Floats
from glandwise.cohort.cohort import Variant
from glandwise.cohort.text import key
from glandwise.digests import digest
from glandwise.errors import InputError, PluginError, blame
from glandwise.messages import in_words, listing
from glandwise.paths import typed_path
from glandwise.plugin.base import Plugin
from glandwise.plugin.code import Code, code_of
from glandwise.plugin.features import Feature, FeatureFamily, Measure, features_of, word_meaning
from glandwise.plugin.imaging import LAYERS, LUMENS, NUCLEI, OUTLINES, Normalizer, Segmenter
from glandwise.plugin.reference import Reference
from glandwise.plugin.registry import Entry, Registry
from glandwise.spec.model import Methods

Kind = TypeVar("Kind", bound=Plugin, covariant=True)


class DeclaredColumns(dict[str, str]):
    """Only declared columns are in the cache key, so reading another must fail, even by `get`."""

    def __missing__(self, column: str) -> str:
        raise LookupError(f"tissue.row has no '{column}': list it in the plugin's columns()")

    def get(self, column: str, default: Any = None) -> str:
        return self[column]


@dataclass(frozen=True)
class Step(Generic[Kind]):  # noqa: UP046 (a dataclass is not inferred to be covariant)
    reference: Reference[Kind]
    plugin: Kind
    entry: Entry

    @staticmethod
    def of(reference: Reference[Kind], registry: Registry) -> Step[Kind]:
        entry = registry.find(reference.kind, reference.name)
        return Step(reference, registry.build(reference), entry)

    @property
    def alias(self) -> str:
        return self.reference.alias

    @property
    def code(self) -> Code:
        return code_of(Plugin if self.entry.run else type(self.plugin))

    @property
    def built_in(self) -> bool:
        return self.entry.built_in

    def row(self, row: Mapping[str, str]) -> DeclaredColumns:
        """From a row whose headers are matching keys."""
        return DeclaredColumns({column: row[key(column)] for column in self.plugin.columns()})

    def files(self, row: Mapping[str, str], folder: Path) -> list[Path]:
        with blame(str(self.reference)):
            declared = self.plugin.files(self.row(row))
        files = (*self._parameter_files, *declared)
        return list(dict.fromkeys(typed_path(file, folder) for file in files))

    def reads_row_file(self, row: Mapping[str, str]) -> bool:
        """Whether it reads a file of the region's own, such as a mask."""
        files = set(self.plugin.files(self.row(row))) - set(self._parameter_files)
        return bool(files and self.plugin.columns())

    @cached_property
    def fingerprint(self) -> str:
        plugin = self.plugin
        return digest(
            plugin.kind, plugin.name, plugin.model_dump(), self.entry.run or self.code.digest
        )

    @cached_property
    def _parameter_files(self) -> list[Path]:
        return Plugin.files(self.plugin, {})


class Recipe:
    """Each normalizer with each segmenter, then each family."""

    def __init__(self, methods: Methods, registry: Registry) -> None:
        self.registry, self.seed = registry, methods.seed
        self.own_nuclei = "nuclei" in methods.model_fields_set
        self._methods = {name: getattr(methods, name) for name in Methods.model_fields}
        self.normalizers = [Step.of(each, registry) for each in methods.normalizers]
        self.segmenters = [Step.of(each, registry) for each in methods.segmenters]
        self.nuclei = Step.of(methods.nuclei, registry)
        self.families = [Step.of(each, registry) for each in methods.features]
        self.declared = {family.alias: declared_by(family) for family in self.families}
        self.columns = {alias: features_of(*each) for alias, each in self.declared.items()}
        pairs = product(self.normalizers, self.segmenters)
        self.variants = [Variant(first.alias, second.alias) for first, second in pairs]
        self._check_layers()

    def __reduce__(self) -> tuple[Any, ...]:
        return _worker_recipe, (self._pickled,)

    @cached_property
    def _pickled(self) -> bytes:
        """References travel to workers; plugins do not."""
        return pickle.dumps((self.registry, self._methods, self.own_nuclei))

    @cached_property
    def steps(self) -> list[Step[Plugin]]:
        """Those that run. Nuclei are found only if a family needs them, or the spec names them."""
        needed = [self.source_of(v, NUCLEI) for v in self.variants if NUCLEI in self.layers(v)]
        nuclei = [self.nuclei] if any(step is self.nuclei for step in needed) else []
        return [*self.normalizers, *self.segmenters, *nuclei, *self.families]

    def normalizer(self, variant: Variant) -> Step[Normalizer]:
        return next(step for step in self.normalizers if step.alias == variant.normalizer)

    def segmenter(self, variant: Variant) -> Step[Segmenter]:
        return next(step for step in self.segmenters if step.alias == variant.segmenter)

    def layer_name(self, variant: Variant, layer: str) -> str:
        return self.segmenter(variant).plugin.outlines if layer == OUTLINES else layer

    def source_of(self, variant: Variant, layer: str) -> Step[Segmenter] | None:
        """The step that gives a layer, if any does."""
        segmenter = self.segmenter(variant)
        gives = layer == OUTLINES or layer in segmenter.plugin.layers()
        if layer == NUCLEI and segmenter.plugin.outlines != NUCLEI:
            return segmenter if gives and not self.own_nuclei else self.nuclei
        return segmenter if gives else None

    def layers(self, variant: Variant) -> list[str]:
        """Those that a variant computes."""
        wanted = self.own_nuclei or any(NUCLEI in each.plugin.layers for each in self.families)
        own = self.segmenter(variant).plugin.layers()
        return [name for name in LAYERS if name in own or (name == NUCLEI and wanted)]

    def steps_before(self, variant: Variant, family: Step[FeatureFamily]) -> list[Step[Plugin]]:
        """All that a family's values rest on."""
        layers = family.plugin.layers
        sources = [self.source_of(variant, name) for name in (OUTLINES, *layers) if layers]
        return [self.normalizer(variant), *filter(None, sources), family]

    def steps_behind(self, variant: Variant, layer: str) -> list[Step[Plugin]]:
        """All that a layer rests on."""
        steps = self.normalizer(variant), self.segmenter(variant), self.source_of(variant, layer)
        return [step for step in steps if step]

    def coarsest_mpp(self, variant: Variant, family: Step[FeatureFamily]) -> Floats:
        """For each of a family's columns. It is 0 if the variant lacks a layer that they need."""
        sources = [self.source_of(variant, name) for name in family.plugin.layers]
        of_layers = min(
            (each.plugin.coarsest_mpp() if each else 0 for each in sources), default=math.inf
        )
        stated = family.plugin.coarsest_mpp() or math.inf
        return np.minimum([f.coarsest_mpp or stated for f in self.columns[family.alias]], of_layers)

    def bytes_per_mm2(self) -> float:
        finders = {id(self.source_of(v, name)) for v in self.variants for name in self.layers(v)}
        held = [
            s.plugin.bytes_per_mm2() for s in (*self.segmenters, self.nuclei) if id(s) in finders
        ]
        return sum(held) + max((each.plugin.bytes_per_mm2() for each in self.families), default=0)

    def features(self) -> pd.DataFrame:
        """`family`, `unit` and `description`, by column."""
        rows = {
            f"{family}.{feature.name}": (family, feature.unit, feature.description)
            for family, features in self.columns.items()
            for feature in features
        }
        return pd.DataFrame(list(rows.values()), list(rows), ["family", "unit", "description"])

    def outlined(self) -> dict[Variant, str]:
        return {variant: self.layer_name(variant, OUTLINES) for variant in self.variants}

    def meanings(self) -> list[str]:
        """What each column shows, in a pathologist's words."""
        meanings = []
        for step in self.families:
            layer = next(iter(step.plugin.layers), "")
            on_lumens = layer == OUTLINES and set(self.outlined().values()) == {LUMENS}
            for feature in self.columns[step.alias]:
                text = word_meaning(step.plugin, feature.name)
                meanings.append(re.sub(r"\bgland(?=s?\b)", "lumen", text) if on_lumens else text)
        return meanings

    def _check_layers(self) -> None:
        for step in (*self.segmenters, self.nuclei):
            declared_layers_of(step)
        if NUCLEI not in self.nuclei.plugin.layers():
            raise InputError(f"nuclei: the {self.nuclei.reference} finds no nuclei")
        for family in self.families:
            for layer in family.plugin.layers:
                if not any(self.source_of(variant, layer) for variant in self.variants):
                    names = in_words((step.alias for step in self.segmenters), "or")
                    raise InputError(
                        f"the {family.reference} needs the layer '{layer}', which {names} does "
                        "not give. Use a segmenter that does, such as `pretrained`."
                    )


@lru_cache(maxsize=4)
def _worker_recipe(pickled: bytes) -> Recipe:
    registry, methods, own_nuclei = pickle.loads(pickled)
    given = {"nuclei"} if own_nuclei else set()
    return Recipe(Methods.model_construct(given, **methods), registry)


def declared_layers_of(segmenter: Step[Segmenter]) -> list[str]:
    with blame(str(segmenter.reference)):
        layers = list(segmenter.plugin.layers())
    if not {segmenter.plugin.outlines} <= set(layers) <= set(LAYERS):
        raise PluginError(
            f"{segmenter.reference} must set `outlines` to one of its `layers()`, which are "
            f"among {listing(LAYERS)}"
        )
    return layers


def declared_by(family: Step[FeatureFamily]) -> list[Feature | Measure]:
    layers = family.plugin.layers
    if isinstance(layers, str) or not set(layers) <= {OUTLINES, *LAYERS}:
        raise PluginError(
            f"{family.reference} must set `layers` to a tuple of: {listing((OUTLINES, *LAYERS))}"
        )
    with blame(str(family.reference)):
        declared = list(family.plugin.features())
        measures = [each for each in declared if isinstance(each, Measure)]
        named: list[Feature | Measure] = [*measures, *features_of(*declared)]
        names = Counter(each.name.casefold() for each in named)
    if twice := [name for name, count in names.items() if count > 1]:
        raise PluginError(f"{family.reference} declares the feature '{twice[0]}' twice")
    if lost := [each.name for each in measures if not layers or each.layer not in (None, *layers)]:
        raise PluginError(f"{family.reference} must list the layer of '{lost[0]}' in `layers`")
    return declared

"""The plugins that take a region to its features, and the cache key of each step."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, Generic, TypeVar

import pandas as pd
import shapely

from glandwise.cohort.cohort import Region
from glandwise.errors import PluginError, blame
from glandwise.extraction.cache import digest
from glandwise.extraction.sources import core_digest, plugin_digest
from glandwise.paths import typed_path
from glandwise.plugin.base import Plugin
from glandwise.plugin.imaging import Feature, FeatureFamily, Normalizer, Segmenter
from glandwise.plugin.reference import Reference
from glandwise.plugin.registry import Registry
from glandwise.spec.model import Methods

Kind = TypeVar("Kind", bound=Plugin, covariant=True)
VariantName = tuple[str, str]
"""The aliases of a normalizer and a segmenter."""
Keys = dict[tuple[str, ...], str]
"""By the aliases of the steps so far: (), (normalizer,), (normalizer, segmenter), and so on."""


class DeclaredColumns(dict[str, str]):
    """Only declared columns are in the cache key, so reading another must fail, even by `get`."""

    def __missing__(self, column: str) -> str:
        raise LookupError(f"tissue.row has no '{column}': list it in the plugin's columns()")

    def get(self, column: str, default: Any = None) -> str:
        return self[column]


@dataclass(frozen=True)
class Step(Generic[Kind]):
    reference: Reference[Kind]
    plugin: Kind

    @property
    def alias(self) -> str:
        return self.reference.alias

    def row(self, row: Mapping[str, str]) -> DeclaredColumns:
        return DeclaredColumns({column: row[column] for column in self.plugin.columns()})

    def files(self, row: Mapping[str, str], folder: Path) -> list[Path]:
        with blame(str(self.reference)):
            declared = self.plugin.files(self.row(row))
        files = (*self._parameter_files, *declared)
        return list(dict.fromkeys(typed_path(file, folder) for file in files))

    @cached_property
    def fingerprint(self) -> str:
        plugin = self.plugin
        return digest(plugin.kind, plugin.name, plugin.model_dump(), plugin_digest(type(plugin)))

    @cached_property
    def _parameter_files(self) -> list[Path]:
        return Plugin.files(self.plugin, {})


class Recipe:
    """Each normalizer with each segmenter, then each family."""

    def __init__(
        self,
        registry: Registry,
        seed: int,
        normalizers: list[Reference[Normalizer]],
        segmenters: list[Reference[Segmenter]],
        families: list[Reference[FeatureFamily]],
    ) -> None:
        self._arguments = registry, seed, normalizers, segmenters, families
        self.registry, self.seed = registry, seed
        self.normalizers = [Step(each, registry.build(each)) for each in normalizers]
        self.segmenters = [Step(each, registry.build(each)) for each in segmenters]
        self.families = [Step(each, registry.build(each)) for each in families]
        self.declared = {family.alias: declared_features(family) for family in self.families}

    @classmethod
    def of(cls, methods: Methods, registry: Registry) -> "Recipe":
        return cls(
            registry, methods.seed, methods.normalizers, methods.segmenters, methods.features
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Recipe, self._arguments  # references travel to workers; plugins do not

    @property
    def steps(self) -> list[Step[Plugin]]:
        return [*self.normalizers, *self.segmenters, *self.families]

    def variants(self) -> Iterator[VariantName]:
        return ((n.alias, s.alias) for n, s in product(self.normalizers, self.segmenters))

    def features(self) -> pd.DataFrame:
        """`family`, `unit` and `description`, by column."""
        rows = {
            f"{family}.{feature.name}": (family, feature.unit, feature.description)
            for family, features in self.declared.items()
            for feature in features
        }
        return pd.DataFrame(list(rows.values()), list(rows), ["family", "unit", "description"])

    def keys(
        self, region: Region, row: Mapping[str, str], folder: Path, content: Callable[[Path], str]
    ) -> Keys:
        """Each key holds the one before it. No alias and no path is part of any."""
        drawn = None if region.drawn is None else shapely.to_wkb(region.drawn)
        keys: Keys = {(): digest(core_digest(), [*map(content, region.files)], region.mpp, drawn)}
        paths: list[tuple[str, ...]] = [()]
        for stage in (self.normalizers, self.segmenters, self.families):
            for step in stage:
                inputs = step.row(row), [*map(content, step.files(row, folder))]
                for path in paths:
                    keys[*path, step.alias] = digest(
                        keys[path], step.fingerprint, self.seed, inputs
                    )
            paths = [(*path, step.alias) for path in paths for step in stage]
        return keys


def declared_features(family: Step[FeatureFamily]) -> list[Feature]:
    with blame(str(family.reference)):
        features = list(family.plugin.features())
        names = Counter(feature.name.casefold() for feature in features)
    if twice := [name for name, count in names.items() if count > 1]:
        raise PluginError(f"{family.reference} declares the feature '{twice[0]}' twice")
    return features

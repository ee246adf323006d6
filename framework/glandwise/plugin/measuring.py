"""Calls a feature family, holds it to its contract, and summarises what it gives for objects."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from glandwise.arrays import Floats
from glandwise.errors import PluginError, blame
from glandwise.messages import listing
from glandwise.plugin.features import Feature, FeatureFamily, Measure
from glandwise.tissue.objects import Objects
from glandwise.tissue.tissue import Tissue


@dataclass(frozen=True)
class Measurements:
    """What a family gave. What is not defined is NaN."""

    values: Floats
    """In the order of its columns."""
    by_object: dict[str, Floats]
    """By the name of each `Measure`."""


def measure(
    family: FeatureFamily, declared: Sequence[Feature | Measure], tissue: Tissue, culprit: str = ""
) -> Measurements:
    """`tissue` gives the family's row and layers."""
    layers, culprit = family.layers, culprit or f"feature family '{family.name}'"
    first = tissue.layer(layers[0]) if layers else Objects.from_outlines([])
    with blame(culprit):
        given = family.extract(tissue, first)
    _require_names(culprit, given, [each.name for each in declared])
    values: list[float] = []
    by_object = {}
    for each in declared:
        if isinstance(each, Measure):
            objects = tissue.layer(each.layer or layers[0])
            by_object[each.name] = _column(culprit, each, given[each.name], objects)
            values += each.summarise(by_object[each.name]).values()
        else:
            values.append(_number(culprit, each, given[each.name]))
    return Measurements(np.where(np.isfinite(values), values, np.nan), by_object)


def _require_names(culprit: str, given: Any, names: list[str]) -> None:
    if not hasattr(given, "keys"):
        raise PluginError(f"{culprit} must give a dict, not {type(given).__name__}")
    if (keys := set(given.keys())) != set(names):
        raise PluginError(
            f"{culprit} must give exactly the features that it declares. "
            f"Missing: {listing(sorted(set(names) - keys)) or 'none'}. "
            f"Not declared: {listing(sorted(keys - set(names))) or 'none'}."
        )


def _number(culprit: str, feature: Feature, value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError) as error:
        raise PluginError(
            f"{culprit} must give a number for '{feature.name}': {error}. For a value for "
            "each object, declare it as a Measure."
        ) from None


def _column(culprit: str, measure: Measure, values: Any, objects: Objects) -> Floats:
    problem = f"{culprit} must give '{measure.name}' as a number for each object"
    try:
        column = np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise PluginError(f"{problem}: {error}") from None
    if column.shape != (len(objects),):
        raise PluginError(
            f"{problem}, cut ones too: there are {len(objects)}, but it gave shape {column.shape}"
        )
    return np.where(np.isfinite(column) & ~(objects.cut & measure.whole_only), column, np.nan)

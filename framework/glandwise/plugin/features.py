"""The kind of plugin that measures a region, and how it declares what it gives."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, ClassVar

from glandwise.plugin.imaging import OUTLINES, PixelReader

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from glandwise.plugin.statistics import StatisticName
    from glandwise.tissue.objects import Objects
    from glandwise.tissue.tissue import Tissue

STATISTIC_WORDS = {
    **dict.fromkeys(("_sd", "_cv", "_disorder", "_range"), "variation in {}"),
    "_min_max": "uniformity in {}",
    "_p90": "the upper range of {}",
}


@dataclass(frozen=True)
class Feature:
    """One number for a region. Its column is `family.name`."""

    name: str
    unit: str
    """Such as `um` or `um^2`, or `1` for a pure number."""
    description: str
    turn_invariant: bool = False
    """Declares that turning the slide does not change it. The contract checks test this."""
    scale_power: float | None = None
    """Declares that it grows as size ^ this: 0 for a ratio, 1 for a length, 2 for an area."""
    coarsest_mpp: float | None = None
    """On an image with larger pixels, in um, it is missing. By default the family's limit holds."""


@dataclass(frozen=True)
class Measure:
    """One number for each object. The region gets a feature for each of its `statistics`.

    `meaning` follows a statistic's name, as in "Median of a gland's area." The last three fields
    mean what they do in `Feature`.

    >>> area = Measure("area", "um^2", "a gland's area", ("mean", "range"))
    >>> area.summarise([100, 300, float("nan")])
    {'area_mean': 200.0, 'area_range': 200.0}
    """

    name: str
    unit: str
    meaning: str
    statistics: tuple[StatisticName, ...] = ("mean", "median", "sd")
    layer: str | None = None
    """Whose objects it describes. By default, the first of the family's `layers`."""
    whole_only: bool = True
    """Whether objects that the region's edge cuts are left out."""
    turn_invariant: bool = False
    scale_power: float | None = None
    coarsest_mpp: float | None = None

    def features(self) -> list[Feature]:
        """The region's features, such as `area_mean`."""
        from glandwise.plugin.statistics import STATISTICS

        features = []
        for name in self.statistics:
            title, keeps_unit, _ = STATISTICS[name]
            unit = self.unit if keeps_unit else "1"
            power = self.scale_power if keeps_unit or self.scale_power is None else 0
            about = f"{title} of {self.meaning}.", self.turn_invariant, power, self.coarsest_mpp
            features.append(Feature(f"{self.name}_{name}", unit, *about))
        return features

    def summarise(self, values: ArrayLike) -> dict[str, float]:
        """Each feature's value. Values that are NaN or infinite are left out."""
        import numpy as np

        from glandwise.plugin.statistics import STATISTICS, Sample

        values = np.asarray(values, float).ravel()
        sample = Sample(known) if len(known := values[np.isfinite(values)]) else None
        return {
            f"{self.name}_{name}": float(STATISTICS[name].of(sample)) if sample else math.nan
            for name in self.statistics
        }


class FeatureFamily(PixelReader):
    """Measures a group of related features.

    A subclass sets `name`, declares its values in `features` and computes them in `extract`.

    >>> from glandwise import Objects, Tissue
    >>> import numpy as np
    >>> class Size(FeatureFamily):
    ...     name = "size"
    ...     def features(self):
    ...         return [Measure("area", "um^2", "a gland's area", ("mean",))]
    ...     def extract(self, tissue, glands):
    ...         return {"area": glands.areas}
    >>> tissue = Tissue.from_array(np.zeros((50, 50, 3), np.uint8), mpp=2)
    >>> glands = Objects.from_outlines([[(10, 10), (40, 10), (40, 30), (10, 30)]])
    >>> Size().summarise(tissue, glands)
    {'area_mean': 600.0}
    """

    kind = "feature_family"
    layers: ClassVar[tuple[str, ...]] = (OUTLINES,)
    """What it needs, of `lumens`, `glands`, `epithelium` and `nuclei`. `outlines` stands for the
    layer that the segmenter offers to gland families. A family of pixels alone lists none."""
    meanings: ClassVar[Mapping[str, str]] = {}
    """What its features show in a pathologist's words, such as `{"area_*": "the size of glands"}`.
    The first pattern that fits a feature's name counts, and the report words its statistic."""

    def coarsest_mpp(self) -> float | None:
        """On an image with larger pixels, in um, its features are missing."""
        return None

    @abstractmethod
    def features(self) -> Sequence[Feature | Measure]:
        """What `extract` gives, in the order of the columns."""

    @abstractmethod
    def extract(self, tissue: Tissue, objects: Objects, /) -> Mapping[str, ArrayLike]:
        """Return a number for each `Feature` and an array for each `Measure`, by name.

        A measure's array has one value for each object, cut ones included. `objects` is the first
        of `layers`, and `tissue.layer` gives the others. What is not defined is NaN, never 0.
        """

    def summarise(self, tissue: Tissue, objects: Objects, **layers: Objects) -> dict[str, float]:
        """Its columns for one region, outside a run. `layers` gives any others that it needs."""
        from glandwise.plugin.measuring import measure

        layers |= dict.fromkeys(self.layers[:1], objects)
        found = measure(self, self.features(), tissue.for_plugin(tissue.row, layers.__getitem__))
        names = (feature.name for feature in features_of(*self.features()))
        return dict(zip(names, found.values.tolist(), strict=True))


def features_of(*declared: Feature | Measure) -> list[Feature]:
    """The columns that `declared` gives: each feature, and each statistic of each measure.

    >>> [each.name for each in features_of(Measure("area", "um^2", "a gland's area"))]
    ['area_mean', 'area_median', 'area_sd']
    """
    return [
        feature
        for each in declared
        for feature in (each.features() if isinstance(each, Measure) else [each])
    ]


def word_meaning(family: FeatureFamily, feature: str) -> str:
    """Such as "variation in the size of glands". It is empty if the family gives none."""
    fitting = (text for pattern, text in family.meanings.items() if fnmatchcase(feature, pattern))
    form = next((form for end, form in STATISTIC_WORDS.items() if feature.endswith(end)), "{}")
    return form.format(meaning) if (meaning := next(fitting, "")) else ""

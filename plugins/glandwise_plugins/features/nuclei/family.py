"""What nuclei look like, and how they are arranged."""

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from glandwise import Feature, FeatureFamily, Measure, Objects, Tissue
from glandwise_plugins.features import meanings
from glandwise_plugins.features.nuclei.measures import FEATURES, MEASURES
from glandwise_plugins.stains import Stains


class Nuclei(FeatureFamily):
    """Nuclei: their size, shape and chromatin, and their spacing, rows, clumps and alignment."""

    name = "nuclei"
    long_name = "nuclear morphology and arrangement"
    meanings = meanings.NUCLEI
    revision = 1
    layers: ClassVar = ("nuclei",)

    def coarsest_mpp(self) -> float:
        return 2.0

    def bytes_per_mm2(self) -> float:
        return 3e6

    def features(self) -> list[Feature | Measure]:
        return [*FEATURES, *MEASURES]

    def extract(self, tissue: Tissue, nuclei: Objects) -> dict[str, ArrayLike]:
        from glandwise_plugins.features.nuclei import appearance, arrangement, neighbours

        stains = Stains.measure(tissue)
        area = stains.stained_um2 if stains else np.nan
        values = {"density": 1e6 * len(nuclei) / area, "cover": nuclei.areas.sum() / area}
        if not len(nuclei):
            return {**values, **{each.name: np.empty(0) for each in MEASURES}}
        shapes, axes = appearance.measure_shapes(nuclei)
        chromatin = appearance.measure_chromatin(tissue, nuclei, stains)
        broad, inside = arrangement.measure_arrangement(tissue, nuclei, stains)
        close = neighbours.measure_neighbours(nuclei, axes, inside)
        return {**values, **shapes, **chromatin, **close, **broad}

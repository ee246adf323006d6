"""A feature family for glandwise."""

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from glandwise import Feature, FeatureFamily, Measure, Objects, Plugin, Tissue, hookimpl


class MyPlugin(FeatureFamily):
    """The number and the size of the larger glands."""

    name = "my_plugin"
    layers = ("outlines",)  # add "nuclei", and `tissue.layer("nuclei")` gives them
    min_area_um2: float = Field(100, ge=0, description="Smaller glands are ignored.")

    def features(self) -> list[Feature | Measure]:
        return [
            # One number for the region.
            Feature("per_mm2", "1/mm^2", "Glands over the region's area.", turn_invariant=True),
            # One number for each gland. The region gets `area_median` and `area_sd`.
            Measure("area", "um^2", "a gland's area", ("median", "sd"), turn_invariant=True),
        ]

    def extract(self, tissue: Tissue, glands: Objects) -> dict[str, ArrayLike]:
        large = glands.areas >= self.min_area_um2
        return {
            "per_mm2": large.sum() / tissue.area * 1e6,
            "area": np.where(large, glands.areas, np.nan),  # what is not defined is NaN, never 0
        }


@hookimpl
def glandwise_plugins() -> list[type[Plugin]]:
    return [MyPlugin]

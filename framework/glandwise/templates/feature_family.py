"""A feature family for glandwise."""

import numpy as np
from pydantic import Field

from glandwise import Feature, FeatureFamily, Glands, Plugin, Tissue, hookimpl


class MyPlugin(FeatureFamily):
    """The number and the typical size of the larger glands."""

    name = "my_plugin"
    min_area_um2: float = Field(100, ge=0, description="Smaller glands are ignored.")

    def features(self) -> list[Feature]:
        return [
            Feature("per_mm2", "1/mm^2", "Glands over the region's area.", turn_invariant=True),
            Feature("median_area", "um^2", "Median area of a whole gland.", turn_invariant=True),
        ]

    def extract(self, tissue: Tissue, glands: Glands) -> dict[str, float]:
        large = glands.select(glands.areas >= self.min_area_um2)
        areas = large.whole.areas  # a gland that the region's edge cuts has a false size
        return {
            "per_mm2": len(large) / tissue.area * 1e6,
            "median_area": float(np.median(areas)) if len(areas) else np.nan,  # NaN, never 0
        }


@hookimpl
def glandwise_plugins() -> list[type[Plugin]]:
    return [MyPlugin]

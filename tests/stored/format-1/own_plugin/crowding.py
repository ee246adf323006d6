"""A feature family in one file. List it under `plugins:` in a spec, as `own_plugin.yaml` does."""

import numpy as np
from pydantic import Field

from glandwise import Feature, FeatureFamily, Glands, Plugin, Tissue, hookimpl


class Crowding(FeatureFamily):
    """The share of the region that lies in glands above a size."""

    name = "crowding"
    min_area_um2: float = Field(100, ge=0, description="Glands below this area do not count.")

    def features(self) -> list[Feature]:
        return [Feature("covered", unit="fraction", description="Area in glands, of the region's.")]

    def extract(self, tissue: Tissue, glands: Glands) -> dict[str, float]:
        large = glands.areas >= self.min_area_um2
        return {"covered": float(np.sum(glands.areas[large])) / tissue.area}


@hookimpl
def glandwise_plugins() -> list[type[Plugin]]:
    return [Crowding]

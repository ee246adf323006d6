"""A colour normalizer for glandwise."""

import numpy as np
from pydantic import Field

from glandwise import Normalizer, PixelFunction, Plugin, Tissue, hookimpl


class MyPlugin(Normalizer):
    """White balance: scales each channel so that the region's brightest pixels are white."""

    name = "my_plugin"
    percentile: float = Field(99, gt=0, le=100, description="This percentile becomes white.")

    def fit(self, tissue: Tissue) -> PixelFunction:
        white = np.percentile(tissue.sample(10_000), self.percentile, axis=0)
        gain = 255 / np.maximum(white, 1)
        return lambda rgb: np.minimum(np.rint(rgb * gain), 255).astype(np.uint8)


@hookimpl
def glandwise_plugins() -> list[type[Plugin]]:
    return [MyPlugin]

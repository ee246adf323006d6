"""A segmenter for glandwise."""

import numpy as np
from pydantic import Field

from glandwise import Glands, Plugin, Segmenter, Tissue, hookimpl


class MyPlugin(Segmenter):
    """Lumens are the patches that are much brighter than the region's typical pixel."""

    name = "my_plugin"
    outlines = "lumens"  # or "glands", if the outlines take in the epithelium
    contrast: float = Field(60, gt=0, description="Green levels above the region's median.")
    min_area_um2: float = Field(100, ge=0, description="Smaller patches are dropped.")

    def segment(self, tissue: Tissue) -> Glands:
        pixels = tissue.pixels(mpp=2)
        green = pixels.rgb[..., 1]
        bright = pixels.mask & (green > np.median(green[pixels.mask]) + self.contrast)
        glands = Glands.from_labels(bright, pixels.grid)
        return glands.select(glands.areas >= self.min_area_um2)


@hookimpl
def glandwise_plugins() -> list[type[Plugin]]:
    return [MyPlugin]

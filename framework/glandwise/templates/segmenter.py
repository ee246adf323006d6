"""A segmenter for glandwise."""

import numpy as np
from pydantic import Field

from glandwise import Objects, Plugin, Segmenter, Tissue, hookimpl


class MyPlugin(Segmenter):
    """Lumens are the patches that are much brighter than the region's typical pixel."""

    name = "my_plugin"
    outlines = "lumens"  # the layer that gland families measure: "lumens", "glands" or "nuclei"
    contrast: float = Field(60, gt=0, description="Green levels above the region's median.")
    min_area_um2: float = Field(100, ge=0, description="Smaller patches are dropped.")

    def layers(self) -> list[str]:
        return ["lumens"]  # any of "lumens", "glands", "epithelium" and "nuclei"

    def segment(self, tissue: Tissue) -> dict[str, Objects]:
        pixels = tissue.pixels(mpp=2)
        green = pixels.rgb[..., 1]
        bright = pixels.mask & (green > np.median(green[pixels.mask]) + self.contrast)
        lumens = Objects.from_labels(bright, pixels.grid)
        return {"lumens": lumens.select(lumens.areas >= self.min_area_um2)}


@hookimpl
def glandwise_plugins() -> list[type[Plugin]]:
    return [MyPlugin]

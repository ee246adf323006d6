"""Your own ONNX network as a segmenter.

plugins: [own_network.py]
segmenters: [own_network: {model: glands.onnx, mpp: 1.0}]
"""

from pathlib import Path

from pydantic import Field

from glandwise import Objects, Segmenter, Tissue
from glandwise.tissue import Network


class OwnNetwork(Segmenter):
    """Whole glands from a network that reads RGB from 0 to 1, and gives a logit for gland."""

    name = "own_network"
    outlines = "glands"
    model: Path = Field(description="The ONNX file.")
    mpp: float = Field(2.0, gt=0, description="The pixel size that it was trained on, in um.")

    def segment(self, tissue: Tissue) -> Objects:
        pixels = tissue.pixels(self.mpp)
        chances = Network(self.model, reach=128, stride=32).predict(pixels)
        return Objects.from_field(chances[0], pixels.grid, min_area_um2=300)

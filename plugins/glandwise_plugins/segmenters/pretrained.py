"""Glands, their lumens and their epithelium, from a network whose weights ship with glandwise."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pydantic import Field

from glandwise import Objects, Segmenter, Tissue
from glandwise_plugins.segmenters.unet.model_file import SHIPPED, open_network


class Pretrained(Segmenter):
    """Whole glands, their lumens and their epithelium, without any training of your own.

    A small U-Net parts glands wherever a wall of stroma shows, and leaves a solid sheet as one. A
    lumen lies within epithelium, so clefts, vessels, fat and glass are none.
    """

    name = "pretrained"
    long_name = "a U-Net that was pretrained on public prostate and colon images"
    revision = 1
    offers: Literal["lumens", "glands"] = Field(
        "lumens", alias="outlines", description="The layer that gland families measure."
    )
    min_lumen_um2: float = Field(
        80, ge=0, description="A smaller space is no lumen, and counts as epithelium."
    )

    @property
    def outlines(self) -> Literal["lumens", "glands"]:  # type: ignore[override]
        return self.offers

    def layers(self) -> list[str]:
        return ["glands", "lumens", "epithelium"]

    def files(self, row: Mapping[str, str]) -> list[Path]:
        return [SHIPPED]

    def coarsest_mpp(self) -> float:
        return 3.0

    def bytes_per_mm2(self) -> float:
        return 2e6  # in crowded cancer, where the outlines themselves take half of it

    def segment(self, tissue: Tissue) -> dict[str, Objects]:
        from glandwise_plugins.segmenters.unet.layers import SHRINK, trace_layers
        from glandwise_plugins.segmenters.unet.signal import MPP

        pixels = tissue.pixels(MPP)
        chances = open_network(SHIPPED).predict(pixels, SHRINK, threads=tissue.threads)
        return trace_layers(chances, pixels, self.min_lumen_um2)

"""Local binary patterns of each stain."""

from itertools import product
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, field_validator

from glandwise import Feature, FeatureFamily, Floats, Objects, Tissue
from glandwise.tissue import Tile
from glandwise_plugins.features import meanings
from glandwise_plugins.stains import Stains

STAINS = ("haematoxylin", "eosin")
PATTERNS = {
    "dot": "a dot, darker than all eight points round it",
    "tip": "the tip of a thin dark streak",
    "spur": "a sharp corner of something dark",
    "bulge": "the outward-curving edge of something dark",
    "edge": "a straight edge",
    "bay": "the outward-curving edge of something pale",
    "notch": "a sharp corner of something pale",
    "slit": "the tip of a thin pale cleft",
    "hole": "a hole, with no paler point round it",
    "mixed": "a line, a crossing or a grain, with several dark and pale sides",
}
"""The first nine have 0 to 8 neighbours in one arc that are at least as dark."""
ENLARGEMENT = 1.5
TILE = 2048


class Lbp(FeatureFamily):
    """Texture: the share of tissue that is dots, edges, clefts and so on, in each stain."""

    name = "lbp"
    long_name = "local binary patterns"
    meanings = meanings.LBP
    revision = 1
    layers: ClassVar = ()
    scales_um: tuple[Annotated[float, Field(ge=0.25, le=64)], ...] = Field(
        (1.0, 2.0, 4.0), min_length=1, description="The pixel sizes to measure at, in um."
    )

    @field_validator("scales_um")
    @classmethod
    def _refuse_repeats(cls, scales: tuple[float, ...]) -> tuple[float, ...]:
        if len({_label(scale) for scale in scales}) < len(scales):
            raise ValueError("a scale is listed twice")
        return scales

    def coarsest_mpp(self) -> float:
        return ENLARGEMENT * max(self.scales_um)

    def features(self) -> list[Feature]:
        return [
            Feature(
                f"{stain}_{_label(scale)}um_{pattern}",
                "1",
                f"Share of the stained tissue whose {stain}, at {scale:g} um, shows {meaning}.",
                coarsest_mpp=ENLARGEMENT * scale,
            )
            for scale, stain, (pattern, meaning) in product(
                self.scales_um, STAINS, PATTERNS.items()
            )
        ]

    def extract(self, tissue: Tissue, objects: Objects) -> dict[str, float]:
        counts = np.zeros((len(self.scales_um), len(STAINS), len(PATTERNS)))
        if (stains := Stains.measure(tissue)) is not None:
            for at_scale, mpp in zip(counts, self.scales_um, strict=True):
                for tile in tissue.tiles(mpp, TILE, margin_um=mpp):
                    at_scale += count_patterns(tile, stains)
        with np.errstate(invalid="ignore"):
            shares = (counts / counts.sum(axis=2, keepdims=True)).ravel().tolist()
        return {each.name: share for each, share in zip(self.features(), shares, strict=True)}


def count_patterns(tile: Tile, stains: Stains) -> Floats:
    """By stain and pattern: the stained pixels of the mask whose neighbours are in the region."""
    import cv2

    from glandwise_plugins.features.lbp_kernels import count_codes

    inner = cv2.erode(tile.region.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    counted = stains.find_stained(tile) & inner
    # Each mix is blind to the other stain.
    tables = stains.mix(1, -stains.eosin_hue), stains.mix(-1, stains.haematoxylin_hue)
    codes = [count_codes(tile.rgb, table, counted) for table in tables]
    return np.array([np.bincount(PATTERN_OF_CODE, each, len(PATTERNS)) for each in codes])


def _pattern_of(code: int) -> int:
    changes = code ^ (code >> 1 | (code & 1) << 7)
    return code.bit_count() if changes.bit_count() <= 2 else len(PATTERNS) - 1


PATTERN_OF_CODE = [_pattern_of(code) for code in range(256)]


def _label(scale: float) -> str:
    return f"{scale:g}".replace(".", "p")

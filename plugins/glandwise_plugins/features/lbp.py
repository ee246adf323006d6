"""Local binary patterns of each stain."""

from collections.abc import Iterator
from itertools import product
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, field_validator

from glandwise import Bools, Feature, FeatureFamily, Floats, Objects, Pixels, Tissue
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
TILE, STRIP_ROWS = 2048, 48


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
                name,
                "1",
                f"Share of the stained tissue whose {stain}, at {scale:g} um, shows {meaning}.",
                coarsest_mpp=ENLARGEMENT * scale,
            )
            for name, (scale, stain, meaning) in zip(
                self._names(), product(self.scales_um, STAINS, PATTERNS.values()), strict=True
            )
        ]

    def extract(self, tissue: Tissue, objects: Objects) -> dict[str, float]:
        counts = np.zeros((len(self.scales_um), len(STAINS), len(PATTERNS)))
        if (stains := Stains.measure(tissue)) is not None:
            counts[:] = [count_patterns(tissue, mpp, stains) for mpp in self.scales_um]
        with np.errstate(invalid="ignore"):
            shares = (counts / counts.sum(axis=2, keepdims=True)).ravel().tolist()
        return dict(zip(self._names(), shares, strict=True))

    def _names(self) -> list[str]:
        parts = product(map(_label, self.scales_um), STAINS, PATTERNS)
        return [f"{stain}_{scale}um_{pattern}" for scale, stain, pattern in parts]


def count_patterns(tissue: Tissue, mpp: float, stains: Stains) -> Floats:
    """By stain and pattern: the stained pixels whose neighbours are in the region."""
    from glandwise_plugins.features.lbp_kernels import count_codes
    from glandwise_plugins.strips_kernels import find_strips

    # Each mix is blind to the other stain.
    mixes = np.array([stains.mix(1, -stains.eosin_hue), stains.mix(-1, stains.haematoxylin_hue)])
    codes, palest = np.zeros((len(STAINS), 256), np.int64), stains.palest_green
    for pixels, region in _read_parts(tissue, mpp):
        for box in find_strips(pixels.mask, STRIP_ROWS, 1):
            codes += count_codes(pixels.rgb, region, box, mixes, palest)
    return np.array([np.bincount(PATTERN_OF_CODE, each, len(PATTERNS)) for each in codes])


def _read_parts(tissue: Tissue, mpp: float) -> Iterator[tuple[Pixels, Bools]]:
    """With the region's pixels in each. At coarse scales the whole is in memory anyway."""
    if mpp >= tissue.pixels().grid.mpp:
        yield tissue.pixels(mpp), tissue.mask(mpp)
    else:
        yield from ((tile, tile.region) for tile in tissue.tiles(mpp, TILE, margin_um=mpp))


def _pattern_of(code: int) -> int:
    changes = code ^ (code >> 1 | (code & 1) << 7)
    return code.bit_count() if changes.bit_count() <= 2 else len(PATTERNS) - 1


PATTERN_OF_CODE = np.array([_pattern_of(code) for code in range(256)])


def _label(scale: float) -> str:
    return f"{scale:g}".replace(".", "p")

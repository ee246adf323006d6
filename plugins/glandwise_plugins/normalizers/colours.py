"""A sample of colours, parted into glass and stained tissue."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from glandwise import Bools, Bytes, Floats, RegionError

SAMPLE = 100_000
FEWEST_PIXELS = 100  # a 99th percentile needs as many
WHITE = np.full(3, 255.0)

DARKEST_GLASS, GLASS_TINT = 170, 20  # the lowest channel, and the most between two channels
GLASS_SHARE = 0.002
USUAL_GLASS = 240
CLEAR, STAINED = 0.1, 0.2  # optical density in a pixel's darkest channel: glass, and tissue
ONE_STAIN = 0.03  # spread of densities across their main direction, over that along it
SINGLE_STAIN = "the tissue shows a single stain, and normalising needs two"


@dataclass(frozen=True)
class Colours:
    glass: Floats
    """The RGB of light that passed through no tissue."""
    stained: Bytes
    """The pixels of tissue, of shape (n, 3)."""

    @classmethod
    def of(cls, rgb: Bytes) -> Self:
        rgb = np.asfortranarray(rgb)  # numpy is slow along rows of three
        glass = glass_colour(rgb)
        lightest = (glass * np.exp(-STAINED)).astype(np.uint8)
        return cls(glass, keep_rows(rgb, np.any(rgb <= lightest, axis=1)))

    @property
    def densities(self) -> Floats:
        return optical_density(self.stained, self.glass)


def optical_density(rgb: Bytes, glass: Floats) -> Floats:
    densities: Floats = glass / np.maximum(rgb, 1)
    return np.log(densities, out=densities)


def keep_rows(colours: NDArray[Any], kept: Bools) -> NDArray[Any]:
    """`colours[kept]`, with each channel contiguous in memory."""
    return colours.T.compress(kept, axis=1).T


def glass_colour(rgb: Bytes) -> Floats:
    """From the bright, grey pixels. The darker of those are partly tissue."""
    red, green, blue = rgb.T
    low, high = np.minimum(np.minimum(red, green), blue), np.maximum(np.maximum(red, green), blue)
    clear = keep_rows(rgb, (low >= DARKEST_GLASS) & (high - low <= GLASS_TINT))
    if len(clear) > GLASS_SHARE * len(rgb):
        return np.percentile(clear, 75, axis=0)
    return np.full(3, float(high.max(initial=USUAL_GLASS)))


def require_two_stains(densities: Floats, which: str) -> None:
    """One stain's densities lie along one line from the origin, however much there is of it."""
    if len(densities) < FEWEST_PIXELS:
        raise RegionError(
            f"too little tissue to normalise: {len(densities)} sampled pixels are {which}, "
            f"and {FEWEST_PIXELS} are needed"
        )
    noise, across, along = np.linalg.eigvalsh(densities.T @ densities)
    if across - noise < ONE_STAIN**2 * along:
        raise RegionError(SINGLE_STAIN)

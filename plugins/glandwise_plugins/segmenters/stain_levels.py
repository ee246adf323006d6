"""A region's own levels of glass and stain, against which its pixels are measured."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glandwise import Bytes, Floats

SAMPLES = 50_000
RED, GREEN = 0, 1
GLASS_PERCENTILE = 99.5
GLASS_TINT = 0.06  # scanners tint glass by up to this much; more is stain
FAINTEST_NUCLEUS = 0.2  # its haematoxylin, in typical densities


@dataclass(frozen=True)
class StainLevels:
    colours: Bytes
    """A sample of one or more of the region's pixels."""

    @cached_property
    def glass(self) -> Floats:
        """The colour of an empty spot."""
        palest = np.percentile(self.colours, GLASS_PERCENTILE, axis=0)
        return np.asarray(np.maximum(palest, max((1 - GLASS_TINT) * palest.max(), 1)))

    def densities(self, channel: int) -> Floats:
        """The optical density of each of a channel's 256 values."""
        transmitted = np.maximum(np.arange(256), 1) / self.glass[channel]
        return np.asarray(np.maximum(-np.log(transmitted), 0))

    @cached_property
    def typical_density(self) -> float:
        """The median in green, which both stains absorb, weighted so that glass has no say."""
        densities = np.sort(self.densities(GREEN)[self.colours[:, GREEN]])
        stain = np.cumsum(densities)
        return float(densities[np.searchsorted(stain, stain[-1] / 2)])

    def least_green(self, max_density: float, min_contrast: float) -> float:
        """The green of a clear pixel, which has up to a share of the typical density."""
        densities = self.typical_density * np.array([max_density, 1])
        clear, typical = self.glass[GREEN] * np.exp(-densities)
        return float(max(clear, typical + min_contrast))

    def haematoxylin(self, least_green: float) -> tuple[Floats, Floats]:
        """Tables by red and by green, whose difference is 0 in eosin and 1 in a dark nucleus.

        Eosin absorbs little red, so the pixels that absorb least red for their green give its
        colour. Both tables are 0 if the region shows no stain.
        """
        by_red, by_green = self.densities(RED), self.densities(GREEN)
        red, green = by_red[self.colours[:, RED]], by_green[self.colours[:, GREEN]]
        stained = (self.colours[:, GREEN] < least_green) & (green > 0)
        if not stained.any():
            return np.zeros(256), np.zeros(256)
        eosin = np.percentile(red[stained] / green[stained], 10)
        dark, darkest = np.percentile((red - eosin * green)[stained], [95, 99.5])
        # Where nuclei are few or absent, stroma must not be taken for them.
        nucleus = max(dark, darkest / 2, FAINTEST_NUCLEUS * self.typical_density)
        return by_red / nucleus, eosin * by_green / nucleus

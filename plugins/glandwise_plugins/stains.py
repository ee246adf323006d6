"""Haematoxylin and eosin in a region's own colours, for the plugins that look at nuclei."""

import weakref
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from glandwise import Bytes, Floats, Pixels, Tissue
from glandwise_plugins.segmenters.stain_levels import GLASS_PERCENTILE, GLASS_TINT

FLARE = 15  # added to each value, as scanners differ most in the darkest ones
STAINED = 0.25  # of the typical density; what is paler is glass or lumen
FAINTEST_STAIN = 0.02  # an optical density
EOSIN_PERCENTILE, DARK_PERCENTILE = 10, 99
EOSIN_REMOVED = 0.7  # removing all of it would make pale gaps look like nuclei
FAINTEST_NUCLEUS = 0.4  # above the background, in typical densities
FAINTEST_LIMITS = (0.08, 0.25)  # the same as an optical density
FULL_SCALE = 2.0  # 255 in `nuclear_table`, in units of `dark`


@dataclass(frozen=True)
class Stains:
    """Levels that are taken from all of a region's pixels at 2 um, and from no others."""

    red: Floats
    """The optical density of each of the 256 values of red, against the region's glass."""
    green: Floats
    typical: float
    """The median density in green, weighted by density so that glass has no say."""
    eosin_hue: float
    """Red density over green density in the pinkest pixels."""
    haematoxylin_hue: float
    """The same in the bluest pixels."""
    background: float
    """The haematoxylin of the median stained pixel."""
    dark: float
    """The haematoxylin of a dark nucleus."""
    stained_um2: float

    @staticmethod
    def measure(tissue: Tissue) -> Stains | None:
        """None for a region without stain, such as blank glass or noise.

        Plugins share a region's pixels, and so share this for as long as those live.
        """
        pixels = tissue.pixels()
        if id(pixels) not in _MEASURED:
            _MEASURED[id(pixels)] = Stains._measure_pixels(pixels)
            weakref.finalize(pixels, _MEASURED.pop, id(pixels), None)
        return _MEASURED[id(pixels)]

    @classmethod
    def _measure_pixels(cls, pixels: Pixels) -> Self | None:
        from glandwise_plugins.stains_kernels import count_colours

        counts, roughness = count_colours(pixels.rgb, pixels.mask)
        by_channel = counts.sum(axis=1), counts.sum(axis=0)
        if not counts.any() or _is_noise(by_channel[1], roughness):
            return None
        palest = np.array([_percentiles(np.arange(256), n, GLASS_PERCENTILE) for n in by_channel])
        glass = np.maximum(palest, (1 - GLASS_TINT) * palest.max())[:, None]
        by_red, by_green = np.maximum(np.log((glass + FLARE) / (np.arange(256) + FLARE)), 0)
        typical = float(_percentiles(by_green, by_channel[1] * by_green, 50))
        if typical < FAINTEST_STAIN:
            return None

        stained = (counts > 0) & (by_green > STAINED * typical)
        reds, greens = np.divmod(np.flatnonzero(stained), 256)
        red, green, weights = by_red[reds], by_green[greens], counts[reds, greens]
        pink, blue = _percentiles(red / green, weights, [EOSIN_PERCENTILE, DARK_PERCENTILE])
        nuclear = red - EOSIN_REMOVED * pink * green
        background, dark = _percentiles(nuclear, weights, [50, DARK_PERCENTILE])
        # Where nuclei are few or absent, stroma must not be taken for them.
        faintest = background + np.clip(FAINTEST_NUCLEUS * typical, *FAINTEST_LIMITS)
        area = weights.sum() * pixels.grid.mpp**2
        return cls(by_red, by_green, typical, pink, blue, background, max(dark, faintest), area)

    def mix(self, red: float, green: float) -> tuple[Floats, Floats]:
        """The two terms of a weighted sum of the densities, by red and by green value."""
        return red * self.red, green * self.green

    @cached_property
    def nuclear_table(self) -> Bytes:
        """A table of haematoxylin in 8 bits, by red and green value."""
        from glandwise_plugins.stains_kernels import tabulate_sums

        return tabulate_sums(*self.mix(self.steps, -self.steps * EOSIN_REMOVED * self.eosin_hue))

    @property
    def steps(self) -> float:
        """The steps of `nuclear_table` in one unit of density."""
        return 255 / (FULL_SCALE * self.dark)

    @property
    def palest_green(self) -> int:
        """A pixel whose green is under this is neither glass nor lumen."""
        return int(np.count_nonzero(self.green > STAINED * self.typical))


_MEASURED: dict[int, Stains | None] = {}


def _is_noise(counts: NDArray[np.int64], roughness: float) -> bool:
    """Adjacent pixels of tissue are alike. In noise, their mean squared gap is 2 variances."""
    values = np.arange(256) - np.average(np.arange(256), weights=counts)
    return bool(roughness > 1.7 * np.average(values**2, weights=counts))


def _percentiles(values: ArrayLike, weights: ArrayLike, percents: ArrayLike) -> Floats:
    """Each is one of the values. Unlike numpy's, it takes weights that are all 0."""
    order = np.argsort(values)
    totals = np.cumsum(np.take(weights, order))
    places = np.searchsorted(totals, np.multiply(percents, totals[-1] / 100))
    return np.asarray(np.take(values, order[places]), float)

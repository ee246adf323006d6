"""Lumens grown from peaks of lightness (Monaco's method, as Lee 2014 uses it)."""

from typing import Annotated

import numpy as np
from pydantic import Field

from glandwise import Bools, Bytes, Glands, Ints, OneOrMore, Tissue
from glandwise.tissue import Grid
from glandwise_plugins.segmenters.fading import read_restored
from glandwise_plugins.segmenters.lumens import LumenSegmenter, MaxDensity, MinArea, outermost
from glandwise_plugins.segmenters.stain_levels import GREEN, SAMPLES, StainLevels

TRACING_MPP = 2.0
FLAT = 1e-3  # smaller differences in smoothed lightness are rounding noise


class RegionGrowing(LumenSegmenter):
    """Lumens: regions grown from peaks of lightness, to where their boundary is strongest."""

    name = "region_growing"
    long_name = "region growing of lumens, as in Lee et al. 2014"
    revision = 2
    mpp: float = Field(8, ge=2, le=16, description="The scale to work at, in um per pixel.")
    sigmas_um: OneOrMore[Annotated[float, Field(ge=2, le=1000)]] = Field(
        [200, 100, 50, 25],
        min_length=1,
        description="Seeds are the peaks of the lightness after a blur with each of these sigmas.",
    )
    box_sigmas: float = Field(
        12, ge=1, le=50, description="A region grows in a box this many sigmas wide."
    )
    max_density: MaxDensity = 0.4
    min_clear_share: float = Field(
        0.5, ge=0, le=1, description="A region with a smaller share of clear pixels is tissue."
    )
    min_area_um2: MinArea = 100

    def coarsest_mpp(self) -> float:
        return self.mpp

    def segment(self, tissue: Tissue) -> Glands:
        import cv2

        from glandwise_plugins.segmenters.region_growing_kernels import strongest_regions

        pixels, colours = read_restored(tissue, self.mpp, SAMPLES)
        if not len(colours):
            return Glands.from_outlines([])
        levels = StainLevels(colours)
        lightness = np.asarray(cv2.cvtColor(pixels.rgb, cv2.COLOR_RGB2Lab)[..., 0], np.uint8)
        clear = pixels.rgb[..., GREEN] >= levels.least_green(self.max_density, self.min_contrast)
        shares = strongest_regions(
            np.pad(lightness, 1),
            np.pad(pixels.mask, 1),
            np.pad(clear, 1),
            self._seeds(lightness, pixels.mask) + np.array([1, 1, 0]),
            self.min_area_um2 / self.mpp**2,
            self.min_clear_share,
        )
        return outermost(self._outlines(shares[1:-1, 1:-1], pixels.grid, tissue))

    def _seeds(self, lightness: Bytes, mask: Bools) -> Ints:
        """Each seed's row, its column, and how far its box reaches."""
        seeds = []
        for sigma in np.divide(self.sigmas_um, self.mpp):
            places = peaks(lightness, mask, sigma)
            seeds.append(np.insert(places, 2, int(self.box_sigmas * sigma / 2), axis=1))
        return np.concatenate(seeds)

    def _outlines(self, shares: Bytes, coarse: Grid, tissue: Tissue) -> Glands:
        """They are traced on finer pixels, so that they show no steps."""
        import cv2

        factor = round(self.mpp / TRACING_MPP)
        window = (factor * n for n in (coarse.left, coarse.top, coarse.width, coarse.height))
        fine = cv2.resize(shares, None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC)
        return self.candidates(np.asarray(fine, np.uint8), Grid(self.mpp / factor, *window), tissue)


def peaks(lightness: Bytes, mask: Bools, sigma: float) -> Ints:
    """The row and column of each maximum of the smoothed region. A plateau gives one."""
    import cv2

    total, weight = (
        cv2.GaussianBlur(image.astype(np.float32), (0, 0), sigma, borderType=cv2.BORDER_CONSTANT)
        for image in (lightness * mask, mask)
    )
    smooth = np.where(mask, np.rint(total / np.maximum(weight, 1e-9) / FLAT), -1)
    around = np.ones((3, 3), np.uint8)
    tops = mask & (smooth == cv2.dilate(smooth, around))
    plateaus = cv2.connectedComponents(tops.view(np.uint8))[1][tops]
    # A terrace is flat too, but goes on into pixels that have a higher neighbour.
    terraces = plateaus[(smooth == cv2.dilate(np.where(tops, -1, smooth), around))[tops]]
    names, firsts = np.unique(plateaus, return_index=True)
    return np.argwhere(tops)[np.sort(firsts[~np.isin(names, terraces)])]

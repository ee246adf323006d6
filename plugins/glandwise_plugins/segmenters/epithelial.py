"""Lumens that are lined by epithelium, told from other clear spaces by their walls."""

import math

import numpy as np
from pydantic import Field

from glandwise import Bools, Bytes, Glands, Pixels, Tissue
from glandwise_plugins.segmenters.fading import read_restored
from glandwise_plugins.segmenters.lumens import (
    LumenSegmenter,
    MaxDensity,
    MaxRaggedness,
    MinArea,
    MinLumenShare,
    Smoothing,
    outermost,
)
from glandwise_plugins.segmenters.stain_levels import GREEN, SAMPLES, StainLevels
from glandwise_plugins.segmenters.walls import Walls

LEAK_SMOOTHING = 1.5  # times `smoothing_um`, to seal the gaps between pale cells


class Epithelial(LumenSegmenter):
    """Lumens: clear spaces with nuclei all round them, in a wall of cells and not of fibres.

    It needs no training, and measures stain against the region's own glass, tissue and nuclei.
    """

    name = "epithelial"
    long_name = "detection of lumens that are lined by epithelium"
    revision = 2
    mpp: float = Field(1.5, ge=0.5, le=3, description="The scale to work at, in um per pixel.")
    max_density: MaxDensity = 0.4
    empty_density: float = Field(
        0.15,
        gt=0,
        le=1,
        description="The same share for a second search, which finds the lumens that had run "
        "into pale cytoplasm or stroma.",
    )
    wall_um: float = Field(30, ge=5, le=200, description="How far from a lumen its nuclei may lie.")
    lined_share: float = Field(
        0.85, gt=0, le=1, description="The share of an outline that must have nuclei behind it."
    )
    min_nuclei: float = Field(
        0.35,
        ge=0,
        description="The haematoxylin that a wide space needs behind its outline, as a share of "
        "that in the region's dark nuclei.",
    )
    min_nuclei_pale: float = Field(
        0.15, ge=0, description="The same for a wide space in a wall without fibres."
    )
    min_nuclei_narrow: float = Field(
        0.26, ge=0, description="The same for a narrow space, whose wall must be without fibres."
    )
    wide_um: float = Field(
        6,
        ge=0,
        description="A space is wide from this 2 area / perimeter: a slit's width, or a circle's "
        "radius.",
    )
    min_isotropy: float = Field(
        0.84,
        ge=0,
        le=1,
        description="A wall is without fibres if its texture is this even in direction: 0 for "
        "parallel lines, and 1 for no direction at all.",
    )
    smoothing_um: Smoothing = 2
    min_area_um2: MinArea = 30
    # The wall tells glass and stroma from lumens, so lumens may be more folded or filled.
    min_lumen_share: MinLumenShare = 0.4
    max_raggedness: MaxRaggedness = 40

    def coarsest_mpp(self) -> float:
        return 2 * self.mpp

    def segment(self, tissue: Tissue) -> Glands:
        pixels, colours = read_restored(tissue, self.mpp, SAMPLES)
        if not len(colours):
            return Glands.from_outlines([])
        levels = StainLevels(colours)
        clear, empty = (
            levels.least_green(density, self.min_contrast)
            for density in (self.max_density, self.empty_density)
        )
        walls = Walls(pixels, levels, clear)
        first = self._lined(_at_least(pixels, clear), pixels, tissue, walls)
        rest = _at_least(pixels, empty)
        rest[first.labels(pixels.grid) > 0] = 0
        sealing = self.model_copy(update={"smoothing_um": LEAK_SMOOTHING * self.smoothing_um})
        second = sealing._lined(rest, pixels, tissue, walls)
        return outermost(Glands.from_outlines([*first, *second.select(self._wide(second))]))

    def _lined(self, clear: Bytes, pixels: Pixels, tissue: Tissue, walls: Walls) -> Glands:
        spaces = self.candidates(clear, pixels.grid, tissue)
        nuclei, wide = (
            walls.nuclei(spaces, clear, self.wall_um, self.lined_share),
            self._wide(spaces),
        )
        lined = wide & (nuclei >= self.min_nuclei)
        doubtful = ~lined & (nuclei >= np.where(wide, self.min_nuclei_pale, self.min_nuclei_narrow))
        lined[doubtful] = walls.isotropy(spaces.select(doubtful)) >= self.min_isotropy
        return spaces.select(lined)

    def _wide(self, spaces: Glands) -> Bools:
        return 2 * spaces.areas >= self.wide_um * spaces.perimeters


def _at_least(pixels: Pixels, green: float) -> Bytes:
    """255 for the region's pixels that have this much green."""
    import cv2

    chosen = np.asarray(cv2.extractChannel(pixels.rgb, GREEN), np.uint8)
    cv2.threshold(chosen, math.ceil(green) - 1, 255, cv2.THRESH_BINARY, dst=chosen)
    chosen *= pixels.mask
    return chosen

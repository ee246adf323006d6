"""What the pixels show at each place: how dense, how clear and how detailed it is."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from glandwise.arrays import Bools, Bytes, Floats
from glandwise.tissue.grid import Grid, Pixels
from glandwise.usable.masks import CELL_UM, local_mean, opened, sample_of, share_of, square

UNIT = 80
"""Optical densities are natural logarithms, kept in bytes as this many steps to 1."""
LEAST_TINT = 0.035  # by which the green density of stain exceeds the mean of red and blue
FLAT_LEVELS, FLAT_UM = 9, 60  # glass varies by no more grey levels over this distance
PALEST_STAIN, DARKEST_GLASS = 185, 150  # least green of pink glass, and of any other
LEAST_GLASS = 25  # cells
PADDING = 253  # scanners fill what they skipped with pure white


class Maps:
    """On a grid of `CELL_UM`. Colours are relative to the glass, where there is any to see."""

    def __init__(self, pixels: Pixels) -> None:
        """`pixels` are half a cell wide, and their grid starts on a cell's corner."""
        old = self.fine_grid = pixels.grid
        self.fine_green = pixels.rgb[..., 1]
        self.grid = Grid(
            CELL_UM, old.left // 2, old.top // 2, -(-old.width // 2), -(-old.height // 2)
        )
        self.channels = [np.asarray(each, np.uint8) for each in cv2.split(halved(pixels.rgb))]
        everything = np.ones(self.grid.shape, bool)
        self.scanned: Bools = (
            everything
            if pixels.mask.all()
            else halved(pixels.mask.view(np.uint8) * np.uint8(255)) > 200
        )

    def sample_colours(self, mask: Bools) -> Bytes:
        """Of shape (n, 3)."""
        return np.column_stack([sample_of(each, mask) for each in self.channels])

    def forget(self, *maps: str) -> None:
        """Free maps that are no longer needed. Each takes up to 400 MB for a whole mount."""
        for name in maps:
            vars(self).pop(name, None)

    @cached_property
    def white(self) -> Floats:
        """The colour of the glass."""
        red, green, blue = self.channels
        unstained = cv2.subtract(cv2.addWeighted(red, 0.5, blue, 0.5, 0), green) < 4
        flat = (
            cv2.morphologyEx(local_mean(green, 12), cv2.MORPH_GRADIENT, square(FLAT_UM))
            <= FLAT_LEVELS
        )
        unstained &= cv2.min(red, blue) >= DARKEST_GLASS - 20
        could_be = ((green >= PALEST_STAIN) | (unstained & (green >= DARKEST_GLASS))) & self.scanned
        glass = flat & could_be
        tinted = glass & (green < PADDING)
        chosen = tinted if 10 * np.count_nonzero(tinted) > np.count_nonzero(glass) else glass
        if np.count_nonzero(chosen) < LEAST_GLASS:  # small lumens may show its colour
            chosen = could_be & unstained & (green >= np.percentile(green[::2, ::2], 99))
        if np.count_nonzero(chosen) < LEAST_GLASS:
            return np.full(3, 255.0)
        white = np.asarray(np.median(self.sample_colours(chosen), axis=0), float)
        # Faded stroma can be as flat and as pale as tinted glass, but its lumens are paler still.
        paler = opened(np.asarray(green > white[1] + FLAT_LEVELS) & (green < PADDING), 8)
        if np.count_nonzero(paler) > np.count_nonzero(chosen) / 4:
            return np.asarray(np.median(self.sample_colours(paler), axis=0), float)
        return white

    @cached_property
    def density(self) -> list[Bytes]:
        """Red, green and blue."""
        return [self._density(channel, n) for n, channel in enumerate(self.channels)]

    @cached_property
    def mean_density(self) -> list[Bytes]:
        """Over a few cells of the tissue."""
        return [local_mean(channel, 20) for channel in self.density]

    @cached_property
    def floor(self) -> list[Bytes]:
        """The density of the clearest spots nearby. Tissue has such spots; ink and folds do not."""
        clearest = (cv2.morphologyEx(each, cv2.MORPH_OPEN, square(20)) for each in self.density)
        return [local_mean(each, 28) for each in clearest]

    @cached_property
    def stained(self) -> Bools:
        """Both stains absorb green most. Glass and shadows absorb all colours alike."""
        # Noise tints single cells of the glass, but not their surroundings too.
        here, around = _tint(*self.density), _tint(*self.mean_density)
        return np.asarray((here >= LEAST_TINT * UNIT) & (around >= 1)) & self.scanned

    @cached_property
    def detailed(self) -> Bools:
        """Where there is structure of the size of cells."""
        green = self.channels[1]
        # Along a slope or an edge, as of ink, opening and closing change nothing.
        low, high = (
            cv2.morphologyEx(green, op, square(12)) for op in (cv2.MORPH_OPEN, cv2.MORPH_CLOSE)
        )
        return np.asarray(cv2.subtract(high, low) >= FLAT_LEVELS) & self.scanned

    def _density(self, channel: Bytes, index: int) -> Bytes:
        steps = UNIT * np.log(self.white[index] / np.maximum(np.arange(256), 1))
        return np.asarray(cv2.LUT(channel, np.rint(steps).clip(0, 255).astype(np.uint8)), np.uint8)


def _tint(red: Bytes, green: Bytes, blue: Bytes) -> Bytes:
    return np.asarray(cv2.subtract(green, cv2.addWeighted(red, 0.5, blue, 0.5, 0)), np.uint8)


def halved(image: Bytes) -> Bytes:
    """The means of 2 x 2 pixels. An odd last row or column counts twice."""
    height, width = image.shape[:2]
    if min(height, width) < 2:
        return np.ascontiguousarray(image[::2, ::2])
    even = image[: height // 2 * 2, : width // 2 * 2]
    small = cv2.resize(even, (width // 2, height // 2), interpolation=cv2.INTER_AREA)
    if not (height % 2 or width % 2):
        return np.asarray(small, np.uint8)
    padded = cv2.copyMakeBorder(small, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    return np.asarray(padded, np.uint8)


@dataclass(frozen=True)
class Typical:
    """The section's own densities, in steps of `UNIT`."""

    floor: list[float]
    colour: list[float]
    nuclear: float
    """The red density above which a cell holds a nucleus."""

    @classmethod
    def of(cls, maps: Maps, stained: Bools) -> Self:
        """From the cells with detail, which ink lacks. If none has any, from the paler ones."""
        tissue = stained & maps.detailed
        if share_of(tissue, stained) < 0.02:
            tissue = stained & (maps.density[1] < UNIT)
        if not tissue.any():
            return cls([0, 0, 0], [0, 0, 0], UNIT)
        floor = [float(np.median(sample_of(each, tissue))) for each in maps.floor]
        samples = [sample_of(each, tissue) for each in maps.density]
        nuclear = float(np.percentile(samples[0], [50, 99]) @ [0.65, 0.35])
        return cls(floor, [float(np.median(each)) for each in samples], nuclear)

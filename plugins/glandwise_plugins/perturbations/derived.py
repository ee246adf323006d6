"""Pyramids whose pixels are computed from another's, block by block."""

from abc import abstractmethod

import numpy as np

from glandwise import Bools, Bytes, Floats, Ints, Tissue
from glandwise.tissue import Block, Pyramid, Slide


class Derived(Pyramid):
    """It has the levels of its source."""

    def __init__(self, slide: Slide) -> None:
        self.source, self._slide = slide.pyramid, slide

    def downsample(self, level: int) -> Floats:
        return self.source.downsample(level)

    def source_pixel(self, level: int) -> Floats:
        """Its width and height in um."""
        return self._slide.pixel_size(level)

    def read_source(self, level: int, start: Ints, stop: Ints) -> tuple[Block, Ints]:
        """What the level has between two corners (x, y), and the corner at which that starts."""
        size = np.array(self.source.sizes[level])
        start = np.clip(start, 0, size - 1)
        extent = np.clip(stop, start + 1, size) - start
        return self.source.read(level, *start.tolist(), *extent.tolist()), start


class Filtered(Derived):
    """Each pixel depends on those near it. Blocks are read with a margin, so they have no seams."""

    def __init__(self, slide: Slide) -> None:
        super().__init__(slide)
        self.sizes, self.properties = self.source.sizes, self.source.properties

    @abstractmethod
    def widen(self, level: int, start: Ints, stop: Ints) -> tuple[Ints, Ints]:
        """The corners of all that a window depends on."""

    @abstractmethod
    def filter(self, level: int, rgb: Bytes, scanned: Bools | None) -> Bytes: ...

    def read(self, level: int, left: int, top: int, width: int, height: int) -> Block:
        corner = np.array([left, top])
        wider = self.widen(level, corner, np.array([left + width, top + height]))
        (rgb, scanned), start = self.read_source(level, *wider)
        x, y = corner - start
        window = np.s_[y : y + height, x : x + width]
        filtered = self.filter(level, rgb, scanned)
        return filtered[window], None if scanned is None else scanned[window]

    def under(self, tissue: Tissue) -> Tissue:
        """The same region, with these pixels."""
        return tissue.on(Slide(self, tissue.slide.info.mpp), tissue.outline)

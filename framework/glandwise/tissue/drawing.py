"""Pictures of a region with lines drawn on it."""

from collections.abc import Iterable

import cv2
import numpy as np
import shapely

from glandwise.arrays import Floats
from glandwise.tissue.glands import Glands
from glandwise.tissue.tissue import Tissue

Colour = tuple[int, int, int]
WHOLE, CUT, REGION = (0, 158, 115), (230, 159, 0), (0, 70, 255)
SIDE = 640
SUBPIXEL_BITS = 4


class Canvas:
    """A region's pixels, at most `side` wide and tall. Lines are (n, 2) arrays in um."""

    def __init__(self, tissue: Tissue, side: int = SIDE) -> None:
        left, top, right, bottom = tissue.bounds
        mpp = max(max(right - left, bottom - top) / (side - 1), *tissue.slide.info.mpp)
        pixels = tissue.pixels(mpp)
        self.rgb, self._grid = pixels.rgb.copy(), pixels.grid

    def draw(self, lines: Iterable[Floats], colour: Colour, closed: bool = True) -> None:
        width = 1 + (max(self.rgb.shape) > 200)
        points = self._fixed_point(lines)
        cv2.polylines(self.rgb, points, closed, colour, width, cv2.LINE_AA, SUBPIXEL_BITS)

    def fill(self, outlines: Iterable[Floats], colour: Colour) -> None:
        cv2.fillPoly(self.rgb, self._fixed_point(outlines), colour, cv2.LINE_AA, SUBPIXEL_BITS)

    def fade(self) -> None:
        """Make the tissue pale, so that what is drawn next stands out."""
        self.rgb = self.rgb // 2 + 128

    def encode(self, suffix: str = ".jpg") -> bytes:
        quality = [cv2.IMWRITE_JPEG_QUALITY, 80] if suffix == ".jpg" else []
        return cv2.imencode(suffix, cv2.cvtColor(self.rgb, cv2.COLOR_RGB2BGR), quality)[1].tobytes()

    def _fixed_point(self, lines: Iterable[Floats]) -> list[np.typing.NDArray[np.int32]]:
        scaled = ((self._grid.to_pixels(line) - 0.5) * 2**SUBPIXEL_BITS for line in lines)
        return [np.rint(line).astype(np.int32) for line in scaled]


def overlay(tissue: Tissue, glands: Glands, side: int = SIDE) -> Canvas:
    """The region's edge in blue, cut glands in orange and whole ones in green."""
    canvas = Canvas(tissue, side)
    edges = shapely.get_rings(shapely.get_parts(tissue.outline))
    canvas.draw(map(shapely.get_coordinates, edges), REGION)
    canvas.draw(glands.select(glands.cut), CUT)
    canvas.draw(glands.whole, WHOLE)
    return canvas

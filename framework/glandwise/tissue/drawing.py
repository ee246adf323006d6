"""Pictures of a region with lines drawn on it."""

import io
from collections.abc import Iterable, Mapping
from dataclasses import astuple
from typing import Any, Self

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray
from PIL import Image

from glandwise.arrays import Floats
from glandwise.tissue.grid import Bounds, Grid
from glandwise.tissue.tissue import Tissue

Colour = tuple[int, int, int]
SIDE = 768
SUBPIXEL_BITS = 4
QUALITY = 78


class Canvas:
    """A region's pixels, at most `side` wide and tall. Lines are (n, 2) arrays in um."""

    def __init__(self, tissue: Tissue, side: int = SIDE, bounds: Bounds | None = None) -> None:
        """`bounds` shows more of the slide than the region's own box."""
        if bounds is not None and bounds != tissue.bounds:
            tissue = tissue.within(shapely.box(*bounds))
        left, top, right, bottom = tissue.bounds
        mpp = max(max(right - left, bottom - top) / (side - 1), *tissue.slide.info.mpp)
        pixels = tissue.pixels(mpp)
        self.rgb, self.grid = pixels.rgb.copy(), pixels.grid

    def arrays(self) -> dict[str, NDArray[Any]]:
        """The picture in a compact form that a `RegionTask` can give."""
        jpeg = np.frombuffer(self.encode(quality=QUALITY), np.uint8)
        return {"jpeg": jpeg, "grid": np.array(astuple(self.grid))}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """What `arrays` gave."""
        canvas = cls.__new__(cls)
        canvas.rgb = np.asarray(Image.open(io.BytesIO(arrays["jpeg"].tobytes()))).copy()
        canvas.grid = cls.grid_in(arrays)
        return canvas

    @staticmethod
    def grid_in(arrays: Mapping[str, NDArray[Any]]) -> Grid:
        """The grid of what `arrays` gave, without decoding its pixels."""
        mpp, *window = arrays["grid"].tolist()
        return Grid(mpp, *map(int, window))

    def draw(
        self, lines: Iterable[Floats], colour: Colour, closed: bool = True, thin: bool = False
    ) -> None:
        """Draw lines in a colour of red, green and blue, each from 0 to 255."""
        width = 1 if thin or max(self.rgb.shape) <= 200 else 2
        points = self._fixed_point(lines)
        cv2.polylines(self.rgb, points, closed, colour, width, cv2.LINE_AA, SUBPIXEL_BITS)

    def fill(self, outlines: Iterable[Floats], colour: Colour) -> None:
        """Paint the inside of closed lines."""
        cv2.fillPoly(self.rgb, self._fixed_point(outlines), colour, cv2.LINE_AA, SUBPIXEL_BITS)

    def fade(self) -> None:
        """Make the tissue pale, so that what is drawn next stands out."""
        self.rgb = self.rgb // 2 + 128

    def encode(self, suffix: str = ".jpg", quality: int = QUALITY) -> bytes:
        """The content of a `.jpg` or `.png` file."""
        options = [cv2.IMWRITE_JPEG_QUALITY, quality] if suffix == ".jpg" else []
        return cv2.imencode(suffix, cv2.cvtColor(self.rgb, cv2.COLOR_RGB2BGR), options)[1].tobytes()

    def _fixed_point(self, lines: Iterable[Floats]) -> list[np.typing.NDArray[np.int32]]:
        scaled = ((self.grid.to_pixels(line) - 0.5) * 2**SUBPIXEL_BITS for line in lines)
        return [np.rint(line).astype(np.int32) for line in scaled]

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
from glandwise.tissue.objects import Objects
from glandwise.tissue.outlines import rasterise
from glandwise.tissue.tissue import Tissue

Colour = tuple[int, int, int]
WHOLE, CUT, REGION = (0, 158, 115), (230, 159, 0), (0, 70, 255)
SECOND_LAYER = (255, 235, 60)
LEFT_OUT = {
    "glass": (150, 150, 150),
    "ink": (0, 200, 220),
    "fold": (213, 94, 0),
    "dark patch": (255, 255, 0),
    "fat": (120, 150, 40),
}
SMALL_UM2 = 80.0  # nuclei would vanish under thick lines
KEY_LINE = 16
SIDE = 640
SUBPIXEL_BITS = 4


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
        jpeg = np.frombuffer(self.encode(quality=90), np.uint8)
        return {"jpeg": jpeg, "grid": np.array(astuple(self.grid))}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        canvas, (mpp, *window) = cls.__new__(cls), arrays["grid"].tolist()
        canvas.rgb = np.asarray(Image.open(io.BytesIO(arrays["jpeg"].tobytes()))).copy()
        canvas.grid = Grid(mpp, *map(int, window))
        return canvas

    def draw(
        self, lines: Iterable[Floats], colour: Colour, closed: bool = True, thin: bool = False
    ) -> None:
        width = 1 if thin or max(self.rgb.shape) <= 200 else 2
        points = self._fixed_point(lines)
        cv2.polylines(self.rgb, points, closed, colour, width, cv2.LINE_AA, SUBPIXEL_BITS)

    def hatch(self, area: shapely.Geometry, colour: Colour) -> None:
        """Stripes, through which the tissue can still be judged."""
        rows, columns = np.nonzero(rasterise(area, self.grid))
        striped = (rows + columns) % 7 < 2
        self.rgb[rows[striped], columns[striped]] = colour
        self.draw(edges_of(area), colour, thin=True)

    def add_scale_bar(self) -> None:
        """At the top left: a round length of at most a quarter of the picture's width."""
        room = self.grid.mpp * max(self.grid.width / 4, 40)
        length = max(n for n in np.array([1, 2, 5]) * 10 ** np.floor(np.log10(room)) if n <= room)
        pixels = round(length / self.grid.mpp)
        self.rgb[:22, : max(pixels, 54) + 8] = 255
        self.rgb[3:6, 4 : 4 + pixels] = 0
        label = f"{length:g} um" if length < 1000 else f"{length / 1000:g} mm"
        cv2.putText(
            self.rgb, label, (4, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.4, (0, 0, 0), 1, cv2.LINE_AA
        )

    def add_key(self, colours: Mapping[str, Colour]) -> None:
        """A strip below the picture that names colours. Nothing can be drawn after it."""
        strip = np.full((KEY_LINE * len(colours), self.rgb.shape[1], 3), 255, np.uint8)
        for line, (name, colour) in enumerate(colours.items()):
            top = line * KEY_LINE
            strip[top + 4 : top + KEY_LINE - 3, 4:16] = colour
            place = 20, top + KEY_LINE - 4
            cv2.putText(
                strip, name, place, cv2.FONT_HERSHEY_SIMPLEX, 0.4, (0, 0, 0), 1, cv2.LINE_AA
            )
        self.rgb = np.vstack([self.rgb, strip])

    def fill(self, outlines: Iterable[Floats], colour: Colour) -> None:
        cv2.fillPoly(self.rgb, self._fixed_point(outlines), colour, cv2.LINE_AA, SUBPIXEL_BITS)

    def fade(self) -> None:
        """Make the tissue pale, so that what is drawn next stands out."""
        self.rgb = self.rgb // 2 + 128

    def encode(self, suffix: str = ".jpg", quality: int = 80) -> bytes:
        options = [cv2.IMWRITE_JPEG_QUALITY, quality] if suffix == ".jpg" else []
        return cv2.imencode(suffix, cv2.cvtColor(self.rgb, cv2.COLOR_RGB2BGR), options)[1].tobytes()

    def _fixed_point(self, lines: Iterable[Floats]) -> list[np.typing.NDArray[np.int32]]:
        scaled = ((self.grid.to_pixels(line) - 0.5) * 2**SUBPIXEL_BITS for line in lines)
        return [np.rint(line).astype(np.int32) for line in scaled]


def edges_of(area: shapely.Geometry) -> list[Floats]:
    return [*map(shapely.get_coordinates, shapely.get_rings(shapely.get_parts(area)))]


def overlay(tissue: Tissue, glands: Objects, side: int = SIDE) -> Canvas:
    """The region's edge in blue, cut glands in orange and whole ones in green."""
    return draw_findings(Canvas(tissue, side), tissue.outline, glands)


def draw_findings(
    canvas: Canvas,
    outline: shapely.Geometry,
    objects: Objects,
    around: Objects | None = None,
    left_out: Mapping[str, shapely.Geometry] = {},
) -> Canvas:
    """An `overlay`, with a second layer in thin yellow, and with what was left out hatched."""
    for reason, area in left_out.items():
        canvas.hatch(area, LEFT_OUT[reason])
    canvas.draw(edges_of(outline), REGION)
    canvas.draw(around or [], SECOND_LAYER, thin=True)
    small = bool(objects) and bool(np.median(objects.areas) < SMALL_UM2)
    canvas.draw(objects.select(objects.cut), CUT, thin=small)
    canvas.draw(objects.whole, WHOLE, thin=small)
    if left_out:
        canvas.add_key({f"left out: {reason}": LEFT_OUT[reason] for reason in left_out})
    return canvas

"""A section that was laid on the glass at another angle."""

from typing import Annotated

import numpy as np
from pydantic import Field

from glandwise import Floats, Ints, OneOrMore, Tissue
from glandwise.tissue import Block, Slide
from glandwise_plugins.perturbations.derived import Derived
from glandwise_plugins.perturbations.movement import Movement

REACH = 2  # pixels that cubic interpolation reads on each side
STEPS = 32  # positions are rounded to this many a pixel, so that all blocks round them alike
BLOCK = 1024


class Rotate(Movement):
    """Turns the pixels and the region's outline together.

    Glands that come from a file are turned with them, and are not found afresh.
    """

    name = "rotate"
    long_name = "rotation"
    unit = "degrees"
    strengths: OneOrMore[Annotated[float, Field(ge=-360, le=360)]] = Field(
        [15, 45, 90], min_length=1, description="Angles in degrees, counter-clockwise as displayed."
    )

    def disturb_tissue(self, tissue: Tissue, strength: float, rng: np.random.Generator) -> Tissue:
        import shapely

        if not strength % 360:
            return tissue
        turned = Turned(tissue.slide, strength)
        outline = shapely.transform(tissue.outline, turned.forward)
        return tissue.on(Slide(turned, (turned.mpp, turned.mpp)), outline)

    def move(self, points: Floats, tissue: Tissue, strength: float) -> Floats:
        return Turned(tissue.slide, strength).forward(points)


class Turned(Derived):
    """The whole slide, in the upright box that just holds it. Its pixels are square."""

    def __init__(self, slide: Slide, degrees: float) -> None:
        super().__init__(slide)
        # Rounded, so that a quarter turn moves pixels without mixing them.
        cos, sin = np.round([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], 15)
        self._turn = np.array([[cos, -sin], [sin, cos]])
        corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * slide.bounds[2:] @ self._turn
        self._origin = corners.min(axis=0)
        self.mpp = min(slide.info.mpp)
        extent = np.ptp(corners, axis=0) / self.mpp
        sizes = (extent / self.downsample(level) for level in range(len(self.source.sizes)))
        self.sizes = [tuple(np.ceil(size - 1e-6).astype(int).tolist()) for size in sizes]

    def forward(self, points: Floats) -> Floats:
        """From um on the source to um here."""
        moved: Floats = points @ self._turn - self._origin
        return moved

    def block_size(self, level: int) -> tuple[int, int]:
        return BLOCK, BLOCK

    def read(self, level: int, left: int, top: int, width: int, height: int) -> Block:
        import cv2

        places = self._places(level, np.arange(width) + left, np.arange(height) + top)
        corners = places[:, [0, 0, -1, -1], [0, -1, 0, -1]].astype(np.int64) // STEPS
        wider = corners.min(axis=1) - REACH - 1, corners.max(axis=1) + REACH + 2
        (rgb, scanned), start = self.read_source(level, *wider)
        xs, ys = (places - STEPS * start[:, None, None]).astype(np.float32) / STEPS
        turned = cv2.remap(rgb, xs, ys, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        known = np.ones(rgb.shape[:2], np.uint8) if scanned is None else scanned.astype(np.uint8)
        # Ties go upwards: rounding them to even would depend on where the block starts.
        nearest = np.floor(xs + 0.5), np.floor(ys + 0.5), cv2.INTER_NEAREST
        if scanned is not None:  # what was not scanned has no colour to mix in
            clear = cv2.erode(known, np.ones((2 * REACH + 1,) * 2, np.uint8))
            near_gap = cv2.remap(clear, *nearest) == 0
            turned[near_gap] = cv2.remap(rgb, *nearest)[near_gap]
        covered = cv2.remap(known, *nearest) > 0
        return np.asarray(turned, np.uint8), None if covered.all() else covered

    def _places(self, level: int, columns: Ints, rows: Ints) -> Floats:
        """Of shape (2, rows, columns): the source's x and y, in steps from its first centre."""
        wide, tall = self.downsample(level) * self.mpp
        xs, ys = (columns + 0.5) * wide + self._origin[0], (rows + 0.5) * tall + self._origin[1]
        back = STEPS * self._turn / self.source_pixel(level)[:, None]
        places = back[:, :1, None] * xs + (back[:, 1:, None] * ys[:, None] - STEPS / 2)
        return np.asarray(np.rint(places, out=places))

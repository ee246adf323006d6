"""PNG, JPEG, BMP and the like, which have to be decoded whole."""

from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from glandwise.cohort.slides.faults import NOT_COLOUR, check_decodable, decoding
from glandwise.errors import RegionError
from glandwise.tissue.slide import ArrayPyramid, Block, Pyramid, split_alpha

Image.MAX_IMAGE_PIXELS = None  # Pillow's limit is below real use; `check_decodable` replaces it


class PlainPyramid(Pyramid):
    """Its dpi is never taken for a pixel size: it describes a screen or a printer."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            image = Image.open(path)
        except UnidentifiedImageError:
            raise RegionError(f"{path.name} is damaged, or is no image or slide format") from None
        with image:
            check_decodable(path, *image.size)
            if Image.getmodebase(image.mode) == "L":
                raise RegionError(f"{path.name} is a greyscale image: {NOT_COLOUR}")
            self.sizes = [image.size]
            self.icc_profile = bool(image.info.get("icc_profile"))

    @cached_property
    def _decoded(self) -> ArrayPyramid:
        with decoding(self.path), Image.open(self.path) as image:
            mode = "RGBA" if image.has_transparency_data else "RGB"
            samples = np.asarray(image if image.mode == mode else image.convert(mode))
        return ArrayPyramid(*split_alpha(samples))

    def read(self, level: int, left: int, top: int, width: int, height: int) -> Block:
        return self._decoded.read(level, left, top, width, height)

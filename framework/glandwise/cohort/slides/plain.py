"""PNG, JPEG, BMP and the like, which have to be decoded whole."""

import struct
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, PngImagePlugin, UnidentifiedImageError

from glandwise.arrays import Bytes
from glandwise.cohort.slides.depth import to_eight_bits, used_bits
from glandwise.cohort.slides.faults import NOT_COLOUR, check_decodable, decoding
from glandwise.errors import RegionError
from glandwise.tissue.slide import ArrayPyramid, Block, Pyramid, split_alpha

Image.MAX_IMAGE_PIXELS = None  # Pillow's limit is below real use; `check_decodable` replaces it
PngImagePlugin.MAX_TEXT_CHUNK = 2**26  # it also bounds colour profiles, and scanners' have many MB
PNG_DEPTH_AT = 24


def open_image(path: Path) -> Image.Image:
    """Only the header is read."""
    try:
        image = Image.open(path)
    except UnidentifiedImageError:
        raise RegionError(
            f"{path.name} is damaged or cut short, or is no image or slide format"
        ) from None
    try:
        check_decodable(path, *image.size)
    except RegionError:
        image.close()
        raise
    return image


def orientation(image: Image.Image) -> int:
    # A PNG's own `getexif` decodes all pixels, to look for tags behind them.
    try:
        tag = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    except SyntaxError, ValueError, struct.error:  # no viewer can follow damaged tags either
        return 1
    return int(tag) if tag in range(2, 9) else 1


class PlainPyramid(Pyramid):
    """Its dpi is never taken for a pixel size: it describes a screen or a printer."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with open_image(path) as image:
            if Image.getmodebase(image.mode) == "L":
                raise RegionError(f"{path.name} is a greyscale image: {NOT_COLOUR}")
            self.sizes = [image.size]
            self.icc_profile = bool(image.info.get("icc_profile"))
            self.orientation = orientation(image)

    @cached_property
    def _decoded(self) -> ArrayPyramid:
        with decoding(self.path), Image.open(self.path) as image:
            mode = "RGBA" if image.has_transparency_data else "RGB"
            if image.format == "PNG" and _png_depth(self.path) == 16:
                samples = _deep_png(self.path)
            else:
                samples = np.asarray(image if image.mode == mode else image.convert(mode))
        return ArrayPyramid(*split_alpha(samples))

    def read(self, level: int, left: int, top: int, width: int, height: int) -> Block:
        return self._decoded.read(level, left, top, width, height)


def _png_depth(path: Path) -> int:
    with path.open("rb") as file:
        return file.read(PNG_DEPTH_AT + 1)[PNG_DEPTH_AT]


def _deep_png(path: Path) -> Bytes:
    """Pillow keeps only the high byte, which leaves little of a 12-bit picture."""
    from imagecodecs import png_decode

    samples = png_decode(path.read_bytes())
    if samples.shape[2] < 3:
        raise RegionError(f"{path.name} is a greyscale image: {NOT_COLOUR}")
    step = max(1, min(samples.shape[:2]) // 512)
    colours = samples[::step, ::step, :3].reshape(-1, 3)
    return to_eight_bits(samples, used_bits(colours, None, path.name))

"""An image's samples as they are stored, for masks and label images."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image
from tifffile import PHOTOMETRIC

from glandwise.arrays import Bytes
from glandwise.cohort.slides import plain, tiff_header
from glandwise.cohort.slides.faults import check_decodable
from glandwise.cohort.slides.tiff_levels import find_levels
from glandwise.errors import RegionError

LOSSY = (tifffile.COMPRESSION.JPEG, tifffile.COMPRESSION.OJPEG)


@dataclass(frozen=True)
class Raster:
    """`samples` has the shape (height, width) or (height, width, channels), with any alpha last."""

    samples: NDArray[Any]
    palette: Bytes | None
    """RGBA, one row an index, if the samples are indices."""
    lossy: bool
    orientation: int
    """The EXIF or TIFF tag, which is not applied. 1 is upright."""


def is_raster(head: bytes) -> bool:
    """Whether `head`, the first bytes of a file, is that of a TIFF, PNG, JPEG or BMP image.

    >>> is_raster(b"\\x89PNG"), is_raster(b"<Annotations>")
    (True, False)
    """
    return head.startswith((*tiff_header.TIFF_MAGIC, b"\x89PNG", b"\xff\xd8\xff", b"BM"))


def read_raster(path: Path, level_pixels: int) -> Raster:
    """Read the samples of the image file at `path`, without converting them to colours.

    Of a pyramid, the finest level with up to `level_pixels` pixels is read. A file that cannot be
    read raises `RegionError`.
    """
    try:
        with path.open("rb") as file:
            is_tiff = file.read(4) in tiff_header.TIFF_MAGIC
        return _read_tiff(path, level_pixels) if is_tiff else _read_plain(path)
    except RegionError, MemoryError:
        raise
    except Exception as error:  # each codec has errors of its own
        raise RegionError(f"it is cut short or is not a valid image: {error}") from None


def _read_plain(path: Path) -> Raster:
    with plain.open_image(path) as image:
        samples, palette = _decode_plain(image, path), None
        if image.mode == "P":
            image.apply_transparency()
            palette = np.array(image.getpalette("RGBA") or [], np.uint8).reshape(-1, 4)
        return Raster(samples, palette, image.format in ("JPEG", "MPO"), plain.orientation(image))


def _decode_plain(image: Image.Image, path: Path) -> NDArray[Any]:
    from imagecodecs import png_decode

    # Pillow drops the low byte of 16-bit colours, and does not apply a transparent value.
    lacking = image.mode in ("RGB", "RGBA") or image.has_transparency_data
    if image.format == "PNG" and image.mode != "P" and lacking:
        return np.asarray(png_decode(path.read_bytes()))
    return np.asarray(image.convert("RGB") if image.mode == "CMYK" else image)


def _read_tiff(path: Path, level_pixels: int) -> Raster:
    with tifffile.TiffFile(path) as file:
        levels = find_levels(file, "it")
        level = next((each for each in levels if math.prod(each.size) <= level_pixels), levels[-1])
        page, (width, height) = level.page, level.size
        if level.series.size != page.size or page.imagedepth > 1:
            raise RegionError(f"it is a stack of shape {level.series.shape}, not one plane")
        _check_channels(page)
        check_decodable(path, width, height)
        samples = level.series.asarray().reshape(page.shape)
        if page.axes.startswith("S"):
            samples = np.moveaxis(samples, 0, -1)
        if page.photometric == PHOTOMETRIC.RGB and not tiff_header.has_alpha(page):
            samples = samples[..., :3]
        indexed = page.colormap is not None and page.bitspersample <= 8
        return Raster(
            samples[:height, :width],
            tiff_header.palette(page) if indexed else None,
            page.compression in LOSSY,
            tiff_header.orientation(levels[0].page),
        )


def _check_channels(page: Any) -> None:
    """A last channel that holds ink or another class would pass for transparency."""
    model, count = page.photometric, page.samplesperpixel
    grey = model in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
    rgb = model == PHOTOMETRIC.RGB or (model == PHOTOMETRIC.YCBCR and page.compression in LOSSY)
    if not (count == 1 or rgb or (grey and (count == 3 or tiff_header.has_alpha(page)))):
        kind = "grey" if grey else getattr(model, "name", model)
        raise RegionError(f"it has {count} {kind} channels. Save it with one channel, or as RGB.")

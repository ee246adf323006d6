"""An image's samples as they are stored, for masks and label images."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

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


def read_raster(path: Path, level_pixels: int) -> Raster:
    """Of a pyramid, the finest level with up to `level_pixels` is read."""
    try:
        with path.open("rb") as file:
            is_tiff = file.read(4) in tiff_header.TIFF_MAGIC
        return _read_tiff(path, level_pixels) if is_tiff else _read_plain(path)
    except (RegionError, MemoryError):
        raise
    except Exception as error:  # each codec has errors of its own
        raise RegionError(f"it is cut short or is not a valid image: {error}") from None


def _read_plain(path: Path) -> Raster:
    with plain.open_image(path) as image:
        samples = np.asarray(image.convert("RGB") if image.mode == "CMYK" else image)
        palette = None
        if image.mode == "P":
            image.apply_transparency()
            palette = np.array(image.getpalette("RGBA") or [], np.uint8).reshape(-1, 4)
        return Raster(samples, palette, image.format in ("JPEG", "MPO"), plain.orientation(image))


def _read_tiff(path: Path, level_pixels: int) -> Raster:
    with tifffile.TiffFile(path) as file:
        levels = find_levels(file, "it")
        level = next((each for each in levels if math.prod(each.size) <= level_pixels), levels[-1])
        page, (width, height) = level.page, level.size
        if level.series.size != page.size or page.imagedepth > 1:
            raise RegionError(f"it is a stack of shape {level.series.shape}, not one plane")
        check_decodable(path, width, height)
        samples = level.series.asarray().reshape(page.shape)
        if page.axes.startswith("S"):
            samples = np.moveaxis(samples, 0, -1)
        if page.photometric == tifffile.PHOTOMETRIC.RGB and not tiff_header.has_alpha(page):
            samples = samples[..., :3]
        indexed = page.colormap is not None and page.bitspersample <= 8
        return Raster(
            samples[:height, :width],
            tiff_header.palette(page) if indexed else None,
            page.compression in LOSSY,
            tiff_header.orientation(levels[0].page),
        )

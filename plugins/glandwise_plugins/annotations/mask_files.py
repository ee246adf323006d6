"""A mask file as one whole number a pixel, with 0 for the background."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glandwise import RegionError, limits
from glandwise_plugins.annotations.drawing import hex_colour

TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
PNG, JPEG, BMP = b"\x89PNG", b"\xff\xd8\xff", b"BM"
SIGNATURES = (*TIFF, PNG, JPEG, BMP)

LEVEL_PIXELS = 250_000_000  # of a pyramid, the finest level up to this size is read

Values = NDArray[Any]


@dataclass(frozen=True)
class MaskImage:
    values: Values
    lossy: bool
    coloured: bool = False
    """Whether the values are colours, packed as 0xRRGGBB."""
    palette: Mapping[int, str | None] = field(default_factory=dict)


def read_mask(path: Path) -> MaskImage:
    try:
        with path.open("rb") as file:
            head = file.read(4)
        samples, palette, lossy = _decode_tiff(path) if head in TIFF else _decode(path, head)
    except (RegionError, MemoryError):
        raise
    except Exception as error:  # each codec has errors of its own
        raise RegionError(f"it is cut short or is not a valid image: {error}") from None
    if palette is None:
        return _from_samples(_whole_numbers(samples), lossy)
    return _from_palette(samples.astype(np.uint8, copy=False), palette, lossy)


def _decode(path: Path, head: bytes) -> tuple[Values, Values | None, bool]:
    from PIL.BmpImagePlugin import BmpImageFile
    from PIL.JpegImagePlugin import JpegImageFile
    from PIL.PngImagePlugin import PngImageFile

    # Image.open would apply Pillow's own, much lower, limit on pixels.
    lossy = head.startswith(JPEG)
    decoder = JpegImageFile if lossy else BmpImageFile if head.startswith(BMP) else PngImageFile
    with decoder(path) as image:
        _check_size(image.width * image.height)
        samples = np.asarray(image.convert("RGB") if image.mode == "CMYK" else image)
        if image.mode != "P":
            return samples, None, lossy
        image.apply_transparency()
        return samples, np.reshape(image.getpalette("RGBA") or [], (-1, 4)), lossy


def _decode_tiff(path: Path) -> tuple[Values, Values | None, bool]:
    import tifffile

    with tifffile.TiffFile(path) as file:
        levels = file.series[0].levels
        areas = [level.keyframe.imagewidth * level.keyframe.imagelength for level in levels]
        chosen = next((n for n, area in enumerate(areas) if area <= LEVEL_PIXELS), -1)
        level, page = levels[chosen], levels[chosen].keyframe
        if level.size != page.size or page.imagedepth > 1:
            raise RegionError(f"it is a stack of shape {level.shape}, and a mask is one plane")
        _check_size(areas[chosen])
        samples = level.asarray().reshape(page.shape)
        if page.axes.startswith("S"):
            samples = np.moveaxis(samples, 0, -1)
        lossy = page.compression in (tifffile.COMPRESSION.JPEG, tifffile.COMPRESSION.OJPEG)
        if page.colormap is None or page.bitspersample > 8:
            return samples, None, lossy
        colours = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        return samples, np.pad(colours, [(0, 0), (0, 1)], constant_values=255), lossy


def _check_size(pixels: int) -> None:
    if pixels > limits.PIXELS:
        raise RegionError(
            f"it has {pixels:,} pixels, over the limit of {limits.PIXELS:,} for a mask. "
            "Save it smaller, or as a pyramid."
        )


def _whole_numbers(samples: Values) -> Values:
    if samples.dtype.kind in "ui":
        return samples
    if samples.dtype.kind == "b":
        return samples.astype(np.uint8)
    if not np.all((np.abs(samples) < 2**31) & (samples == np.rint(samples))):
        raise RegionError("its values are not whole numbers. Threshold a probability map first.")
    return samples.astype(np.int32)


def _from_palette(indices: Values, palette: Values, lossy: bool) -> MaskImage:
    """The indices are classes, unless the palette is only a way to store a picture."""
    table = np.zeros((256, 4), np.uint8)
    table[: len(palette)] = palette[:256]
    used = np.unique(indices)
    colours = table[used]
    blank = ~colours[:, :3].any(axis=1) | (colours[:, 3] == 0)
    if np.all(colours[:, :3] == colours[:, :1]) or blank[used > 0].any():
        return _from_samples(table[indices], lossy)
    return MaskImage(indices, lossy, palette={n: hex_colour(table[n].tolist()) for n in used})


def _from_samples(samples: Values, lossy: bool) -> MaskImage:
    if samples.ndim == 2:
        return MaskImage(samples, lossy)
    channels = samples.shape[2]
    if channels in (2, 4):
        image = _from_samples(samples[..., :-1], lossy)
        opaque = samples[..., -1] > samples[..., -1].max() // 2
        painted = image.values * opaque
        if not painted.any() and not opaque.all():  # black paint on a transparent layer
            return MaskImage(opaque * np.uint8(255), lossy)
        return replace(image, values=painted)
    if np.all(samples == samples[..., :1]):
        return MaskImage(samples[..., 0], lossy)
    if channels != 3 or samples.dtype != np.uint8:
        raise RegionError(f"it has {channels} channels of {samples.dtype}, not grey or 8-bit RGB")
    packed = samples[..., 0].astype(np.uint32)
    for channel in (1, 2):
        packed <<= 8
        packed |= samples[..., channel]
    return MaskImage(packed, lossy, coloured=True)

"""What a TIFF's tags and OME-XML say: its colours, its depth and its pixel size."""

from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from defusedxml import ElementTree
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from glandwise.arrays import Bytes
from glandwise.cohort.slides.faults import NOT_COLOUR
from glandwise.cohort.slides.tiff_levels import Level
from glandwise.errors import RegionError

TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
MICROMETRES = {
    **dict.fromkeys(["µm", "μm", "um", "micron", "microns", "\\u00B5m"], 1.0),
    "nm": 1e-3,
    "mm": 1e3,
    "cm": 1e4,
    "m": 1e6,
    "inch": 25_400.0,
}
RESOLUTION_UNITS = {2: "inch", 3: "cm", 4: "mm", 5: "um"}
RGB = ["red", "green", "blue"]
CHANNEL_NAMES = {"r": "red", "g": "green", "b": "blue"}
OME_COLOURS = {0xFF0000: "red", 0x00FF00: "green", 0x0000FF: "blue"}


def colour_channels(file: Any, level: Level, name: str) -> list[int]:
    """Which channels hold red, green, blue and any alpha. A palette image has one."""
    page = level.page
    planes = level.series.size // (page.imagewidth * page.imagelength * page.samplesperpixel)
    if page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE):
        channels = _named_channels(file, page, planes * page.samplesperpixel, name)
    elif planes > 1:
        raise RegionError(f"{name} holds {planes} planes or pages: save the one to measure alone")
    elif page.photometric == PHOTOMETRIC.PALETTE and page.dtype.kind == "u":
        return [0]
    elif page.photometric == PHOTOMETRIC.RGB or (
        page.photometric == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG
    ):
        channels = list(range(4 if has_alpha(page) else 3))
    else:
        model = getattr(page.photometric, "name", page.photometric)
        raise RegionError(f"{name} has {page.samplesperpixel} {model} channels: {NOT_COLOUR}")
    if page.dtype.kind != "u" or not 8 <= page.bitspersample <= 16:
        raise RegionError(
            f"{name} has {page.bitspersample}-bit {page.dtype} samples: save it with 8 or 16 bits"
        )
    return channels


def has_alpha(page: Any) -> bool:
    """A fourth sample may also be padding, or another channel."""
    alphas = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
    return any(kind in alphas for kind in page.extrasamples[:1])


def palette(page: Any) -> Bytes:
    """RGBA, one row an index."""
    colours = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
    return np.pad(colours, [(0, 0), (0, 1)], constant_values=255).astype(np.uint8)


def orientation(page: Any) -> int:
    tag = page.tags.valueof("Orientation")
    return int(tag) if tag in range(2, 9) else 1


def stated_bits(file: Any, page: Any) -> int | None:
    stated = int(_ome_pixels(file, page).get("SignificantBits", 0))
    highest = page.tags.valueof("MaxSampleValue", 0)
    return stated or int(np.max(highest)).bit_length() or None


def sparse_bounds(file: Any, page: Any) -> dict[str, str]:
    """The box round the tiles that were written, as OpenSlide's properties give it.

    QuPath opens OME-TIFF with Bio-Formats, which knows no such box.
    """
    if file.is_ome or not page.is_tiled:
        return {}
    size = np.array([page.imagewidth, page.imagelength])
    tile = np.array([page.tilewidth, page.tilelength])
    across, down = -(-size // tile)
    rows, columns = np.divmod(np.flatnonzero(page.databytecounts[: across * down]), across)
    if len(rows) in (0, across * down):
        return {}
    corner = np.array([columns.min(), rows.min()]) * tile
    extent = np.minimum(np.array([columns.max() + 1, rows.max() + 1]) * tile, size) - corner
    box = zip(("x", "y", "width", "height"), (*corner, *extent), strict=True)
    return {f"openslide.bounds-{key}": str(value) for key, value in box}


def stated_mpp(file: Any, page: Any) -> tuple[float, float] | None:
    ome = _ome_pixels(file, page).attrib
    if "PhysicalSizeX" in ome and "PhysicalSizeY" in ome:
        sizes = [float(ome[f"PhysicalSize{axis}"]) for axis in "XY"]
        units = [ome.get(f"PhysicalSize{axis}Unit", "µm") for axis in "XY"]
    elif "XResolution" in page.tags and all(page.resolution):
        sizes = [1 / pixels for pixels in page.resolution]
        unit = (file.imagej_metadata or {}).get("unit") or RESOLUTION_UNITS.get(page.resolutionunit)
        units = [str(unit)] * 2
    else:
        return None
    if not set(units) <= set(MICROMETRES):
        return None
    return sizes[0] * MICROMETRES[units[0]], sizes[1] * MICROMETRES[units[1]]


def _named_channels(file: Any, page: Any, count: int, name: str) -> list[int]:
    """Bio-Formats and ImageJ store a colour image as three grey channels, and name them."""
    if count == 1:
        raise RegionError(f"{name} is a greyscale image: {NOT_COLOUR}")
    names = [_ome_name(each) for each in _ome_pixels(file, page).iterfind("{*}Channel")]
    names = [
        each.strip().lower() for each in names or (file.imagej_metadata or {}).get("Labels", [])
    ]
    names = [CHANNEL_NAMES.get(each, each) for each in names]
    if count == 3 and sorted(names) == sorted(RGB) and page.photometric == PHOTOMETRIC.MINISBLACK:
        return [names.index(colour) for colour in RGB]
    raise RegionError(
        f"{name} has {count} grey channels, as a fluorescence image does: {NOT_COLOUR}. If it is "
        "one, save it as RGB, or with three channels that are named Red, Green and Blue."
    )


def _ome_name(channel: Element) -> str:
    return channel.get("Name") or OME_COLOURS.get(int(channel.get("Color", 0)) >> 8 & 0xFFFFFF, "")


def _ome_pixels(file: Any, page: Any) -> Element:
    """Empty, unless the file is an OME-TIFF."""
    size = str(page.imagewidth), str(page.imagelength)
    found = (
        ElementTree.fromstring(file.ome_metadata).iterfind(".//{*}Pixels") if file.is_ome else []
    )
    return next((e for e in found if (e.get("SizeX"), e.get("SizeY")) == size), Element("Pixels"))

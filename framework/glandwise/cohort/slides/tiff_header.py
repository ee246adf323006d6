"""What a TIFF's tags and OME-XML say: its levels, its depth and its pixel size."""

from typing import Any

from defusedxml import ElementTree
from tifffile import COMPRESSION, PHOTOMETRIC

from glandwise.cohort.slides.faults import NOT_COLOUR
from glandwise.errors import RegionError

MICROMETRES = {
    **dict.fromkeys(["µm", "μm", "um", "micron", "microns", "\\u00B5m"], 1.0),
    "nm": 1e-3,
    "mm": 1e3,
    "cm": 1e4,
    "m": 1e6,
    "inch": 25_400.0,
}
RESOLUTION_UNITS = {2: "inch", 3: "cm", 4: "mm", 5: "um"}
SIDE_PICTURES = ("label", "macro", "thumbnail", "overview")


def colour_levels(file: Any, name: str) -> list[Any]:
    """The pages of the file's one picture, the largest first."""
    if not file.pages:
        raise RegionError(f"{name} holds no image: it is damaged or cut short")
    pictures = [s for s in file.series if not any(w in s.name.lower() for w in SIDE_PICTURES)]
    levels = [level for picture in pictures or file.series for level in picture.levels]
    levels.sort(key=lambda level: -level.keyframe.imagewidth * level.keyframe.imagelength)
    _check_colour(levels[0], name)
    pages = [levels[0].keyframe]
    for page in (level.keyframe for level in levels[1:]):
        if _is_reduction(page, pages[0]) and (page.is_reduced or page.is_tiled or page.is_subifd):
            pages.append(page)
        elif page.imagewidth * page.imagelength > pages[0].imagewidth * pages[0].imagelength / 16:
            raise RegionError(f"{name} holds several pictures: save each as a file of its own")
    return pages


def significant_bits(file: Any, page: Any) -> int:
    """A 12-bit camera fills only a part of a 16-bit sample."""
    stated = int(_ome_pixels(file, page).get("SignificantBits", 0))
    highest = page.tags.valueof("MaxSampleValue")
    if not stated and highest:
        stated = int(highest if isinstance(highest, int) else max(highest)).bit_length()
    return int(stated if 8 <= stated <= page.bitspersample else page.bitspersample)


def stated_mpp(file: Any, page: Any) -> tuple[float, float] | None:
    ome = _ome_pixels(file, page)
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


def _check_colour(level: Any, name: str) -> None:
    page = level.keyframe
    planes = level.size // (page.imagewidth * page.imagelength * page.samplesperpixel)
    if page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE):
        channels = planes * page.samplesperpixel
        if channels == 1:
            raise RegionError(f"{name} is a greyscale image: {NOT_COLOUR}")
        raise RegionError(
            f"{name} has {channels} grey channels, as a fluorescence image does: {NOT_COLOUR}"
        )
    if planes > 1:
        raise RegionError(f"{name} holds {planes} planes or pages: save the one to measure alone")
    decoded_to_rgb = page.photometric == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG
    is_rgb = (page.photometric == PHOTOMETRIC.RGB or decoded_to_rgb) and page.samplesperpixel <= 4
    if not (is_rgb or page.photometric == PHOTOMETRIC.PALETTE):
        model = getattr(page.photometric, "name", page.photometric)
        raise RegionError(f"{name} has {page.samplesperpixel} {model} channels: {NOT_COLOUR}")
    if page.dtype.kind != "u" or (is_rgb and not 8 <= page.bitspersample <= 16):
        raise RegionError(
            f"{name} has {page.bitspersample}-bit {page.dtype} samples: save it with 8 or 16 bits"
        )


def _is_reduction(page: Any, full: Any) -> bool:
    scale = page.imagewidth / full.imagewidth
    slack = 1 + full.imagelength / full.imagewidth  # both sides were rounded
    return bool(
        scale < 1
        and abs(page.imagelength - scale * full.imagelength) <= slack
        and (page.samplesperpixel, page.dtype) == (full.samplesperpixel, full.dtype)
    )


def _ome_pixels(file: Any, page: Any) -> dict[str, str]:
    if not file.is_ome:
        return {}
    size = str(page.imagewidth), str(page.imagelength)
    elements = ElementTree.fromstring(file.ome_metadata).iterfind(".//{*}Pixels")
    return next((e.attrib for e in elements if (e.get("SizeX"), e.get("SizeY")) == size), {})

"""Where on its slide a mask or an outline belongs."""

import math
from dataclasses import replace

import numpy as np

from glandwise import RegionError, SlideInfo
from glandwise_plugins.annotations.mask_files import MaskImage, Values

Scale = tuple[float, float]

QUARTER_TURNS = {5: (1, True), 6: (1, False), 7: (-1, True), 8: (-1, False)}  # back, mirrored
TAGGED = (
    "has an orientation tag, by which some programs turn or mirror it and others do not, so it is "
    "not known which way up the drawing was made. Save it without the tag, the way up that it had "
    "in the program that was used."
)


def check_upright(slide: SlideInfo) -> None:
    if slide.orientation != 1:
        raise RegionError(f"its image {TAGGED}")


def place_mask(image: MaskImage, slide: SlideInfo) -> tuple[MaskImage, Scale]:
    """The mask the way up that the slide is stored, and the slide pixels to one of its own."""
    if image.orientation != slide.orientation:
        if image.orientation != 1:
            raise RegionError(f"it {TAGGED}")
        image = replace(image, values=_turned_back(image.values, slide))
    height, width = image.values.shape
    if not _fits(image.values, slide.width, slide.height):
        raise RegionError(
            f"the mask is {width} x {height} pixels and the slide {slide.width} x {slide.height}: "
            "no one factor leads from one to the other"
        )
    scale = _scale(image.values, slide)
    _check_uncropped(image.values, scale, slide)
    return image, scale


def _turned_back(values: Values, slide: SlideInfo) -> Values:
    """After a quarter turn of an oblong image, the mask's shape tells which way up it is."""
    as_stored, as_shown = (_fits(each, slide.width, slide.height) for each in (values, values.T))
    if slide.orientation not in QUARTER_TURNS or (as_stored and as_shown):
        raise RegionError(f"its image {TAGGED}")
    if not as_shown:
        return values
    turns, mirrored = QUARTER_TURNS[slide.orientation]
    return np.ascontiguousarray(np.rot90(values[:, ::-1] if mirrored else values, turns))


def _fits(values: Values, width: float, height: float) -> bool:
    """Whether one factor leads from one size to the other. The mask's may have been rounded."""
    size = np.array(values.shape[::-1])
    return bool(np.min((size + 1) / (width, height)) > np.max((size - 1) / (width, height)))


def _scale(values: Values, slide: SlideInfo) -> Scale:
    size, full = np.array(values.shape[::-1]), np.array([slide.width, slide.height])
    across, down = (full / size).tolist()
    longer = across if full[0] > full[1] else down
    for whole in (max(round(longer), 1), 2.0 ** round(math.log2(longer))):
        if across != down and np.all(np.abs(full / whole - size) < 1):
            return whole, whole
    return across, down


def _check_uncropped(values: Values, scale: Scale, slide: SlideInfo) -> None:
    """QuPath's masks cover the scanned area only, which can have the shape of the whole slide."""
    if slide.bounds_size == (slide.width, slide.height) or not _fits(values, *slide.bounds_size):
        return
    left, top = np.floor(np.divide(slide.bounds_offset, scale)).astype(int)
    right, bottom = np.ceil(np.add(slide.bounds_offset, slide.bounds_size) / scale).astype(int)
    if np.count_nonzero(values[top:bottom, left:right]) < 0.99 * np.count_nonzero(values):
        raise RegionError(
            "it marks parts of the slide that were not scanned, so it may cover the scanned area "
            "only, as QuPath's masks do. Give a mask of the whole slide, or GeoJSON."
        )

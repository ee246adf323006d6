"""Regions that are painted in an image."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import shapely
from pydantic import Field
from shapely.affinity import affine_transform

from glandwise import AnnotationReader, Bools, RegionError, Shape, SlideInfo, mask_outline
from glandwise_plugins.annotations.drawing import hex_colour
from glandwise_plugins.annotations.mask_files import SIGNATURES, MaskImage, Values, read_mask

BINARY = ([1], [255], [65535])  # a mask that holds only 2 is one of a labelled set
MOST_THIN_VALUES = 8


class Mask(AnnotationReader):
    """A binary, labelled or colour image of the whole slide, at any one scale.

    Each connected piece is a region, and its class is its pixel value.
    """

    name = "mask"
    labelled: bool = Field(
        False,
        description="A mask that holds only 1, or only 255, has that class: it is not binary.",
    )

    def recognises(self, head: bytes) -> bool:
        return head.startswith(SIGNATURES)

    def read(self, path: Path, slide: SlideInfo) -> list[Shape]:
        image, (across, down) = fitted_mask(path, slide)
        present = [value for value in _distinct(image.values).tolist() if value]
        binary = present in BINARY and not (image.coloured or self.labelled)
        shapes = []
        for value, left, top, pixels in _patches(image.values):
            colour = hex_colour(value) if image.coloured else image.palette.get(value)
            classes = () if binary else (str(colour if image.coloured else value),)
            to_slide = [across, 0, 0, down, left * across, top * down]
            pieces = shapely.get_parts(affine_transform(mask_outline(pixels), to_slide))
            shapes += [
                Shape(piece, classes, colour, str(value) if binary else None) for piece in pieces
            ]
        return shapes


def fitted_mask(path: Path, slide: SlideInfo) -> tuple[MaskImage, tuple[float, float]]:
    """A mask without noise, and the slide pixels to one of its own, in x and y."""
    image = read_mask(path)
    scale = _scale(image.values.shape, slide)
    return _thresholded(image) if image.lossy or _is_noisy(image.values) else image, scale


def _scale(shape: tuple[int, ...], slide: SlideInfo) -> tuple[float, float]:
    """Slide pixels to one of the mask, in x and y. The mask's size may have been rounded."""
    size, full = np.array(shape[::-1]), np.array([slide.width, slide.height])
    if np.min((size + 1) / full) <= np.max((size - 1) / full):
        raise RegionError(
            f"the mask is {size[0]} x {size[1]} pixels and the slide {full[0]} x {full[1]}: "
            "no one factor leads from one to the other"
        )
    across, down = (full / size).tolist()
    longer = across if full[0] > full[1] else down
    for whole in (max(round(longer), 1), 2.0 ** round(math.log2(longer))):
        if across != down and np.all(np.abs(full / whole - size) < 1):
            return whole, whole
    return across, down


def _run_starts(values: Values) -> Bools:
    starts = np.ones(values.shape, bool)
    np.not_equal(values[..., 1:], values[..., :-1], out=starts[..., 1:])
    return starts


def _distinct(values: Values) -> Values:
    """As `np.unique`, without sorting every pixel."""
    return np.unique(values[_run_starts(values)])


def _is_noisy(values: Values) -> bool:
    """Compression and smooth resizing leave many values that nowhere fill a 2 x 2 square."""
    corner = values[:-1, :-1]
    solid = (corner == values[1:, :-1]) & (corner == values[:-1, 1:]) & (corner == values[1:, 1:])
    count = len(_distinct(values))
    return count - len(_distinct(corner[solid])) > max(MOST_THIN_VALUES, count / 4)


def _thresholded(image: MaskImage) -> MaskImage:
    """Noise does no harm to black and white, where other greys occur only along edges."""
    import cv2

    values = image.values
    if values.dtype == np.uint8 and not image.palette:
        grey = ((values > 24) & (values < 232)).view(np.uint8)
        has_grey_areas = cv2.erode(grey, np.ones((5, 5), np.uint8), borderValue=(0,)).any()
        if not has_grey_areas and (values.max() >= 232 or not values.any()):
            return MaskImage((values >= 128) * np.uint8(255), lossy=False)
    raise RegionError(
        "its values are blurred by lossy compression or smooth resizing, and it is not plain black "
        "and white, so its classes cannot be told apart. Export it again as PNG."
    )


def _patches(values: Values) -> Iterator[tuple[int, int, int, Bools]]:
    """Each value but 0, the left and top of the box round it, and its pixels in that box."""
    starts = np.flatnonzero(_run_starts(values))
    rows, lefts = np.divmod(starts, values.shape[1])
    rights = lefts + np.diff(starts, append=values.size)
    run_values = values[rows, lefts]
    order = np.argsort(run_values, kind="stable")
    for runs in np.split(order, np.flatnonzero(_run_starts(run_values[order]))[1:]):
        if value := int(run_values[runs[0]]):
            left, top = int(lefts[runs].min()), int(rows[runs[0]])
            box = values[top : rows[runs[-1]] + 1, left : rights[runs].max()]
            yield value, left, top, box == value

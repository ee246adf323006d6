"""Regions that are painted in an image."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
import shapely
from pydantic import Field, PrivateAttr
from shapely.affinity import affine_transform

from glandwise import AnnotationReader, Bools, RegionError, Shape, SlideInfo
from glandwise.cohort import is_raster
from glandwise.tissue import mask_outline
from glandwise_plugins.annotations.mask_files import (
    MAYBE_INVERTED,
    MaskImage,
    Values,
    distinct,
    read_mask,
    run_starts,
)
from glandwise_plugins.annotations.mask_noise import specks, without_noise
from glandwise_plugins.annotations.placing import Scale, place_mask

BINARY = ([1], [255], [65535])  # a mask that holds only 2 is one of a labelled set
SEAM_UM = 20.0
SPECK_UM2 = 10_000.0
SLIVER_UM = 5.0  # twice the area over the perimeter: the width of a band, or a disc's radius


class Mask(AnnotationReader):
    """A binary, labelled or colour image of the whole slide, at any one scale.

    Each connected piece is a region, and its class is its pixel value.
    """

    name = "mask"
    labelled: bool = Field(
        False,
        description="A mask that holds only 1, or only 255, has that class: it is not binary.",
    )
    background: str | None = Field(
        None,
        description="The value or '#rrggbb' colour that is no region. By default it is 0, "
        "unless `labels` names that.",
    )
    min_area_um2: float | None = Field(
        None,
        ge=0,
        description="Smaller pieces are specks. By default, a speck is a thin sliver, or is under "
        "both 0.01 mm² and a twentieth of the mask's typical piece.",
    )
    _classes: tuple[str, ...] = PrivateAttr(())

    def recognises(self, head: bytes) -> bool:
        return is_raster(head)

    def expecting(self, classes: Sequence[str]) -> Self:
        reader = self.model_copy()
        reader._classes = tuple(classes)
        return reader

    def read(self, path: Path, slide: SlideInfo) -> list[Shape]:
        image, (across, down) = fitted_mask(path, slide, SEAM_UM)
        present = distinct(image.values).tolist()
        painted = sorted(set(present) - self._background(image, present))
        plain = painted in BINARY or (self.background is not None and len(painted) == 1)
        binary = plain and not (image.coloured or self.labelled)
        shapes = []
        for value, left, top, pixels in _patches(image.values, set(painted)):
            colour = image.colour(value)
            classes = () if binary else (str(colour if image.coloured else value),)
            to_slide = [across, 0, 0, down, left * across, top * down]
            pieces = shapely.get_parts(affine_transform(mask_outline(pixels), to_slide))
            shapes += [Shape(piece, classes, colour, image.number(value)) for piece in pieces]
        small = zip(shapes, self._specks(shapes, slide), strict=True)
        return [replace(shape, left_out="specks") if speck else shape for shape, speck in small]

    def _background(self, image: MaskImage, present: list[int]) -> set[int]:
        if self.background is not None:
            return set(image.named(present, [self.background]))
        classes = image.named(present, self._classes)
        if (image.maybe_inverted or image.tinted_zero) and not classes:
            tinted = f"its index 0 has the colour {image.colour(0)}, and may be a class"
            doubt = tinted if image.tinted_zero else MAYBE_INVERTED
            raise RegionError(
                f"{doubt}. Under `cohort.annotations`, name its classes in `labels`, or set "
                "`reader: {mask: {background: VALUE}}`."
            )
        return {0} - set(classes)

    def _specks(self, shapes: list[Shape], slide: SlideInfo) -> Bools:
        outlines = np.array([shape.geometry for shape in shapes], object)
        outlines = shapely.transform(outlines, lambda xy: xy * slide.mpp)
        areas = shapely.area(outlines)
        if self.min_area_um2 is not None:
            return areas < self.min_area_um2
        return specks(areas, SPECK_UM2) | (2 * areas < SLIVER_UM * shapely.length(outlines))


def fitted_mask(path: Path, slide: SlideInfo, seam_um: float) -> tuple[MaskImage, Scale]:
    """A mask without noise, and the slide pixels to one of its own, in x and y."""
    image, scale = place_mask(read_mask(path), slide)
    return without_noise(image, seam_um / (scale[0] * slide.mpp[0])), scale


def _patches(values: Values, wanted: set[int]) -> Iterator[tuple[int, int, int, Bools]]:
    """Each wanted value, the left and top of the box round it, and its pixels in that box."""
    starts = np.flatnonzero(run_starts(values))
    rows, lefts = np.divmod(starts, values.shape[1])
    rights = lefts + np.diff(starts, append=values.size)
    run_values = values[rows, lefts]
    order = np.argsort(run_values, kind="stable")
    for runs in np.split(order, np.flatnonzero(run_starts(run_values[order]))[1:]):
        if (value := int(run_values[runs[0]])) in wanted:
            left, top = int(lefts[runs].min()), int(rows[runs[0]])
            box = values[top : rows[runs[-1]] + 1, left : rights[runs].max()]
            yield value, left, top, box == value

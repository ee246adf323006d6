"""Which pages of a TIFF are the levels of its one picture."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from glandwise.errors import RegionError

SIDE_PICTURES = ("label", "macro", "thumbnail", "overview")
TILES_THAT_TELL = 8  # with fewer along a side, a padded size hardly narrows down the scale

Size = tuple[int, int]


@dataclass(frozen=True)
class Level:
    """A series of tifffile's, and the width and height that its picture fills."""

    series: Any
    size: Size

    @property
    def page(self) -> Any:
        return self.series.keyframe


def find_levels(file: Any, name: str) -> list[Level]:
    """The largest first. A level of uncertain scale is passed over: a finer one serves for it."""
    if not file.pages:
        raise RegionError(f"{name} holds no image: it is damaged or cut short")
    pictures = [s for s in file.series if not any(w in s.name.lower() for w in SIDE_PICTURES)]
    found = [level for picture in pictures or file.series for level in picture.levels]
    found.sort(key=lambda level: -math.prod(_size(level.keyframe)))
    full = found[0].keyframe
    levels = [Level(found[0], _size(full))]
    for series in found[1:]:
        page = series.keyframe
        if not _is_reduction(page, full):
            if math.prod(_size(page)) > math.prod(_size(full)) / 16:
                raise RegionError(f"{name} holds several pictures: save each as a file of its own")
        elif (size := _filled_size(page, full)) and size < levels[-1].size:
            levels.append(Level(series, size))
    return levels


def _is_reduction(page: Any, full: Any) -> bool:
    if (page.samplesperpixel, page.dtype) != (full.samplesperpixel, full.dtype):
        return False
    if _size(page) == _size(full):
        return bool(page.is_reduced)
    if _in_proportion(page, full):
        return bool(page.is_reduced or page.is_tiled or page.is_subifd)
    return bool(_fitting_factors(page, full))


def _filled_size(page: Any, full: Any) -> Size | None:
    """Some writers pad each level to whole tiles, so that its size does not give its scale."""
    size, factors = _size(page), _fitting_factors(page, full)
    if (stated := _stated_factor(page, full)) and _fits(page, full, stated):
        return _reduced(full, stated)
    if not page.is_tiled or np.any(np.mod(size, _tile(page))):
        return size if _in_proportion(page, full) else None
    tiles = np.max(np.divide(size, _tile(page)))
    if len(factors) == 1 and (tiles >= TILES_THAT_TELL or _reduced(full, factors[0]) == size):
        return _reduced(full, factors[0])
    return None


def _stated_factor(page: Any, full: Any) -> int | None:
    if not all("XResolution" in each.tags and all(each.resolution) for each in (page, full)):
        return None
    ratio = full.resolution[0] / page.resolution[0]
    return round(ratio) if ratio > 1.5 and math.isclose(ratio, round(ratio), rel_tol=1e-3) else None


def _fitting_factors(page: Any, full: Any) -> list[int]:
    return [2**n for n in range(1, 16) if _fits(page, full, 2**n)]


def _fits(page: Any, full: Any, factor: int) -> bool:
    """Whether the page holds the reduced picture, and less than a tile more."""
    spare = np.subtract(_size(page), _reduced(full, factor))
    return bool(page.is_tiled and np.all((spare >= 0) & (spare <= _tile(page) - 1)))


def _in_proportion(page: Any, full: Any) -> bool:
    scale = page.imagewidth / full.imagewidth
    slack = 1 + full.imagelength / full.imagewidth  # both sides were rounded
    return bool(scale < 1 and abs(page.imagelength - scale * full.imagelength) <= slack)


def _reduced(full: Any, factor: int) -> Size:
    return math.ceil(full.imagewidth / factor), math.ceil(full.imagelength / factor)


def _size(page: Any) -> Size:
    return page.imagewidth, page.imagelength


def _tile(page: Any) -> Any:
    return np.array([page.tilewidth, page.tilelength])

"""A mask file as one whole number a pixel."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glandwise import Bools, RegionError
from glandwise.cohort import matches_pattern, read_raster
from glandwise_plugins.annotations.drawing import hex_colour

LEVEL_PIXELS = 250_000_000  # of a pyramid, the finest level up to this size is read
WHITE = 240  # in all of red, green and blue
FLAT_SIDE = 9  # pixels of one opacity: a soft edge has no such square
MAYBE_INVERTED = "its index 0 is white and its rim is black, so either may be the background"

Values = NDArray[Any]


@dataclass(frozen=True)
class MaskImage:
    values: Values
    coloured: bool = False
    """Whether the values are colours, packed as 0xRRGGBB."""
    palette: Mapping[int, str | None] = field(default_factory=dict)
    indices: Mapping[int, str] = field(default_factory=dict)
    """The index of each colour, where the colours came from a palette."""
    maybe_inverted: bool = False
    """Index 0 is white within a black rim, as when a compressor has sorted the palette."""
    tinted_zero: bool = False
    """Index 0 has a colour of its own, as a class would."""
    lossy: bool = False
    orientation: int = 1

    def colour(self, value: int) -> str | None:
        return hex_colour(value) if self.coloured else self.palette.get(value)

    def number(self, value: int) -> str | None:
        return self.indices.get(value) if self.coloured else str(value)

    def named(self, values: Iterable[int], names: Sequence[str]) -> list[int]:
        """The values that one of the names stands for, as a number or as a colour."""

        def spellings(value: int) -> list[str]:
            return [text for text in (self.number(value), self.colour(value)) if text]

        return [
            v
            for v in values
            if any(matches_pattern(s, name) for name in names for s in spellings(v))
        ]


def read_mask(path: Path) -> MaskImage:
    raster = read_raster(path, LEVEL_PIXELS)
    if raster.palette is None:
        image = _from_samples(_whole_numbers(raster.samples))
    else:
        image = _from_palette(raster.samples.astype(np.uint8, copy=False), raster.palette)
    return replace(image, lossy=raster.lossy, orientation=raster.orientation)


def run_starts(values: Values) -> Bools:
    """Where a row begins, or its value changes."""
    starts = np.ones(values.shape, bool)
    np.not_equal(values[..., 1:], values[..., :-1], out=starts[..., 1:])
    return starts


def distinct(values: Values) -> Values:
    """As `np.unique`, without sorting every pixel."""
    return np.unique(values[run_starts(values)])


def _whole_numbers(samples: Values) -> Values:
    if samples.dtype.kind in "ui":
        return samples
    if samples.dtype.kind == "b":
        return samples.astype(np.uint8)
    if not np.all((np.abs(samples) < 2**31) & (samples == np.rint(samples))):
        raise RegionError("its values are not whole numbers. Threshold a probability map first.")
    return samples.astype(np.int32)


def _from_palette(indices: Values, palette: Values) -> MaskImage:
    """The indices are classes, unless the palette is only a way to store a picture."""
    table = np.zeros((256, 4), np.uint8)
    table[: len(palette)] = palette[:256]
    used = distinct(indices)
    greys = np.ptp(table[:, :3], axis=1) == 0
    black, clear = table[:, :3].max(axis=1) == 0, table[:, 3] == 0
    others = used[used > 0]
    colours = {index: hex_colour(table[index].tolist()) for index in used.tolist()}
    if table[0].min() >= WHITE and not clear[others].any():
        rim = np.concatenate([indices[0], indices[-1], indices[:, 0], indices[:, -1]])
        return MaskImage(indices, palette=colours, maybe_inverted=black[rim].mean() > 0.5)
    if greys[used].all() or (black | clear)[others].any():
        packed = {int.from_bytes(table[n, :3].tobytes()): str(n) for n in used if not clear[n]}
        packed.pop(0, None)
        return replace(_from_samples(table[indices]), indices=packed)
    tinted = 0 in colours and not (black[0] or clear[0])
    return MaskImage(indices, palette=colours, tinted_zero=tinted)


def _from_samples(samples: Values) -> MaskImage:
    if samples.ndim == 2:
        return MaskImage(samples)
    channels = samples.shape[2]
    if channels in (2, 4):
        image = _from_samples(samples[..., :-1])
        opaque = _find_opaque(samples[..., -1])
        painted = image.values * opaque
        if not painted.any() and not opaque.all():  # black paint on a transparent layer
            return MaskImage(opaque * np.uint8(255))
        return replace(image, values=painted)
    if samples.dtype == np.uint16 and not np.any(samples % 257):  # 8-bit colours, saved deeper
        samples = (samples // 257).astype(np.uint8)
    if np.all(samples == samples[..., :1]):
        return MaskImage(samples[..., 0])
    if channels != 3 or samples.dtype != np.uint8:
        raise RegionError(f"it has {channels} channels of {samples.dtype}, not grey or 8-bit RGB")
    packed = samples[..., 0].astype(np.uint32)
    for channel in (1, 2):
        packed <<= 8
        packed |= samples[..., channel]
    return MaskImage(packed, coloured=True)


def _find_opaque(alpha: Values) -> Bools:
    """The pixels over half the highest opacity, unless that would lose more than soft edges."""
    if (highest := alpha.max()) == 1 and not alpha.all():
        raise RegionError(
            "its last channel holds only 0 and 1, so it may be a class and no opacity. Save it "
            "with one channel, in which each class has a value."
        )
    opaque: Bools = alpha > highest // 2
    if _has_flat_area(alpha * ~opaque):
        raise RegionError(
            "some areas have under half the opacity of others, so it is not known whether they "
            "are painted. Save it with one opacity, or without transparency."
        )
    return opaque


def _has_flat_area(values: Values) -> bool:
    """Whether one value other than 0 fills a square."""
    import cv2

    if not values.any():
        return False
    flat = (values > 0) & ~run_starts(values) & ~run_starts(values.T).T
    return bool(cv2.erode(flat.astype(np.uint8), np.ones((FLAT_SIDE, FLAT_SIDE), np.uint8)).any())

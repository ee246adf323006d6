"""Pixel functions that work from look-up tables, and leave glass as glass."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glandwise import Bytes, Floats
from glandwise_plugins.normalizers.colours import CLEAR, STAINED, optical_density

LEVELS = np.arange(256, dtype=np.uint8)[:, None]
BLOCK = 1 << 20  # bytes; an input that is not contiguous is copied in blocks of this size

Table = NDArray[np.float32]


@dataclass(frozen=True)
class Recolouring:
    """Calls `loop(pixels, out, *tables)` on flat runs of red, green and blue."""

    loop: Callable[..., None]
    tables: tuple[Table, ...]

    def __call__(self, rgb: Bytes) -> Bytes:
        if rgb.dtype != np.uint8 or rgb.shape[-1:] != (3,):
            raise ValueError(f"expected uint8 of shape (..., 3), not {rgb.dtype} {rgb.shape}")
        result = np.empty(rgb.shape, np.uint8)
        for block, out in _blocks(rgb, result):
            pixels = block.ravel()
            pixels.flags.writeable = False  # so that one compiled version serves every input
            self.loop(pixels, out.ravel(), *self.tables)
        return result


def _blocks(rgb: Bytes, out: Bytes) -> Iterator[tuple[Bytes, Bytes]]:
    if rgb.size <= BLOCK:
        yield rgb, out
    elif len(rgb) == 1:
        yield from _blocks(rgb[0], out[0])
    else:
        half = len(rgb) // 2
        yield from _blocks(rgb[:half], out[:half])
        yield from _blocks(rgb[half:], out[half:])


def as_table(values: NDArray[Any]) -> Table:
    return np.ascontiguousarray(values, np.float32)


def glass_tables(source: Floats, target: Floats) -> tuple[Table, Table]:
    """By level and channel: how surely a pixel is tissue, and the level that it gets as glass."""
    tissue = (optical_density(LEVELS, source) - CLEAR) / (STAINED - CLEAR)
    return as_table(tissue.clip(0, 1)), as_table(np.minimum(LEVELS * (target / source), 255))


def power_table(bases: Floats, exponents: Floats, scales: Floats) -> Table:
    """For `out[c] = scales[c] * product over k of bases[level of k, k] ** exponents[c, k]`.

    An affine map of logarithms is such a product, so a pixel needs no `log` and no `exp`.
    """
    logs = np.log(bases)[:, :, None] * exponents.T + np.log(scales) / 3
    return as_table(np.exp(logs.clip(-28, 28)))  # a product of three must fit 32 bits

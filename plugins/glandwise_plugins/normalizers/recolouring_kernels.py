"""One pass over the pixels for each method. `power`, `tissue` and `glass` are look-up tables."""

import numpy as np

from glandwise import Bytes
from glandwise.compiled import kernel
from glandwise_plugins.normalizers.recolouring import Table


@kernel
def _blend(as_glass: np.float32, as_tissue: np.float32, weight: np.float32) -> np.uint8:
    level = min(as_tissue, np.float32(255))
    return np.uint8(np.int32(as_glass + weight * (level - as_glass) + np.float32(0.5)))


@kernel
def restain(pixels: Bytes, out: Bytes, tissue: Table, glass: Table, power: Table) -> None:
    """An affine map of log RGB."""
    rgb, result = pixels.reshape(-1, 3), out.reshape(-1, 3)
    for n in range(len(rgb)):
        levels = r, g, b = rgb[n, 0], rgb[n, 1], rgb[n, 2]
        weight = max(tissue[r, 0], tissue[g, 1], tissue[b, 2])
        for c in range(3):
            stained = power[r, 0, c] * power[g, 1, c] * power[b, 2, c]
            result[n, c] = _blend(glass[levels[c], c], stained, weight)


@kernel
def _nearest_row(mix: Table, k: int, r: np.uint8, g: np.uint8, b: np.uint8) -> np.uint32:
    row = mix[k, 0] * np.float32(r) + mix[k, 1] * np.float32(g) + mix[k, 2] * np.float32(b)
    return np.uint32(row + np.float32(0.5))


@kernel
def restain_cones(
    pixels: Bytes, out: Bytes, tissue: Table, glass: Table, mix: Table, power: Table, unmix: Table
) -> None:
    """An affine map of log LMS. `mix` leads from RGB to rows of `power`, `unmix` back to RGB."""
    rgb, result = pixels.reshape(-1, 3), out.reshape(-1, 3)
    for n in range(len(rgb)):
        levels = r, g, b = rgb[n, 0], rgb[n, 1], rgb[n, 2]
        weight = max(tissue[r, 0], tissue[g, 1], tissue[b, 2])
        i = _nearest_row(mix, 0, r, g, b)
        j = _nearest_row(mix, 1, r, g, b)
        k = _nearest_row(mix, 2, r, g, b)
        long = power[i, 0, 0] * power[j, 1, 0] * power[k, 2, 0]
        medium = power[i, 0, 1] * power[j, 1, 1] * power[k, 2, 1]
        short = power[i, 0, 2] * power[j, 1, 2] * power[k, 2, 2]
        for c in range(3):
            stained = unmix[c, 0] * long + unmix[c, 1] * medium + unmix[c, 2] * short
            result[n, c] = _blend(glass[levels[c], c], max(stained, np.float32(0)), weight)

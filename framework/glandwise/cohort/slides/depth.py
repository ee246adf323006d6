"""How many bits of a 16-bit sample a camera has filled."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from glandwise.arrays import Bytes
from glandwise.errors import RegionError

SATURATED = 65_535


def used_bits(colours: NDArray[Any], stated: int | None, name: str) -> int:
    """From a sample of shape (n, 3): glass and pale tissue lie in the top half of the range.

    Writers often state 16 for any depth, or the camera's depth for values that they have scaled.
    """
    brightest = colours.max(axis=1)
    # Padding and burnt-in marks are black or white, whatever the camera's depth.
    brightest = brightest[(brightest > 0) & (brightest < SATURATED)]
    if not brightest.size:
        return 16
    white = int(np.percentile(brightest, 99))
    bits = max(white.bit_length(), 8)
    if stated in (bits, bits + 1):
        return stated
    if bits % 2:
        raise RegionError(
            f"{name} has 16-bit samples that reach about {white:,}, so it may be a dim image of "
            f"{bits + 1} bits or one of {bits}. Save it with 8 bits, or as a TIFF that states its "
            "depth in `MaxSampleValue` or OME's `SignificantBits`."
        )
    return bits


def to_eight_bits(samples: NDArray[Any], bits: int) -> Bytes:
    return np.asarray(np.minimum(samples >> (bits - 8), 255), np.uint8)

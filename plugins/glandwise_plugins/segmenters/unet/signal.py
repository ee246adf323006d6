"""What the network reads of a picture."""

import numpy as np
from numpy.typing import NDArray

from glandwise import Bools, Bytes
from glandwise.compiled import kernel

Singles = NDArray[np.float32]

MPP = 2.0
"""The scale of the input. The output's pixels are twice as wide."""
DENSITY = -np.log((np.arange(256, dtype=np.float32) + 1) / 256)
"""The optical density of each 8-bit level."""
LEVELS = 1.5 * np.log((np.minimum(DENSITY, 3) + 0.1) / 0.5)  # darker levels are mostly noise


@kernel
def make_signal(rgb: Bytes, mask: Bools) -> Singles:
    """The logarithm of optical density, of shape (3, rows, columns), and 0 outside the mask.

    A weaker stain then shifts the signal more than it flattens it.
    """
    height, width = mask.shape
    signal = np.empty((3, height, width), np.float32)
    for y in range(height):
        for colour in range(3):
            for x in range(width):
                signal[colour, y, x] = LEVELS[rgb[y, x, colour]] * mask[y, x]
    return signal


def centre_colours(rgb: Bytes, mask: Bools) -> Singles:
    """The signal of format 1: colours centred on those of H&E, and 0 outside the mask."""
    centred = (rgb - np.array([190, 140, 190], np.float32)) / np.float32(50)
    return np.asarray(np.moveaxis(centred, 2, 0) * mask, np.float32)

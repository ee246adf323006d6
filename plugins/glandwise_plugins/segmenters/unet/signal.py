"""What the network reads of a picture."""

import cv2
import numpy as np
from numpy.typing import NDArray

from glandwise import Bools, Bytes

Singles = NDArray[np.float32]

MPP = 2.0
"""The scale of the input. The output's pixels are twice as wide."""
DENSITY = -np.log((np.arange(256, dtype=np.float32) + 1) / 256)
"""The optical density of each 8-bit level."""
LEVELS = 1.5 * np.log((np.minimum(DENSITY, 3) + 0.1) / 0.5)  # darker levels are mostly noise


def make_signal(rgb: Bytes, mask: Bools) -> Singles:
    """The logarithm of optical density, of shape (3, rows, columns), and 0 outside the mask.

    A weaker stain then shifts the signal more than it flattens it.
    """
    signal = np.empty((3, *mask.shape), np.float32)
    for colour, plane in zip(cv2.split(rgb), signal, strict=True):
        cv2.LUT(colour, LEVELS, plane)
    if not mask.all():
        signal *= mask
    return signal


def centre_colours(rgb: Bytes, mask: Bools) -> Singles:
    """The signal of format 1: colours centred on those of H&E, and 0 outside the mask."""
    centred = (rgb - np.array([190, 140, 190], np.float32)) / np.float32(50)
    return np.asarray(np.moveaxis(centred, 2, 0) * mask, np.float32)

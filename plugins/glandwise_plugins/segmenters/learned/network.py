"""A small residual U-Net that says where glands and their cores are."""

import numpy as np

from glandwise import Bools, Bytes
from glandwise_plugins.segmenters.learned.layers import (
    Convolution,
    Layer,
    Singles,
    chain,
    fold,
    rectify,
    residual,
    unfold,
)

MPP = 2.0
"""The scale of the input. The output's pixels are twice as wide."""
WIDTHS = (16, 32, 48, 64)
"""Channels at 4, 8, 16 and 32 um/px."""
STRIDE = 2 ** len(WIDTHS)
"""Input pixels to one of the coarsest level. An input's sides are multiples of it."""
REACH = 128
"""No input pixel further away than this bears on an output."""


class Network:
    """From `signal`s to two logits: that a pixel is in a gland, and that it is in its core."""

    def __init__(self) -> None:
        self.convolutions: list[Convolution] = []
        self.run = chain(
            fold,
            self._convolution(12, WIDTHS[0], 3),
            rectify,
            self._coarser(1),
            self._block(WIDTHS[0]),
            self._convolution(WIDTHS[0], 2, 1),
        )

    def _coarser(self, level: int) -> Layer:
        """Adds what this level, and those below it, see to the level above."""
        above, width = WIDTHS[level - 1 : level + 1]
        return residual(
            fold,
            self._convolution(4 * above, width, 1),
            self._block(width),
            self._coarser(level + 1) if level + 1 < len(WIDTHS) else self._block(width),
            self._block(width),
            self._convolution(width, 4 * above, 1),
            unfold,
        )

    def _block(self, width: int) -> Layer:
        return residual(self._convolution(width, width, 3), rectify)

    def _convolution(self, inputs: int, outputs: int, side: int) -> Convolution:
        self.convolutions.append(Convolution(inputs, outputs, side))
        return self.convolutions[-1]


def signal(rgb: Bytes | Singles, mask: Bools) -> Singles:
    """Colours, centred on those of H&E. Outside the mask it is 0, as it is beyond the image."""
    centred = np.asarray((rgb - np.array([190, 140, 190], np.float32)) / 50, np.float32)
    centred[~mask] = 0
    return centred

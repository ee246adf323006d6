"""Pictures to train on, with what the network should say about them."""

from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from glandwise import Bools, Bytes

SHEET_MPP = 1.4
"""Finer than the network's input, so that turning a sheet does not blur it."""
RIM = 4
"""A gland's core lies more than so many pixels of a sheet from its outline."""
USUAL_WEIGHT, CREASE_WEIGHT = 60, 240
GLAND, CORE, LUMEN = range(3)


@dataclass(frozen=True)
class Sheet:
    """Arrays of shape (rows, columns, 3). The channels of the last two are gland, core, lumen."""

    rgb: Bytes
    truth: Bytes
    """From 0 to 255."""
    weight: Bytes
    """How much a mistake counts. It is 0 where the truth is not known."""

    @classmethod
    def from_labels(cls, rgb: Bytes, labels: NDArray[Any], known: Bools) -> Self:
        """From a number for each gland. Nothing is known about its lumens."""
        numbers = labels.astype(np.float32)
        # The edge of what is known is no outline: a gland that it cuts keeps its core.
        lowest = cv2.erode(np.where(known, numbers, np.inf), disc(RIM))
        highest = cv2.dilate(np.where(known, numbers, 0), disc(RIM))
        gland = known & (labels > 0)
        core = (gland & (lowest == highest)).view(np.uint8)
        # A few wrong pixels between two cores would join two glands, so those count more.
        crease = cv2.morphologyEx(core, cv2.MORPH_CLOSE, disc(2 * RIM)) > core
        nothing = np.zeros_like(core)
        weights = [known * USUAL_WEIGHT, known * np.where(crease, CREASE_WEIGHT, USUAL_WEIGHT)]
        truth = np.dstack([gland, core, nothing]) * np.uint8(255)
        return cls(np.array(rgb), truth, np.dstack([*weights, nothing]).astype(np.uint8))

    @property
    def labelled(self) -> int:
        """The number of pixels that are known to be gland, or not to be."""
        return int(np.count_nonzero(self.weight[..., GLAND]))


def disc(radius: int) -> MatLike:
    """A round structuring element."""
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)

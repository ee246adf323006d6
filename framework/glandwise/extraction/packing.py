"""Glands as the cache holds them."""

from functools import cached_property

import numpy as np

from glandwise.tissue.glands import Glands

HEADER_BYTES = 16


class Packed:
    """Their count and the segmenter's seconds are at hand. Outlines are unpacked only if needed."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        count, seconds = np.frombuffer(data, np.float64, 2)
        self.count, self.seconds = int(count), float(seconds)

    @staticmethod
    def pack(glands: Glands, seconds: float) -> bytes:
        arrays = np.array([len(glands), seconds]), glands.offsets, glands.points, glands.cut
        return b"".join(array.tobytes() for array in arrays)

    @cached_property
    def glands(self) -> Glands:
        offsets = np.frombuffer(self._data, np.int64, self.count + 1, HEADER_BYTES)
        start = HEADER_BYTES + offsets.nbytes
        points = np.frombuffer(self._data, np.float64, 2 * offsets[-1], start)
        cut = np.frombuffer(self._data, bool, offset=start + points.nbytes)
        return Glands(points.reshape(-1, 2), offsets, cut)

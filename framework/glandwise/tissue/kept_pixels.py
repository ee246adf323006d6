"""Pixels that were decoded once, for the next plugin that asks for them."""

import shutil
import tempfile
import threading
import weakref
from contextlib import suppress
from typing import IO

import numpy as np

from glandwise.arrays import Bytes
from glandwise.tissue.grid import Grid

IN_MEMORY_BYTES = 100_000_000  # the rest goes to a temporary file
LEAST_FREE_BYTES = 4_000_000_000  # on its disk: with less, decoding again is the lesser evil
PIECE = 1024  # pixels a side


class KeptPixels:
    """Rectangles of one slide, at any pixel sizes."""

    def __init__(self) -> None:
        self._boxes = np.empty((0, 5))
        """The pixel size, left, top, right and bottom of each piece."""
        self._pieces: list[tuple[Grid, Bytes | int]] = []
        """Its pixels, or their place in the file."""
        self._held, self._lock = 0, threading.Lock()
        self._file: IO[bytes] | None = None

    def add(self, grid: Grid, rgb: Bytes) -> None:
        with self._lock, suppress(OSError):
            for piece in grid.tiles(PIECE, PIECE):
                own = np.array(rgb[grid.window(piece)])
                self._held += own.nbytes
                place = own if self._held <= IN_MEMORY_BYTES else self._write(own)
                self._pieces.append((piece, place))
                self._boxes = np.vstack([self._boxes, _box_of(piece)])

    def copy_into(self, rgb: Bytes, grid: Grid) -> list[Grid]:
        """Fill what is known of a grid's picture. Gives the rectangles that are not."""
        mpp, left, top, right, bottom = _box_of(grid)
        missing = [grid]
        with self._lock:
            sizes, lefts, tops, rights, bottoms = self._boxes.T
            near = (sizes == mpp) & (lefts < right) & (rights > left)
            for index in np.flatnonzero(near & (tops < bottom) & (bottoms > top)):
                piece, place = self._pieces[index]
                parts = [(gap, gap.overlap(piece)) for gap in missing]
                missing = [r for gap, part in parts for r in (gap.around(part) if part else [gap])]
                for part in filter(None, (part for _, part in parts)):
                    rgb[grid.window(part)] = self._read(piece, place, part)
        return missing

    def _write(self, rgb: Bytes) -> int:
        if shutil.disk_usage(tempfile.gettempdir()).free < LEAST_FREE_BYTES:
            raise OSError("the disk is nearly full")
        if self._file is None:
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        place = self._file.seek(0, 2)
        if self._file.write(rgb.tobytes()) != rgb.nbytes:
            raise OSError("the disk is full")
        return place

    def _read(self, piece: Grid, place: Bytes | int, part: Grid) -> Bytes:
        rows, columns = piece.window(part)
        if not isinstance(place, int):
            return place[rows, columns]
        assert self._file is not None
        self._file.seek(place + 3 * piece.width * rows.start)
        band = np.frombuffer(self._file.read(3 * piece.width * part.height), np.uint8)
        return band.reshape(part.height, piece.width, 3)[:, columns]


def _box_of(grid: Grid) -> tuple[float, int, int, int, int]:
    return grid.mpp, grid.left, grid.top, grid.left + grid.width, grid.top + grid.height

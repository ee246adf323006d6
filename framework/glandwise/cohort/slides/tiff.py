"""TIFF and OME-TIFF, tile by tile or strip by strip."""

import threading
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from glandwise.arrays import Bytes
from glandwise.cohort.slides.faults import check_decodable, decoding
from glandwise.cohort.slides.tiff_header import colour_levels, significant_bits, stated_mpp
from glandwise.errors import RegionError
from glandwise.tissue.slide import BLOCK, Block, Pyramid, split_alpha


class TiffPyramid(Pyramid):
    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = tifffile.TiffFile(path)
        try:
            self._pages = colour_levels(self._file, path.name)
            self._check_segments()
            self._bits = significant_bits(self._file, self._pages[0])
            self.stated_mpp = stated_mpp(self._file, self._pages[0])
        except BaseException:
            self.close()
            raise
        self.sizes = [(page.imagewidth, page.imagelength) for page in self._pages]
        self.icc_profile = self._pages[0].iccprofile is not None
        self.thread_safe = all(page.is_tiled for page in self._pages)
        self._seeking = threading.Lock()
        self._last: dict[int, tuple[tuple[int, int], Any]] = {}

    def block_size(self, level: int) -> tuple[int, int]:
        page = self._pages[level]
        if page.is_tiled:
            return BLOCK, BLOCK
        return 2 * page.imagewidth, max(BLOCK**2 // page.imagewidth, 1)

    def read(self, level: int, left: int, top: int, width: int, height: int) -> Block:
        page = self._pages[level]
        tall, wide = _segment_shape(page)
        down, across = -(-page.imagelength // tall), -(-page.imagewidth // wide)
        planes, channels = page.shaped[0], page.shaped[-1]
        samples = np.zeros((height, width, planes * channels), page.dtype)
        written = np.ones((height, width), bool)
        rows = range(top // tall, (top + height - 1) // tall + 1)
        columns = range(left // wide, (left + width - 1) // wide + 1)
        for plane, row, column in product(range(planes), rows, columns):
            y, x = row * tall - top, column * wide - left
            window = np.s_[max(y, 0) : y + tall, max(x, 0) : x + wide]
            segment = self._segment(level, plane, (plane * down + row) * across + column)
            if segment is None:
                written[window] = False
            else:
                part = segment[0, max(-y, 0) :, max(-x, 0) :]
                target = samples[window][..., plane * channels : (plane + 1) * channels]
                target[:] = part[: target.shape[0], : target.shape[1]]
        rgb, opaque = split_alpha(self._eight_bit(page, samples))
        if not written.all():
            opaque = written if opaque is None else opaque & written
        return rgb, opaque

    def close(self) -> None:
        self._file.close()

    def _segment(self, level: int, plane: int, index: int) -> Any:
        """One decoded tile or strip. The last is kept: a strip may be the whole image."""
        page = self._pages[level]
        place, decoded = self._last.get(plane, (None, None))
        if place != (level, index):
            with decoding(self.path):
                with self._seeking:
                    self._file.filehandle.seek(page.dataoffsets[index])
                    data = self._file.filehandle.read(page.databytecounts[index]) or None
                    decode, tables = page.decode, page.jpegtables  # these may read the file too
                decoded = decode(data, index, jpegtables=tables)[0]
            self._last[plane] = (level, index), decoded
        return decoded

    def _eight_bit(self, page: Any, samples: NDArray[Any]) -> Bytes:
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE:
            palette = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
            colours: Bytes = palette.astype(np.uint8)[samples[..., 0]]
            return colours
        if samples.dtype == np.uint8:
            return samples
        return np.asarray(np.minimum(samples >> (self._bits - 8), 255), np.uint8)

    def _check_segments(self) -> None:
        for page in self._pages:
            check_decodable(self.path, *reversed(_segment_shape(page)))
            if np.add(page.dataoffsets, page.databytecounts).max() > self._file.filehandle.size:
                raise RegionError(f"{self.path.name} is cut short: copy the file again")


def _segment_shape(page: Any) -> tuple[int, int]:
    if page.is_tiled:
        return page.tilelength, page.tilewidth
    return min(page.rowsperstrip, page.imagelength), page.imagewidth

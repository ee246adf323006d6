"""TIFF and OME-TIFF, tile by tile or strip by strip."""

import threading
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from glandwise.arrays import Bools, Bytes
from glandwise.cohort.slides import tiff_header
from glandwise.cohort.slides.depth import to_eight_bits, used_bits
from glandwise.cohort.slides.faults import check_decodable, decoding
from glandwise.cohort.slides.tiff_levels import Level, find_levels
from glandwise.errors import RegionError
from glandwise.tissue.slide import BLOCK, Block, Pyramid, split_alpha

SAMPLED_SEGMENTS = 32  # tiles or strips that tell how many bits are used


class TiffPyramid(Pyramid):
    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = tifffile.TiffFile(path)
        try:
            self._read_header()
        except BaseException:
            self.close()
            raise
        self._seeking = threading.Lock()
        self._last: dict[int, tuple[tuple[int, int], Any]] = {}

    def _read_header(self) -> None:
        levels = find_levels(self._file, self.path.name)
        self._pages = [level.page for level in levels]
        self._channels = tiff_header.colour_channels(self._file, levels[0], self.path.name)
        self._segments = [self._locate_segments(level) for level in levels]
        full = self._pages[0]
        self._stated_bits = tiff_header.stated_bits(self._file, full)
        self.sizes = [level.size for level in levels]
        self.stated_mpp = tiff_header.stated_mpp(self._file, full)
        self.properties = tiff_header.sparse_bounds(self._file, full)
        self.orientation = tiff_header.orientation(full)
        self.icc_profile = full.iccprofile is not None
        self.thread_safe = all(page.is_tiled for page in self._pages)

    def _locate_segments(self, level: Level) -> NDArray[np.int64]:
        """The offset and length of each tile or strip, of shape (planes, down, across, 2)."""
        page, frames = level.page, list(level.series)
        tall, wide = _segment_shape(page)
        check_decodable(self.path, wide, tall)
        if any(frame is None or frame.parent is not self._file for frame in frames):
            raise RegionError(f"{self.path.name} lacks some of its channels: save it as one file")
        places = np.array([(f.dataoffsets, f.databytecounts) for f in frames], np.int64)
        if places.sum(axis=1).max() > self._file.filehandle.size:
            raise RegionError(f"{self.path.name} is cut short: copy the file again")
        down, across = -(-page.imagelength // tall), -(-page.imagewidth // wide)
        return places.swapaxes(1, 2).reshape(-1, down, across, 2)

    def block_size(self, level: int) -> tuple[int, int]:
        page = self._pages[level]
        if page.is_tiled:
            return BLOCK, BLOCK
        return 2 * page.imagewidth, max(BLOCK**2 // page.imagewidth, 1)

    def read(self, level: int, left: int, top: int, width: int, height: int) -> Block:
        samples, written = self._samples(level, left, top, width, height)
        rgb, opaque = split_alpha(self._eight_bit(self._pages[level], samples))
        if not written.all():
            opaque = written if opaque is None else opaque & written
        return rgb, opaque

    def close(self) -> None:
        self._file.close()

    def _samples(
        self, level: int, left: int, top: int, width: int, height: int
    ) -> tuple[NDArray[Any], Bools]:
        """The colour channels of a window as they are stored, and which pixels were written."""
        page = self._pages[level]
        tall, wide = _segment_shape(page)
        planes, channels = len(self._segments[level]), page.shaped[-1]
        samples = np.zeros((height, width, planes * channels), page.dtype)
        written = np.ones((height, width), bool)
        rows = range(top // tall, (top + height - 1) // tall + 1)
        columns = range(left // wide, (left + width - 1) // wide + 1)
        for plane, row, column in product(range(planes), rows, columns):
            y, x = row * tall - top, column * wide - left
            window = np.s_[max(y, 0) : y + tall, max(x, 0) : x + wide]
            segment = self._segment(level, plane, row, column)
            if segment is None:
                written[window] = False
            else:
                part = segment[0, max(-y, 0) :, max(-x, 0) :]
                target = samples[window][..., plane * channels : (plane + 1) * channels]
                target[:] = part[: target.shape[0], : target.shape[1]]
        if self._channels != list(range(planes * channels)):
            samples = samples.take(self._channels, axis=2)
        return samples, written

    def _segment(self, level: int, plane: int, row: int, column: int) -> Any:
        """One decoded tile or strip. The last is kept: a strip may be the whole image."""
        page, segments = self._pages[level], self._segments[level]
        index = row * segments.shape[2] + column
        place, decoded = self._last.get(plane, (None, None))
        if place != (level, index):
            offset, length = segments[plane, row, column].tolist()
            with decoding(self.path):
                with self._seeking:
                    self._file.filehandle.seek(offset)
                    data = self._file.filehandle.read(length) or None
                    decode, tables = page.decode, page.jpegtables  # these may read the file too
                decoded = decode(data, index, jpegtables=tables)[0]
            self._last[plane] = (level, index), decoded
        return decoded

    def _eight_bit(self, page: Any, samples: NDArray[Any]) -> Bytes:
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE:
            colours: Bytes = tiff_header.palette(page)[samples[..., 0], :3]
            return colours
        return samples if samples.dtype == np.uint8 else to_eight_bits(samples, self._bits)

    @cached_property
    def _bits(self) -> int:
        """From the finest level: a coarser one blends white padding with the picture."""
        page, (width, height) = self._pages[0], self.sizes[0]
        if page.bitspersample < 16:
            return int(page.bitspersample)
        tall, wide = _segment_shape(page)
        # The longest segments hold tissue, not blank padding. Ties are spread over the image.
        lengths = self._segments[0][0, ..., 1]
        order = np.random.default_rng(0).permutation(lengths.size)
        chosen = order[np.argsort(-lengths.ravel()[order], kind="stable")[:SAMPLED_SEGMENTS]]
        colours = []
        for row, column in (divmod(index, lengths.shape[1]) for index in chosen.tolist()):
            left, top = column * wide, row * tall
            window = left, top, min(wide, width - left), min(tall, height - top)
            pixels = self._samples(0, *window)[0][..., :3].reshape(-1, 3)
            colours.append(pixels[:: len(pixels) // 100_000 + 1])
        return used_bits(np.concatenate(colours), self._stated_bits, self.path.name)


def _segment_shape(page: Any) -> tuple[int, int]:
    if page.is_tiled:
        return page.tilelength, page.tilewidth
    return min(page.rowsperstrip, page.imagelength), page.imagewidth

"""Runs an ONNX segmentation network over a region of any size, tile by tile."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from glandwise.arrays import Bools, Bytes
from glandwise.errors import InputError
from glandwise.tissue.grid import Pixels

Singles = NDArray[np.float32]
Window = tuple[slice, slice]

PROVIDERS = {"CUDAExecutionProvider": {"use_tf32": 0}, "CPUExecutionProvider": {}}
"""A GPU would otherwise round to 10 bits, and draw other outlines than a CPU does."""
TILE = 2304
"""The longest side that a network is given, in pixels, unless its reach needs more."""


def scale_colours(rgb: Bytes, mask: Bools) -> Singles:
    """Red, green and blue from 0 to 1, of shape (3, rows, columns), and white outside the mask."""
    return np.where(mask, np.moveaxis(rgb, 2, 0) / np.float32(255), np.float32(1))


class Network:
    """A convolutional network in an ONNX file, run on one thread or on a GPU.

    It takes floats of shape (1, 3, rows, columns), for any sides that are multiples of `stride`.
    It gives logits of shape (1, classes, rows / k, columns / k), where k divides `stride`.

    `reach` is how many pixels away an input can bear on an output. If it is large enough, tiles
    give the result of one pass. `prepare` makes the input from colours and the region's mask, one
    pixel at a time. `weights` replace the file's externally stored tensors of those names.
    """

    def __init__(
        self,
        file: Path,
        *,
        reach: int = 128,
        stride: int = 32,
        prepare: Callable[[Bytes, Bools], Singles] = scale_colours,
        weights: Mapping[str, Singles] | None = None,
    ) -> None:
        import onnxruntime

        self._stride, self._margin, self._prepare = stride, -(-reach // stride), prepare
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a plan for each size of tile
        options.log_severity_level = 4  # errors are raised, and need not be printed too
        # onnxruntime does not copy these, so they must live as long as the session.
        self._weights = [*map(onnxruntime.OrtValue.ortvalue_from_numpy, (weights or {}).values())]
        if weights:
            options.add_external_initializers(list(weights), self._weights)
        available = onnxruntime.get_available_providers()
        providers = [each for each in PROVIDERS.items() if each[0] in available]
        try:
            self._session = onnxruntime.InferenceSession(file, options, providers)
        except Exception as error:  # onnxruntime's errors have no common base
            raise InputError(f"{file.name} is no ONNX network that can be run: {error}") from None

    def run(self, images: Singles) -> Singles:
        """The network's first output for this input, in one pass."""
        return np.asarray(self._session.run(None, {self._session.get_inputs()[0].name: images})[0])

    def predict(self, pixels: Pixels, shrink: int = 1, tile: int = TILE, threads: int = 1) -> Bytes:
        """Each class's probability from 0 to 255, of shape (classes, rows, columns).

        It is the sigmoid of the logit, and 0 outside the region. `Objects.from_field` outlines it.
        With `shrink`, which must divide the stride, each value stands for that many rows and
        columns of pixels. Tiles can run side by side on `tissue.threads` threads.
        """
        inside = _pool(pixels.mask, shrink)
        cells = _pool(inside, self._stride // shrink)
        classes = self.run(np.zeros((1, 3, self._stride, self._stride), np.float32)).shape[1]
        chances, step = np.zeros((classes, *inside.shape), np.uint8), self._stride // shrink
        # Tiles that run side by side are smaller, and need no more memory than one.
        longest = max(int(tile / threads**0.5) // self._stride, 3 * self._margin, 1)
        whole = slice(0, cells.shape[0]), slice(0, cells.shape[1])

        def fill(own: Window) -> None:
            seen = _widen(own, self._margin, cells)
            target = _scale(own, step)
            rows, columns = inside[target].shape
            top, left = ((a.start - b.start) * step for a, b in zip(own, seen, strict=True))
            for plane, logits in zip(chances, self._logits(pixels, seen, shrink), strict=True):
                levels = 127.5 + 127.5 * np.tanh(logits[top:, left:][:rows, :columns] / 2)
                plane[target] = cv2.convertScaleAbs(levels) * inside[target]

        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(fill, _plan_tiles(cells, whole, self._margin, longest)))
        if pixels.mask.size > tile**2:
            self._release_memory()
        return chances

    def _release_memory(self) -> None:
        """onnxruntime keeps the memory of its largest tile, until a run asks it not to."""
        import onnxruntime

        options = onnxruntime.RunOptions()
        options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
        blank = np.zeros((1, 3, self._stride, self._stride), np.float32)
        self._session.run(None, {self._session.get_inputs()[0].name: blank}, options)

    def _logits(self, pixels: Pixels, cells: Window, shrink: int) -> list[Singles]:
        window = _scale(cells, self._stride)
        rgb, mask = pixels.rgb[window], pixels.mask[window]
        padding = [(0, -side % self._stride) for side in mask.shape]
        rgb, mask = np.pad(rgb, [*padding, (0, 0)]), np.pad(mask, padding)
        logits = self.run(np.asarray(self._prepare(rgb, mask), np.float32)[None])[0]
        size = mask.shape[1] // shrink, mask.shape[0] // shrink
        return [np.asarray(cv2.resize(plane, size)) for plane in logits]


def _pool(mask: Bools, side: int) -> Bools:
    """Which squares of this side hold a pixel of the mask."""
    pooled = mask[::side, ::side].copy() if side > 1 else mask
    if side > 1 and not pooled.all():
        grown = cv2.dilate(mask.view(np.uint8), np.ones((side, side), np.uint8), anchor=(0, 0))
        pooled = grown[::side, ::side] > 0
    return pooled


def _scale(window: Window, factor: int) -> Window:
    rows, columns = (slice(span.start * factor, span.stop * factor) for span in window)
    return rows, columns


def _widen(window: Window, margin: int, cells: Bools) -> Window:
    rows, columns = (
        slice(max(span.start - margin, 0), min(span.stop + margin, side))
        for span, side in zip(window, cells.shape, strict=True)
    )
    return rows, columns


def _plan_tiles(cells: Bools, window: Window, margin: int, longest: int) -> list[Window]:
    """Windows that cover the cells in use. One is halved if it is too long, or if that saves work.

    A slanting biopsy fills little of its box, and is covered by a staircase of small tiles.
    """
    left, top, width, height = cv2.boundingRect(cells[window].astype(np.uint8))
    if not width:
        return []
    top, left = top + window[0].start, left + window[1].start
    box = slice(top, top + height), slice(left, left + width)
    fits = max(cells[_widen(box, margin, cells)].shape) <= longest
    if fits and (max(width, height) <= max(2 * margin, 4) or cells[box].mean() > 0.8):
        return [box]
    parts = [tile for half in _halve(box) for tile in _plan_tiles(cells, half, margin, longest)]
    work = [cells[_widen(tile, margin, cells)].size for tile in (box, *parts)]
    return [box] if fits and work[0] <= sum(work[1:]) else parts


def _halve(box: Window) -> Iterator[Window]:
    rows, columns = box
    tall = rows.stop - rows.start >= columns.stop - columns.start
    span = rows if tall else columns
    middle = (span.start + span.stop) // 2
    for half in (slice(span.start, middle), slice(middle, span.stop)):
        yield (half, columns) if tall else (rows, half)

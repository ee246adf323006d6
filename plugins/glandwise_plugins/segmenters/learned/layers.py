"""The layers of a convolutional network, on images of shape (count, rows, columns, channels).

A layer gives its output and a function. That takes the loss's gradient by the output, and gives
the gradient by the input.
"""

from collections.abc import Callable, Iterator
from functools import reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Singles = NDArray[np.float32]
Backward = Callable[[Singles], Singles]
Layer = Callable[[Singles], tuple[Singles, Backward]]

BAND = 2**17  # numbers that are copied at a time, to stay in the processor's cache


class Convolution:
    """`weights` has a row for each window row, window column and input, and one for the bias."""

    def __init__(self, inputs: int, outputs: int, side: int) -> None:
        self.inputs, self.outputs, self.side = inputs, outputs, side
        self.weights: Singles = np.zeros((side * side * inputs + 1, outputs), np.float32)
        self.gradient = np.zeros_like(self.weights)

    def __call__(self, images: Singles) -> tuple[Singles, Backward]:
        result = np.empty((*images.shape[:3], self.outputs), images.dtype)
        for rows, windows in _windows(images, self.side):
            np.matmul(windows, self.weights[:-1], out=_flat(result)[rows])
        result += np.tile(self.weights[-1], (images.shape[2], 1))
        return result, lambda slope: self._backward(images, slope)

    def _backward(self, images: Singles, slope: Singles) -> Singles:
        # With the window turned by 180 degrees, the slope's windows give both gradients.
        turned = _turned(self.weights[:-1], self.inputs)
        by_input, by_turned = np.empty_like(images), np.zeros_like(turned)
        for rows, windows in _windows(slope, self.side):
            np.matmul(windows, turned, out=_flat(by_input)[rows])
            by_turned += windows.T @ _flat(images)[rows]
        self.gradient = np.vstack([_turned(by_turned, self.outputs), np.einsum("nyxc->c", slope)])
        return by_input


def rectify(images: Singles) -> tuple[Singles, Backward]:
    positive = images > 0
    return images * positive, lambda slope: slope * positive


def fold(images: Singles) -> tuple[Singles, Backward]:
    """Each 2 x 2 pixels become one, with four times the channels."""
    count, rows, columns, _ = images.shape
    blocks = images.reshape(count, rows // 2, 2, columns // 2, -1).swapaxes(2, 3)
    return blocks.reshape(count, rows // 2, columns // 2, -1), lambda slope: unfold(slope)[0]


def unfold(images: Singles) -> tuple[Singles, Backward]:
    count, rows, columns, _ = images.shape
    blocks = images.reshape(count, rows, columns, 2, -1).swapaxes(2, 3)
    return blocks.reshape(count, rows * 2, columns * 2, -1), lambda slope: fold(slope)[0]


def chain(*layers: Layer) -> Layer:
    def forward(images: Singles) -> tuple[Singles, Backward]:
        steps = []
        for layer in layers:
            images, backward = layer(images)
            steps.append(backward)
        return images, lambda slope: reduce(lambda so_far, step: step(so_far), steps[::-1], slope)

    return forward


def residual(*layers: Layer) -> Layer:
    """Adds what the layers give to their input."""

    def forward(images: Singles) -> tuple[Singles, Backward]:
        change, backward = chain(*layers)(images)
        return images + change, lambda slope: slope + backward(slope)

    return forward


def _flat(images: Singles) -> Singles:
    return images.reshape(-1, images.shape[-1])


def _turned(weights: Singles, inputs: int) -> Singles:
    """The window turned by 180 degrees, with inputs and outputs swapped."""
    return weights.reshape(-1, inputs, weights.shape[1])[::-1].swapaxes(1, 2).reshape(-1, inputs)


def _windows(images: Singles, side: int) -> Iterator[tuple[slice, Singles]]:
    """Runs of pixels, with each pixel's window as a matrix row. Beyond the image all is 0."""
    if side == 1:
        yield slice(None), _flat(images)
        return
    count, rows, columns, channels = images.shape
    padded = np.zeros((count, rows + side - 1, columns + side - 1, channels), images.dtype)
    padded[:, side // 2 : -(side // 2), side // 2 : -(side // 2)] = images
    windows = np.moveaxis(sliding_window_view(padded, (side, side), (1, 2)), 3, -1)
    size = side * side * channels
    step, done = max(BAND // (columns * size), 1), 0
    for image in windows:
        for top in range(0, rows, step):
            band = image[top : top + step].reshape(-1, size)
            yield slice(done, done + len(band)), band
            done += len(band)

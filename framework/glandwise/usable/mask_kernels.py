"""Loops over labelled patches. numpy would make 8-byte copies of every cell for these."""

import numpy as np
from numpy.typing import NDArray

from glandwise.arrays import Bools, Ints
from glandwise.compiled import kernel

Labels = NDArray[np.int32]


@kernel
def count_labels(labels: Labels, mask: Bools, size: int) -> Ints:
    """The cells of each label that lie in a mask. Label 0 has none."""
    counts = np.zeros(size, np.int64)
    for row in range(labels.shape[0]):
        current, run = 0, 0
        for column in range(labels.shape[1]):
            if labels[row, column] != current:
                counts[current] += run
                current, run = labels[row, column], 0
            run += mask[row, column]
        counts[current] += run
    counts[0] = 0
    return counts


@kernel
def find_boxes(labels: Labels, size: int) -> Ints:
    """The left, top, width and height of each label. Label 0 has an empty box."""
    boxes = np.zeros((size, 4), np.int64)
    boxes[:, :2] = max(labels.shape)
    for row in range(labels.shape[0]):
        for column in range(labels.shape[1]):
            label = labels[row, column]
            if label:
                boxes[label, 0] = min(boxes[label, 0], column)
                boxes[label, 1] = min(boxes[label, 1], row)
                boxes[label, 2] = max(boxes[label, 2], column + 1)
                boxes[label, 3] = row + 1
    for patch in range(1, size):
        boxes[patch, 2] -= boxes[patch, 0]
        boxes[patch, 3] -= boxes[patch, 1]
    return boxes


@kernel
def pick_labels(labels: Labels, chosen: Bools) -> Bools:
    mask = np.empty(labels.shape, np.bool_)
    for row in range(labels.shape[0]):
        for column in range(labels.shape[1]):
            mask[row, column] = chosen[labels[row, column]]
    return mask

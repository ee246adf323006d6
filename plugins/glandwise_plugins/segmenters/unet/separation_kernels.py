"""Compiled loops over label images, in which 0 is no label. None makes a second such image."""

import numpy as np
from numpy.typing import NDArray

from glandwise import Bools, Ints
from glandwise.compiled import kernel

Labels = NDArray[np.int32]


@kernel
def spread(labels: Labels, allowed: Bools) -> None:
    """Give each allowed pixel the label that is fewest steps away through allowed pixels."""
    height, width = labels.shape
    queue = np.empty(labels.size, np.int32)
    done = waiting = 0
    for row in range(height):
        above, here, below = labels[max(row - 1, 0)], labels[row], labels[min(row + 1, height - 1)]
        for x in range(width):
            left, right = max(x - 1, 0), min(x + 1, width - 1)
            if here[x] and not (above[x] and below[x] and here[left] and here[right]):
                queue[waiting] = row * width + x
                waiting += 1
    while done < waiting:
        row, column = divmod(queue[done], width)
        done += 1
        for y, x in ((row - 1, column), (row, column - 1), (row, column + 1), (row + 1, column)):
            if 0 <= y < height and 0 <= x < width and allowed[y, x] and not labels[y, x]:
                labels[y, x] = labels[row, column]
                queue[waiting] = y * width + x
                waiting += 1


@kernel
def survey_labels(labels: Labels, marked: Bools, count: int) -> tuple[Ints, Bools]:
    """For each label: its number of pixels, and whether one of them is marked."""
    sizes, holding = np.zeros(count, np.int64), np.zeros(count, np.bool_)
    numbers, marks = labels.ravel(), marked.ravel()
    label, start, holds = numbers[0], 0, False
    for place in range(len(numbers) + 1):
        if place == len(numbers) or numbers[place] != label:
            sizes[label] += place - start
            holding[label] |= holds
            if place == len(numbers):
                break
            label, start, holds = numbers[place], place, False
        holds |= marks[place]
    return sizes, holding


@kernel
def keep_labels(labels: Labels, kept: Bools) -> None:
    """Set the labels that are not kept to 0."""
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            labels[y, x] *= kept[np.uint32(labels[y, x])]


@kernel
def count_edges(labels: Labels, edge: Bools, lining: Bools, count: int) -> tuple[Ints, Ints]:
    """For each label: the edge pixels beside it that are lining, and all of them.

    A pixel beside two labels counts for the higher.
    """
    lined, total = np.zeros(count, np.int64), np.zeros(count, np.int64)
    height, width = labels.shape
    for row in range(height):
        for column in range(width):
            if edge[row, column]:
                label = 0
                for y in range(max(row - 1, 0), min(row + 2, height)):
                    for x in range(max(column - 1, 0), min(column + 2, width)):
                        label = max(label, labels[y, x])
                lined[label] += lining[row, column]
                total[label] += 1
    return lined, total


@kernel
def find_borders(labels: Labels) -> Bools:
    """The labelled pixels that have another label among their eight neighbours."""
    height, width = labels.shape
    borders = np.zeros(labels.shape, np.bool_)
    for row in range(height):
        for y in range(max(row - 1, 0), min(row + 2, height)):
            for shift in range(-1, 2):
                own, found = labels[row, max(-shift, 0) :], borders[row, max(-shift, 0) :]
                other = labels[y, max(shift, 0) :]
                for x in range(width - abs(shift)):
                    found[x] |= (own[x] != other[x]) & (min(own[x], other[x]) > 0)
    return borders

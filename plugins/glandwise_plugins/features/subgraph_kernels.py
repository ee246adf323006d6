"""Loops over a graph in which node v links to `targets[starts[v]:starts[v + 1]]`."""

import numpy as np

from glandwise import Bytes, Floats, Ints
from glandwise.compiled import kernel

UNSEEN, AHEAD, QUEUED, PASSED = range(4)


@kernel
def links_among_neighbours(starts: Ints, targets: Ints) -> Ints:
    counts = np.zeros(len(starts) - 1, np.int64)
    beside = np.full(len(counts), -1)
    for node in range(len(counts)):
        for link in range(starts[node], starts[node + 1]):
            other = targets[link]
            for onward in range(starts[other], starts[other + 1]):
                counts[node] += beside[targets[onward]] == node
            beside[other] = node
    return counts


@kernel
def path_lengths(
    starts: Ints, targets: Ints, weights: Floats, first: int, sources: int, stride: float
) -> tuple[Floats, Floats]:
    """In a connected graph, the distances from `sources` nodes, numbered from `first`.

    Returns all of them, of shape (nodes, sources), and each node's least. Nearby sources reach
    other nodes in almost the same order, so one front serves all and a link is relaxed for all at
    once. The front moves on by `stride` only when nothing behind it can be shortened.
    """
    size = len(starts) - 1
    lengths, nearest = np.empty((size, sources)), np.full(size, np.inf)
    state, here = np.zeros(size, np.uint8), np.empty(sources)
    ahead, queue = np.empty(size, np.int64), np.empty(size, np.int64)
    for source in range(sources):
        lengths[first + source] = np.inf
        lengths[first + source, source] = nearest[first + source] = 0.0
        ahead[source], state[first + source] = first + source, AHEAD
    waiting = sources
    while waiting:
        queued = _advance(ahead[:waiting], nearest, stride, queue, state)
        waiting, head = waiting - queued, 0
        while queued:
            node = queue[head]
            head, queued = head + 1 if head + 1 < size else 0, queued - 1
            state[node] = PASSED
            for source in range(sources):
                here[source] = lengths[node, source]
            for link in range(starts[node], starts[node + 1]):
                other, weight = targets[link], weights[link]
                nearest[other] = min(nearest[other], nearest[node] + weight)
                if state[other] == UNSEEN:
                    ahead[waiting], state[other] = other, AHEAD
                    waiting += 1
                    for source in range(sources):
                        lengths[other, source] = here[source] + weight
                    continue
                if state[other] == PASSED:
                    shorter = 0
                    for source in range(sources):
                        shorter += here[source] + weight < lengths[other, source]
                    if not shorter:
                        continue
                    queue[(head + queued) % size], state[other] = other, QUEUED
                    queued += 1
                for source in range(sources):
                    # Without abs this compiles to a masked store, which is slow on some processors.
                    lengths[other, source] = abs(min(lengths[other, source], here[source] + weight))
    return lengths, nearest


@kernel
def column_maxima_and_sums(lengths: Floats) -> tuple[Floats, Floats]:
    maxima, sums = np.zeros(lengths.shape[1]), np.zeros(lengths.shape[1])
    for row in range(lengths.shape[0]):
        for column in range(lengths.shape[1]):
            maxima[column] = abs(max(maxima[column], lengths[row, column]))
            sums[column] += lengths[row, column]
    return maxima, sums


@kernel
def _advance(ahead: Ints, nearest: Floats, stride: float, queue: Ints, state: Bytes) -> int:
    """Move the nodes within a stride of the nearest from `ahead` to the queue. Says how many."""
    front = np.inf
    for node in ahead:
        front = min(front, nearest[node] + stride)
    queued = 0
    for index, node in enumerate(ahead):
        if nearest[node] <= front:
            queue[queued], state[node] = node, QUEUED
            queued += 1
        else:
            ahead[index - queued] = node
    return queued

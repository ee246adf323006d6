"""Finds one picture among several regions, even if it was saved again, resized or turned."""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from glandwise.arrays import Bytes

SIDE = 32
FAINT = 6  # grey levels of local contrast that compression can make
LEAST_MARKS = 150
LEAST_LIKENESS = 0.9  # different tissue stays under 0.5, and neighbouring sections under 0.8
BATCH = 2_000

Signature = NDArray[np.int8]


def signature_of(rgb: Bytes) -> Signature:
    """For each cell of a thumbnail: whether it is darker or brighter than its neighbours."""
    import cv2

    step = max(min(rgb.shape[:2]) // (16 * SIDE), 1)
    small = cv2.resize(rgb[::step, ::step, 1], (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    contrast = cv2.Laplacian(small, cv2.CV_16S)
    return np.asarray(np.sign(contrast) * (np.abs(contrast) > FAINT), np.int8)


def find_copies(signatures: Mapping[str, Signature]) -> Iterator[tuple[str, str]]:
    """Pairs of regions that show the same picture, each in the order of the mapping."""
    names = [name for name, marks in signatures.items() if np.count_nonzero(marks) >= LEAST_MARKS]
    cells = np.array([signatures[name] for name in names], np.float32).reshape(-1, SIDE, SIDE)
    cells /= np.linalg.norm(cells, axis=(1, 2), keepdims=True)
    pairs: set[tuple[int, int]] = set()
    for side in (cells, cells[:, ::-1]):
        for turns in range(4):
            posed = np.rot90(side, turns, (1, 2)).reshape(-1, SIDE * SIDE)
            for start in range(0, len(names), BATCH):
                likeness = cells[start : start + BATCH].reshape(-1, SIDE * SIDE) @ posed[start:].T
                pairs.update(map(tuple, np.argwhere(np.triu(likeness > LEAST_LIKENESS, 1)) + start))
    return ((names[first], names[second]) for first, second in sorted(pairs))

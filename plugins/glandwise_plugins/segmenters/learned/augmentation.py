"""Random views of a patch, as another section, stain or scanner might have given it."""

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.random import Generator

from glandwise import Bytes, Floats
from glandwise_plugins.segmenters.learned.layers import Singles
from glandwise_plugins.segmenters.learned.network import signal
from glandwise_plugins.segmenters.learned.patches import Patch

SIDE = 128
STAINS = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]])
"""Optical densities of haematoxylin, eosin and a third colour, in red, green and blue."""
DENSITY = -np.log((np.arange(256, dtype=np.float32) + 1) / 256)
GLASS_SHARE, WASHED_OUT_SHARE = 0.1, 0.15


def random_view(patch: Patch, rng: Generator) -> tuple[Singles, Singles]:
    """The network's input, and the truth from 0 to 1 on the pixels of its output."""
    placement, size = _placement(patch, rng), (SIDE, SIDE)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    rgb = cv2.warpAffine(patch.rgb, placement, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    truth = cv2.warpAffine(patch.truth, placement, size, flags=flags)
    if rng.random() < GLASS_SHARE:
        _add_glass(rgb, truth, rng)
    halved = cv2.resize(truth, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    restained = _restained(np.asarray(rgb, np.uint8), rng)
    return signal(restained, truth[..., 2] > 127), np.asarray(halved / 255, np.float32)


def _add_glass(rgb: MatLike, truth: MatLike, rng: Generator) -> None:
    """Examples seldom show the glass beside a section, which would then pass for lumen."""
    turns, edge = int(rng.integers(4)), int(rng.integers(-SIDE // 2, SIDE))
    # A detected region ends just beyond the tissue, and a drawn one may go on.
    margin = int(rng.integers(2, 20)) if rng.random() < 0.5 else 2 * SIDE
    glass, beyond = (np.rot90(np.tri(SIDE, k=k, dtype=bool), turns) for k in (edge, edge - margin))
    rgb[glass], truth[glass, :2], truth[beyond] = rng.integers(225, 256), 0, 0


def _placement(patch: Patch, rng: Generator) -> Floats:
    """An affine map from the view's pixels to the patch's."""
    exact = rng.random() < 0.4  # interpolation blurs, so some views do without it
    angle = rng.integers(4) * np.pi / 2 if exact else rng.uniform(0, 2 * np.pi)
    stretch = np.ones(2) if exact else rng.lognormal(0, 0.15) * rng.lognormal(0, 0.1, 2)
    cos, sin = np.cos(angle), np.sin(angle)
    linear = np.array([[cos, -sin], [sin, cos]]) * stretch * (1, rng.choice([-1, 1]))
    known = np.flatnonzero(patch.truth[..., 2])
    size = np.array(patch.truth.shape[:2])
    # Views keep mostly within the patch, since time spent beyond it teaches nothing.
    inset = np.minimum(0.42 * SIDE, size / 2)
    centre = np.clip(np.unravel_index(rng.choice(known), tuple(size)), inset, size - inset)[::-1]
    return np.column_stack([linear, np.round(centre - linear @ (SIDE / 2, SIDE / 2))])


def _restained(rgb: Bytes, rng: Generator) -> Singles:
    stains = STAINS + rng.normal(0, 0.06, (3, 3))
    amounts = rng.lognormal(0, 0.15) * rng.lognormal(0, 0.2, (3, 1))
    mixing = np.linalg.solve(STAINS, amounts * stains).T
    lamp = rng.normal(0, 0.04) + rng.normal(0, 0.015, 3)
    density = cv2.transform(cv2.LUT(rgb, DENSITY), np.column_stack([mixing, lamp]))
    if rng.random() < WASHED_OUT_SHARE:  # as by a camera that clips pale stroma to white
        density = (density - rng.uniform(0.3, 1) * np.median(density[::4, ::4])) * rng.uniform(1, 2)
    return np.asarray(np.minimum(256 * np.exp(-density) - 1, 255), np.float32)

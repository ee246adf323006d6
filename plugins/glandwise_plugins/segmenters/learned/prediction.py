"""Runs the network over a region, tile by tile."""

import cv2
import numpy as np
from scipy.special import expit

from glandwise import Bools, Bytes, Pixels
from glandwise_plugins.segmenters.learned.layers import Singles
from glandwise_plugins.segmenters.learned.network import REACH, STRIDE, Network, signal

TILE = 1280


def probabilities(network: Network, pixels: Pixels, tile: int = TILE) -> tuple[Bytes, Bytes]:
    """That each pixel is in a gland, and in a core, from 0 to 255. Outside the mask both are 0.

    `tile` is a multiple of `STRIDE`. Each tile is given all that its pixels can see.
    """
    gland, core = np.zeros((2, *pixels.grid.shape), np.uint8)
    for part in pixels.grid.tiles(tile, tile):
        inner = pixels.grid.window(part)
        if not pixels.mask[inner].any():
            continue
        outer = tuple(slice(max(span.start - REACH, 0), span.stop + REACH) for span in inner)
        logits = _logits(network, pixels.rgb[outer], pixels.mask[outer])
        top, left = (min(span.start, REACH) for span in inner)
        own = logits[top : top + part.height, left : left + part.width]
        levels = np.rint(255 * expit(own)) * pixels.mask[inner][..., None]
        gland[inner], core[inner] = np.moveaxis(levels, 2, 0)
    return gland, core


def _logits(network: Network, rgb: Bytes, mask: Bools) -> Singles:
    padding = [(0, -side % STRIDE) for side in mask.shape]
    padded = np.pad(signal(rgb, mask), [*padding, (0, 0)])
    logits = network.run(padded[None])[0][0]
    smooth = cv2.GaussianBlur(logits, (5, 5), 1)  # unfolding leaves a faint chequer pattern
    return np.asarray(cv2.resize(smooth, None, fx=2, fy=2), np.float32)

"""Pictures for the lumen segmenters."""

import numpy as np

from glandwise import Tissue
from glandwise.tissue.slide import ArrayPyramid, Slide
from glandwise.usable.finding import find_usable


def noisy(colour, sd, side=300):
    noise = np.random.default_rng(0).normal(0, sd, (side, side, 3))
    return np.clip(np.add(colour, noise), 0, 255).astype(np.uint8)


def detected(rgb, mpp=2):
    slide = Slide(ArrayPyramid(rgb), (mpp, mpp))
    return Tissue(slide, find_usable(slide, None, "picture").outline)


def on_glass(rgb, margin, glass=246):
    return np.pad(rgb, ((margin, margin), (margin, margin), (0, 0)), constant_values=glass)


def inner(glands, tissue):
    return glands.select(glands.share(tissue.at_edge(glands.points)) == 0)

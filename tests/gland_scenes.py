"""Simulated tissue with whole-gland truth."""

import numpy as np

from glandwise import Glands, Tissue
from glandwise.plugin import Example
from glandwise.simulation.layout import ANGLES, Gland, lay_out
from glandwise.simulation.staining import Laboratory, paint_tissue

MPP = 2.0
CIRCLE = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])


def round_gland(x, y, radius, lumen):
    return Gland(lumen * CIRCLE + (x, y), radius * CIRCLE + (x, y))


def painted(glands, side, seed=0):
    rgb = paint_tissue(glands, side, MPP, Laboratory(), np.random.default_rng(seed))
    tissue = Tissue.from_array(rgb, MPP)
    return Example(tissue, Glands.from_outlines(g.wall for g in glands).within(tissue.outline))


def example(seed, side=192):
    """Every third gland has no lumen."""
    glands = lay_out(1.0, side * MPP, np.random.default_rng(seed))
    glands[::3] = [Gland(g.lumen.mean(axis=0) + 0.01 * CIRCLE, g.wall) for g in glands[::3]]
    return painted(glands, side, seed)

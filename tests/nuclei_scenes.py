"""Simulated pictures with known nuclei."""

from functools import cache

import numpy as np
import shapely

from glandwise import Objects, Tissue
from glandwise.simulation.layout import lay_out
from glandwise.simulation.nuclei import SimulatedNuclei, lay_out_nuclei
from glandwise.simulation.staining import Laboratory, paint_tissue

SIDE = 400
RAGGED = shapely.Point(200, 200).buffer(170) - shapely.box(150, 180, 400, 230)


@cache
def glands_and_nuclei(severity=1.0, mpp=1.0, laboratory=None, side=SIDE):
    """A picture, and its true nuclei."""
    rng = np.random.default_rng(4)
    glands = lay_out(severity, side, rng)
    nuclei = lay_out_nuclei(glands, severity, side, rng)
    rgb = paint_tissue(glands, round(side / mpp), mpp, laboratory or Laboratory(), rng, nuclei)
    rgb.flags.writeable = False
    return rgb, nuclei.outlines.within(shapely.box(0, 0, side, side))


def ellipses(centres, long=4.0, short=4.0, degrees=0.0, corners=48):
    """`degrees` run clockwise as displayed."""
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    shape = long * np.cos(angles) + 1j * short * np.sin(angles)
    turns = np.exp(1j * np.radians(np.broadcast_to(degrees, len(centres))))
    points = (np.reshape(centres, (-1, 2)) @ [1, 1j])[:, None] + turns[:, None] * shape
    return Objects.from_outlines(np.dstack([points.real, points.imag]))


def stroma_with(nuclei, side=SIDE):
    painted = SimulatedNuclei(nuclei, np.full(len(nuclei), 1.2))
    rgb = paint_tissue([], side, 1.0, Laboratory(), np.random.default_rng(0), painted)
    return Tissue.from_array(rgb, 1.0)


def inked_outside(rgb, outline):
    """The same region with random colours round it. The core's coarser pixels mix up to 6 um."""
    rows, columns = np.indices(rgb.shape[:2]) + 0.5
    inside = shapely.contains_xy(outline.buffer(6), columns, rows)
    ink = np.random.default_rng(1).integers(0, 120, rgb.shape, np.uint8)
    return Tissue.from_array(np.where(inside[..., None], rgb, ink), 1.0, outline)

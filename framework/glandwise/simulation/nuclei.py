"""Where simulated nuclei lie, and what they look like."""

from dataclasses import dataclass

import numpy as np

from glandwise.arrays import Bools, Floats
from glandwise.simulation.layout import Gland, draw_trait
from glandwise.tissue.grid import Grid
from glandwise.tissue.objects import Glands

ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
MASK_MPP = 1.5
# Each trait at a severity of 0 (benign), 1 (grade 3) and 2 (grade 4).
RADIUS_UM = (2.7, 3.0, 3.3)
SIZE_SD = (0.06, 0.09, 0.13)
DARKNESS = (1.25, 1.15, 1.05)
SCATTER_UM = (0.5, 0.7, 1.0)
SMALLEST_UM = 1.5
SPACING = 2.7  # radii from one nucleus of a gland to the next
DEPTH = 0.62  # of the way from the lumen to the stroma
EPITHELIAL_STRETCH, STROMAL_STRETCH = 1.08, 1.4
STROMAL_RADIUS_UM, STROMAL_PER_UM2 = 2.4, 6e-4


@dataclass(frozen=True)
class SimulatedNuclei:
    outlines: Glands
    darkness: Floats
    """The amount of haematoxylin in each."""


def lay_out_nuclei(
    glands: list[Gland], severity: float, side_um: float, rng: np.random.Generator
) -> SimulatedNuclei:
    """A row of nuclei in each gland's wall, and spindles in the stroma. No two overlap.

    With severity, those of the glands get larger, paler, more varied and less orderly.
    """
    radius, size_sd, darkness, scatter = (
        draw_trait(values, severity, rng) for values in (RADIUS_UM, SIZE_SD, DARKNESS, SCATTER_UM)
    )
    rows = np.concatenate([np.empty(0, complex), *(_row(g, SPACING * radius) for g in glands)])
    rows += scatter * (rng.normal(size=(len(rows), 2)) @ [1, 1j])
    spindles = rng.uniform(0, side_um, (int(STROMAL_PER_UM2 * side_um**2), 2)) @ [1, 1j]
    spindles = spindles[~_lie_in([g.wall for g in glands], spindles, side_um)]

    centres, counts = np.concatenate([rows, spindles]), (len(rows), len(spindles))
    radii = np.repeat([radius, STROMAL_RADIUS_UM], counts) * rng.lognormal(0, size_sd, len(centres))
    longs = np.repeat([EPITHELIAL_STRETCH, STROMAL_STRETCH], counts)[:, None]
    radii *= _squeeze(centres, radii * longs[:, 0])
    turns = np.exp(1j * rng.normal(0, np.repeat([np.pi, 0.3], counts)))
    ellipses = longs * np.cos(ANGLES) + 1j * np.sin(ANGLES) / longs
    points = centres[:, None] + (radii * turns)[:, None] * ellipses

    kept = ~_lie_in([g.lumen for g in glands], points, side_um).any(axis=1)
    kept &= radii > SMALLEST_UM
    flat = points[kept].view(float).reshape(-1, 2)
    outlines = Glands(flat, len(ANGLES) * np.arange(kept.sum() + 1))
    return SimulatedNuclei(outlines, darkness * rng.lognormal(0, 0.08, len(outlines)))


def _row(gland: Gland, spacing_um: float) -> Floats:
    """Evenly spaced points round a gland's wall, as x + iy."""
    line = ((1 - DEPTH) * gland.lumen + DEPTH * gland.wall) @ [1, 1j]
    line = np.append(line, line[0])
    along = np.concatenate([[0], np.cumsum(np.abs(np.diff(line)))])
    places = np.linspace(0, along[-1], int(along[-1] / spacing_um), endpoint=False)
    return np.asarray(np.interp(places, along, line))


def _lie_in(outlines: list[Floats], points: Floats, side_um: float) -> Bools:
    grid = Grid.covering((0, 0, side_um, side_um), MASK_MPP)
    covered = Glands.from_outlines(outlines).labels(grid) > 0
    x, y = (
        np.clip(v / MASK_MPP, 0, grid.width - 1).astype(int) for v in (points.real, points.imag)
    )
    return np.asarray(covered[y, x])


def _squeeze(centres: Floats, reaches: Floats) -> Floats:
    """The factor by which each nucleus must shrink to stay clear of its neighbours."""
    from scipy.spatial import KDTree

    tree = KDTree(np.column_stack([centres.real, centres.imag]))
    first, second = tree.query_pairs(2 * reaches.max(initial=0), output_type="ndarray").T
    room = np.abs(centres[first] - centres[second]) / (reaches[first] + reaches[second])
    factors = np.ones(len(centres))
    np.minimum.at(factors, np.append(first, second), np.tile(room, 2))
    return factors

"""Where simulated glands lie, and what shape they have."""

from dataclasses import dataclass

import numpy as np

from glandwise.arrays import Floats

ANGLES = np.linspace(0, 2 * np.pi, 96, endpoint=False)
ATTEMPTS = 1_500
# Each trait at a severity of 0 (benign), 1 (grade 3) and 2 (grade 4).
RADIUS_UM = (34, 19, 12)
WALL_UM = (18, 13, 9)
FOLDING = (0.17, 0.06, 0.13)
STRETCH = (0.35, 0.22, 0.45)
ALIGNMENT = (2.0, 0.8, 0.1)
COVER = (0.40, 0.42, 0.36)


@dataclass(frozen=True)
class Gland:
    lumen: Floats
    """Its outline, of shape (n, 2), in um."""
    wall: Floats
    """The outline of its epithelium."""


def lay_out(severity: float, side_um: float, rng: np.random.Generator) -> list[Gland]:
    """Glands that do not overlap. They get smaller, denser and less aligned with severity."""
    radius, wall, folding, stretch, alignment, cover = (
        draw_trait(values, severity, rng)
        for values in (RADIUS_UM, WALL_UM, FOLDING, STRETCH, ALIGNMENT, COVER)
    )
    grain = rng.uniform(0, np.pi)
    sizes, centres = (
        radius * rng.lognormal(0, 0.28, ATTEMPTS),
        rng.uniform(0, side_um, (ATTEMPTS, 2)),
    )
    longs = np.exp(np.abs(rng.normal(0, stretch, ATTEMPTS)) / 2)
    reaches = sizes * longs * (1 + folding) + 0.7 * wall
    glands, free, covered = [], np.ones(ATTEMPTS, bool), 0.0
    for index, (size, long, centre) in enumerate(zip(sizes, longs, centres, strict=True)):
        if not free[index]:
            continue
        turn = grain + rng.vonmises(0, alignment) / 2
        radii = size * _folds(folding, rng)
        lumen, outer = (
            _outline(r, long, turn) + centre for r in (radii, (radii + size) / 2 + wall)
        )
        glands.append(Gland(lumen, outer))
        free &= np.hypot(*(centres - centre).T) >= reaches + reaches[index]
        covered += np.pi * (size + wall) ** 2
        if covered > cover * side_um**2:
            break
    return glands


def draw_trait(
    values: tuple[float, float, float], severity: float, rng: np.random.Generator
) -> float:
    """One region's value of a trait, given its values at a severity of 0, 1 and 2."""
    # Beyond the ends, a trait goes on changing, so that no two severities look the same.
    ends = values[0] ** 2 / values[1], *values, values[2] ** 2 / values[1]
    return float(np.interp(severity, range(-1, 4), ends) * rng.lognormal(0, 0.08))


def _folds(depth: float, rng: np.random.Generator) -> Floats:
    waves = np.arange(3, 9)[:, None]
    sizes, phases = (
        rng.normal(0, depth, waves.shape) / np.sqrt(waves),
        rng.uniform(0, 7, waves.shape),
    )
    folds: Floats = np.exp(np.sum(sizes * np.cos(waves * ANGLES + phases), axis=0))
    return folds


def _outline(radii: Floats, long: float, turn: float) -> Floats:
    points = radii * (long * np.cos(ANGLES) + 1j * np.sin(ANGLES) / long) * np.exp(1j * turn)
    return np.column_stack([points.real, points.imag])

"""Paints simulated glands with two stains, by the law of Beer and Lambert."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from glandwise.arrays import Bytes, Floats
from glandwise.simulation.layout import Gland
from glandwise.simulation.nuclei import SimulatedNuclei, lay_out_nuclei
from glandwise.tissue.grid import Grid
from glandwise.tissue.objects import Glands

FINE_MPP = 0.75


@dataclass(frozen=True)
class Laboratory:
    """How one site stains and scans."""

    haematoxylin: tuple[float, float, float] = (0.65, 0.72, 0.27)
    """Optical density in red, green and blue."""
    eosin: tuple[float, float, float] = (0.10, 0.80, 0.30)
    glass: int = 246
    blur_um: float = 0.8
    noise: float = 2.0


def paint_tissue(
    glands: list[Gland],
    side: int,
    mpp: float,
    laboratory: Laboratory,
    rng: np.random.Generator,
    nuclei: SimulatedNuclei | None = None,
) -> Bytes:
    """A square RGB picture, `side` pixels wide. Unless nuclei are given, it gets grade 3's."""

    def covered(outlines: list[Floats]) -> NDArray[Any]:
        return Glands.from_outlines(outlines).labels(Grid(mpp, 0, 0, side, side)) > 0

    def texture(across_um: float, along_um: float) -> NDArray[Any]:
        noise = rng.standard_normal((side, side), np.float32)
        smooth = cv2.GaussianBlur(noise, (0, 0), along_um / mpp, sigmaY=across_um / mpp)
        return np.asarray(smooth / smooth.std())

    lumen, wall = covered([g.lumen for g in glands]), covered([g.wall for g in glands])
    haematoxylin = np.where(wall, 0.42, 0.10) * (1 + 0.15 * texture(2, 2))
    eosin = np.where(wall, 0.45, 0.75 + 0.13 * texture(1.5, 7))
    haematoxylin += _paint_nuclei(nuclei or lay_out_nuclei(glands, 1, side * mpp, rng), side, mpp)
    strengths = rng.lognormal(0, 0.06, 2)
    amounts = np.dstack([haematoxylin, eosin]) * strengths * ~lumen[..., None]
    density = amounts.astype(np.float32) @ np.array(
        [laboratory.haematoxylin, laboratory.eosin], np.float32
    )
    light = cv2.GaussianBlur(laboratory.glass * np.exp(-density), (0, 0), laboratory.blur_um / mpp)
    noisy = light + laboratory.noise * rng.standard_normal(light.shape, np.float32)
    return np.asarray(np.clip(noisy + 0.5, 0, 255), np.uint8)


def _paint_nuclei(nuclei: SimulatedNuclei, side: int, mpp: float) -> NDArray[Any]:
    """Their haematoxylin, drawn on finer pixels so that edges are smooth."""
    finer = math.ceil(mpp / FINE_MPP)
    labels = nuclei.outlines.labels(Grid(mpp / finer, 0, 0, side * finer, side * finer))
    amounts = np.append(0, nuclei.darkness).astype(np.float32).take(labels)
    return cv2.resize(amounts, (side, side), interpolation=cv2.INTER_AREA)

"""Random views of a sheet, as another section, stain or scanner might have given it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from glandwise import Bools, Bytes, Floats
from glandwise_plugins.segmenters.unet.sheets import SHEET_MPP, USUAL_WEIGHT, Sheet
from glandwise_plugins.segmenters.unet.signal import DENSITY, MPP

SIDE = 160
STAINS = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]])
"""Optical densities of haematoxylin, eosin and a third colour, in red, green and blue."""
GLASS_SHARE, EDGE_SHARE, BLURRED_SHARE, NOISY_SHARE = 0.1, 0.12, 0.25, 0.15


@dataclass(frozen=True)
class Variety:
    """How far views stray from their sheets."""

    zoom: float = 0.22
    """The standard deviation of its logarithm, as for `stain`."""
    stain: float = 0.25
    faded_share: float = 0.1
    washed_out_share: float = 0.14
    pink_share: float = 0.25
    blank_share: float = 0.01


def draw_view(
    sheet: Sheet, variety: Variety, rng: Generator, mpp: float = MPP, side: int = SIDE
) -> tuple[Sheet, Bools]:
    """A square of the sheet, and which of its pixels lie in the region."""
    placement = _place(sheet, mpp / SHEET_MPP * rng.lognormal(0, variety.zoom), side, rng)
    flags, mirror = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REFLECT
    rgb, truth, weight = (
        np.asarray(cv2.warpAffine(part, placement, (side, side), None, flags, mirror), np.uint8)
        for part in (sheet.rgb, sheet.truth, sheet.weight)
    )
    inside = np.ones((side, side), bool)
    if rng.random() < variety.blank_share:
        rgb[:], truth[:], weight[:] = rng.choice([0, 120, 200, 240, 255]), 0, USUAL_WEIGHT
    elif (
        rng.random() < GLASS_SHARE
    ):  # without examples, the glass beside a section passes for lumen
        beyond = _beyond_an_edge(side, rng)
        glass = beyond > 0
        rgb[glass], truth[glass], weight[glass] = rng.integers(232, 256), 0, USUAL_WEIGHT
        inside = beyond < rng.choice([2, 10, 2 * side])
    elif rng.random() < EDGE_SHARE:
        inside = _beyond_an_edge(side, rng) < 0
    weight[~inside] = 0
    return Sheet(_scan(_restain(rgb, variety, rng), rng), truth, weight), inside


def _place(sheet: Sheet, step: float, side: int, rng: Generator) -> Floats:
    """An affine map from the view's pixels to the sheet's."""
    angle = rng.uniform(0, 2 * np.pi)
    cos, sin = np.cos(angle), np.sin(angle)
    stretch = step * rng.lognormal(0, 0.08, 2) * np.array([1, rng.choice([-1, 1])])
    linear = np.array([[cos, -sin], [sin, cos]]) * stretch
    size = np.array(sheet.rgb.shape[1::-1])
    inset = np.minimum(0.3 * side * step, size / 2)
    centre = rng.uniform(inset, size - inset)
    return np.column_stack([linear, centre - linear @ (side / 2, side / 2)])


def _beyond_an_edge(side: int, rng: Generator) -> Floats:
    """How many pixels each lies beyond a random, ragged line."""
    angle, steps = rng.uniform(0, 2 * np.pi), np.arange(side) - side / 2
    ragged = cv2.resize(rng.normal(0, rng.uniform(0, 8), (10, 10)), (side, side))
    across = np.cos(angle) * steps + np.sin(angle) * steps[:, None]
    return np.asarray(across + ragged - rng.uniform(-0.25, 0.45) * side)


def _restain(rgb: Bytes, variety: Variety, rng: Generator) -> Bytes:
    stains = STAINS + rng.normal(0, variety.stain / 4, (3, 3))
    amounts = rng.lognormal(0, variety.stain) * rng.lognormal(0, variety.stain, (3, 1))
    if rng.random() < variety.faded_share:
        amounts *= rng.uniform(0.18, 0.6)
    separate = np.asarray(cv2.transform(cv2.LUT(rgb, DENSITY), np.linalg.inv(STAINS).T), np.float32)
    if rng.random() < variety.pink_share:  # as where only the nuclei keep their haematoxylin
        lost = np.clip(separate[..., 0], 0, rng.uniform(0.3, 1) * np.median(separate[::8, ::8, 0]))
        separate[..., 0] -= lost
        separate[..., 1] += rng.uniform(0, 0.7) * lost
    lamp = rng.exponential(0.06) - 0.04 + rng.normal(0, 0.014, 3)
    density = cv2.transform(separate, np.column_stack([(amounts * stains).T, lamp]))
    if rng.random() < variety.washed_out_share:  # as by a camera that clips pale stroma to white
        usual = np.median(density[::8, ::8], axis=(0, 1))
        clipped = rng.uniform(0.3, 1.1) * (usual.mean() + rng.random() * (usual - usual.mean()))
        density = (density - clipped.astype(np.float32)) * rng.uniform(1, 2)
    return np.asarray(np.clip(256 * np.exp(-density) - 0.5, 0, 255), np.uint8)


def _scan(rgb: Bytes, rng: Generator) -> Bytes:
    if rng.random() < BLURRED_SHARE:
        blurred, sharpen = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.4, 1.2)), rng.random() < 0.3
        rgb = np.asarray(cv2.addWeighted(rgb, 1.6, blurred, -0.6, 0) if sharpen else blurred)
    if rng.random() < NOISY_SHARE:
        noise = rng.standard_normal(rgb.shape, np.float32) * rng.uniform(1, 5)
        rgb = np.asarray(cv2.add(rgb, noise, dtype=cv2.CV_8U))
    return rgb

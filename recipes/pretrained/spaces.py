"""Pale spaces that are no lumens, painted into a sheet: retraction clefts, vessels and fat."""

import cv2
import numpy as np
from layouts import SIDE, divide_plane, each_object, make_noise, measure_depth
from painting import blend, draw_nuclei, follow, slope_at, stain

from glandwise_plugins.segmenters.unet.sheets import GLAND, USUAL_WEIGHT, Sheet
from glandwise_plugins.segmenters.unet.signal import DENSITY


def add_spaces(sheet, rng):
    """A square of the sheet with one or two kinds of space."""
    sheet = _crop(sheet, rng)
    gland = sheet.truth[..., GLAND] > 127
    away, density = measure_depth(~gland), DENSITY[sheet.rgb]
    painted = np.zeros(gland.shape, bool)
    for paint in rng.choice([_paint_clefts, _paint_holes, _paint_fat], 2, p=[0.55, 0.3, 0.15]):
        picture, mask = paint(density, away, rng)
        density, painted = blend(density, picture, mask), painted | mask
    sheet.truth[painted] = 0
    sheet.weight[painted] = np.maximum(sheet.weight[painted], USUAL_WEIGHT)
    rgb = np.clip(256 * np.exp(-density) - 0.5, 0, 255).astype(np.uint8)
    return Sheet(rgb, sheet.truth, sheet.weight)


def _crop(sheet, rng):
    short = [(0, max(SIDE - side, 0)) for side in sheet.rgb.shape[:2]]
    parts = [np.pad(p, [*short, (0, 0)], "reflect") for p in (sheet.rgb, sheet.truth, sheet.weight)]
    top, left = (rng.integers(side - SIDE + 1) for side in parts[0].shape[:2])
    return Sheet(*(part[top : top + SIDE, left : left + SIDE].copy() for part in parts))


def _paint_clefts(density, away, rng):
    width = np.exp(rng.uniform(0.5, 2.9)) * (rng.uniform(0, 1) + 0.6 * make_noise(45, rng))
    # A strand of stroma stays between the clefts of two neighbours.
    midline = cv2.Laplacian(cv2.GaussianBlur(away, (0, 0), 1), cv2.CV_32F) < -0.3
    cleft = (away > 0) & (away < width) & ~(midline & (rng.random() < 0.8))
    return stain(0, rng.uniform(0, 0.06)), cleft


def _paint_holes(density, away, rng):
    """Vessels, tears and lone fat cells. Some are lined by flat nuclei, and hold blood."""
    holes, size = np.zeros((SIDE, SIDE), np.uint8), np.exp(rng.uniform(1.5, 3.4))
    for _ in range(int(rng.uniform(3, 12000 / size**2 + 6)) if size > 10 else 30):
        axes = size * rng.lognormal(0, 0.2) * np.array([1, rng.uniform(0.2, 1)])
        centre = rng.integers(SIDE, size=2).tolist()
        one = np.zeros_like(holes)
        cv2.ellipse(one, centre, axes.astype(int).tolist(), rng.uniform(0, 180), 0, 360, 1, -1)
        if away[one > 0].min() > 4 and not cv2.dilate(holes, None)[one > 0].any():
            holes |= one
    depth = measure_depth(holes > 0)
    if rng.random() < 0.5:
        return stain(0, 0), depth > rng.choice([0, 1]) * (1 + make_noise(6, rng)).clip(0)
    points = follow(holes > 0, rng.uniform(14, 40), rng)
    nuclei = draw_nuclei(points, slope_at(depth, points) + np.pi / 2, 0.9, 3, rng)
    blood = (make_noise(2.5, rng) + make_noise(25, rng) > rng.uniform(0, 3)) & (depth > 2)
    picture = stain(nuclei, 0.7 * (depth < 1.5)) + blood[..., None] * np.float32([0.15, 1.2, 0.8])
    return picture, holes > 0


def _paint_fat(density, away, rng):
    width = rng.uniform(22, 65)
    cells, fat = divide_plane(width, rng, bend=0.04), np.zeros((SIDE, SIDE), bool)
    wall, rounding = rng.choice([0.5, 1.1, 2.5]), rng.uniform(0.03, 0.2) * width
    for _, window, cell in each_object(cells, 8):
        if away[window][cell].min() > 2:
            round_enough = cv2.GaussianBlur(cell.astype(np.float32), (0, 0), rounding) > 0.58
            fat[window] |= (measure_depth(cell) > wall + 0.5) & round_enough
    return stain(0, 0), fat

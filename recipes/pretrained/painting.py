"""Simulated glands, painted cell by cell, on real or on painted stroma."""

import cv2
import numpy as np
from layouts import SIDE, each_object, lay_out_glands, make_noise, measure_depth

from glandwise import Glands
from glandwise.simulation.cohort import SITES
from glandwise.simulation.layout import lay_out
from glandwise.simulation.staining import paint_tissue
from glandwise.tissue import Grid
from glandwise_plugins.segmenters.unet.sheets import (
    CORE,
    GLAND,
    LUMEN,
    SHEET_MPP,
    USUAL_WEIGHT,
    Sheet,
)
from glandwise_plugins.segmenters.unet.signal import DENSITY

HAEMATOXYLIN = np.array([0.65, 0.78, 0.36], np.float32)
EOSIN = np.array([0.14, 0.85, 0.36], np.float32)
GLASS = 0.04


def make_sheet(density, labels, lumen):
    """A sheet of which everything is known."""
    rgb = np.clip(256 * np.exp(-density) - 0.5, 0, 255).astype(np.uint8)
    sheet = Sheet.from_labels(rgb, labels, np.ones(labels.shape, bool))
    sheet.truth[..., LUMEN], sheet.weight[..., LUMEN] = 255 * lumen, 1.5 * USUAL_WEIGHT
    return sheet


def blend(under, over, mask, blur=0.6):
    share = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), blur)[..., None]
    return under + share * (over - under)


def stain(haematoxylin, eosin):
    amounts = np.maximum(np.stack(np.broadcast_arrays(haematoxylin, eosin), -1), 0)
    return (amounts @ np.array([HAEMATOXYLIN, EOSIN]) + GLASS).astype(np.float32)


def draw_nuclei(centres, angles, radius, length, rng, variety=0.2):
    """The darkness of nuclei, near 1 where there is one."""
    image = np.zeros((SIDE, SIDE), np.uint8)
    sizes = 16 * radius * rng.lognormal(0, variety * 0.7, (len(centres), 2)) * (length, 1)
    shades = np.clip(128 * rng.lognormal(0, variety, len(centres)), 0, 255)
    for centre, size, angle, shade in zip(16 * centres, sizes, angles, shades, strict=True):
        place = centre.astype(int).tolist(), size.astype(int).tolist(), float(np.degrees(angle))
        cv2.ellipse(image, *place, 0, 360, float(shade), -1, cv2.LINE_8, 4)
    return cv2.GaussianBlur(image.astype(np.float32) / 128, (0, 0), 0.55)


def scatter(mask, share, rng):
    """Random (x, y) in the mask, at this share of its pixels."""
    return np.argwhere(mask & (rng.random(mask.shape) < share))[:, ::-1].astype(float)


def pack(mask, spacing, rng):
    """(x, y) in the mask that keep about this far apart, as the nuclei of a sheet of cells do."""
    steps = np.arange(0, SIDE, spacing)
    points = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
    points = np.clip(rng.normal(points, 0.27 * spacing), 0, SIDE - 1)
    columns, rows = points.astype(int).T
    gaps = make_noise(25, rng) > rng.uniform(0.5, 2.5)
    return points[(mask & ~gaps)[rows, columns]]


def follow(mask, spacing, rng):
    """(x, y) at about even steps along the edges of the mask."""
    rings = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    points = np.concatenate([np.zeros((1, 2)), *(ring[:, 0] for ring in rings)])
    points = points[np.arange(rng.random(), len(points), spacing).astype(int)]
    return points[((points > 0) & (points < SIDE - 1)).all(axis=1)]


def slope_at(field, points):
    """The direction in which a field rises at each point."""
    down, across = np.gradient(cv2.GaussianBlur(field, (0, 0), 2))
    columns, rows = np.clip(points, 0, SIDE - 1).astype(int).T
    return np.arctan2(down[rows, columns], across[rows, columns])


def paint_stroma(labels, rough, rng):
    """Fibres and spindle cells that run round the glands."""
    away = measure_depth(labels == 0) + 3 * make_noise(40, rng)
    phase = away * rng.uniform(0.7, 1.8) + 2 * make_noise(9, rng)
    fibres = 0.5 * np.sin(phase) + 0.6 * make_noise(2.5, rng) + 0.4 * make_noise(14, rng)
    eosin = rng.uniform(0.35, 1) * (1 + rough * rng.uniform(0.15, 0.45) * fibres)
    points = scatter(labels == 0, rng.uniform(0.001, 0.006), rng)
    angles = slope_at(away, points) + np.pi / 2 + rng.normal(0, 0.3 if rough else 3, len(points))
    nuclei = draw_nuclei(points, angles, rng.uniform(0.9, 1.8), rng.uniform(1.3, 3), rng)
    if rough and rng.random() < 0.15:  # lymphocytes
        points = scatter((labels == 0) & (make_noise(60, rng) > 0), rng.uniform(0.01, 0.06), rng)
        nuclei = np.maximum(nuclei, 1.3 * draw_nuclei(points, points[:, 0], 1.5, 1, rng, 0.1))
    if rough and rng.random() < 0.25:  # loose, pale stroma
        eosin *= np.clip(rng.uniform(0, 0.7) + 0.5 * fibres + 0.3 * make_noise(40, rng), 0, 1)
    return stain(rng.uniform(0.0, 0.15) + rng.uniform(0.6, 1.3) * nuclei, eosin)


def open_lumens(labels, wall, rough, rng):
    """One lumen in most glands, several in a few, and none in the rest."""
    lumen, folds = np.zeros(labels.shape, bool), make_noise(rng.uniform(7, 20), rng)
    holes = make_noise(rng.uniform(9, 18), rng) > rng.uniform(0.5, 1.1)
    odds = rng.dirichlet([4, 0.5, 0.8]) if rough else (1, 0, 0)
    folding = rng.uniform(0.05, 0.3) if rough else rng.uniform(0, 0.1)
    for _, window, gland in each_object(labels, 1):
        depth, kind = measure_depth(gland), rng.choice(3, p=odds)
        if kind == 0:
            own = min(wall * rng.lognormal(0, 0.12), max(depth.max() - 3, 5))
            lumen[window] |= depth > np.maximum(own * (1 + folding * folds[window]), 4)
        elif kind == 1:
            lumen[window] |= (depth > 9) & holes[window]
    return cv2.medianBlur(lumen.view(np.uint8), 3) > 0


def paint_epithelium(labels, lumen, rough, rng, large=False):
    """Cytoplasm with a basal row of nuclei, and more of them wherever the wall is thick."""
    depth, radius = measure_depth(labels > 0), rng.uniform(*(2, 3.6) if large else (1.5, 2.7))
    base = radius + rng.uniform(0.3, 2.5)
    row = follow(depth > base, radius * rng.uniform(1.7, 3.6), rng)
    row += rng.normal(0, rough * rng.uniform(0.3, 1.4), row.shape)
    thick = (depth > base + radius) & (measure_depth(~lumen) > rng.uniform(5, 12))
    points = np.concatenate([row, pack(thick, radius * rng.uniform(2, 4.2), rng)])
    length = rng.uniform(1, 1.5)
    nuclei = draw_nuclei(points, slope_at(depth, points), radius, length, rng, 0.05 + 0.2 * rough)
    grain = rough * rng.uniform(0.1, 0.3) * (make_noise(1.7, rng) + 0.7 * make_noise(5, rng))
    strength = rng.uniform(0.3, 1) * (1 + grain)
    cytoplasm = rng.uniform(0.06, 0.55) * strength
    nuclear = rng.uniform(0.45, 1.3) * nuclei * (1 + rough * 0.2 * make_noise(1.3, rng))
    return stain(cytoplasm + nuclear, rng.uniform(0.25, 0.9 if rough else 0.65) * strength)


def paint_secretion(lumen, rough, rng):
    """Nothing in most lumens, and a pink plug or flecks in some."""
    plugged = (measure_depth(lumen) > rng.uniform(0.5, 5) + make_noise(10, rng)) & (
        make_noise(70, rng) > rng.uniform(-0.5, 2.5)
    )
    grain = 1 + rng.uniform(0, 0.5) ** 2 * 3 * make_noise(2, rng)
    amount = rough * rng.uniform(0.15, 0.9) * grain * plugged
    return stain(rng.uniform(0, 0.3) * amount, amount)


def paint_glands(stromas, rng):
    """A sheet of glands. One in five is as clean as a diagram, like many test pictures."""
    rough, width = float(rng.random() < 0.8), np.exp(rng.uniform(np.log(32), np.log(130)))
    labels = lay_out_glands(width, rng, rough * rng.uniform(0, 0.35))
    lumen = open_lumens(labels, rng.uniform(7, 22) if rough else rng.uniform(6, 14), rough, rng)
    density = paint_stroma(labels, rough, rng)
    if rough and rng.random() < 0.5:
        wide = measure_depth(labels == 0) > rng.uniform(0, 3)
        density = blend(density, quilt_stroma(stromas[rng.integers(len(stromas))], rng), wide, 1)
    density = blend(density, paint_epithelium(labels, lumen, rough, rng), labels > 0)
    return make_sheet(blend(density, paint_secretion(lumen, rough, rng), lumen), labels, lumen)


def paint_nests(stromas, sheets, rng):
    """Large, thick-walled or solid glands, of painted cells or of the real ones of a sheet."""
    labels = lay_out_glands(rng.uniform(110, 260), rng, rng.uniform(0, 0.3))
    depth = measure_depth(labels > 0)
    lumen = open_lumens(labels, rng.uniform(20, 70), 1.0, rng)
    if rng.random() < 0.35:  # a slit runs round a tuft, as in a glomeruloid gland
        width = rng.uniform(2, 5) * (make_noise(60, rng) + 0.2)
        lumen = (np.abs(depth - rng.uniform(16, 28) + 2 * make_noise(25, rng)) < width) & (
            depth > 8
        )
    cells = paint_epithelium(labels, lumen, 1.0, rng, large=True)
    if rng.random() < 0.4:
        sheet = sheets[rng.integers(len(sheets))]
        real = quilt(sheet, (sheet.truth[..., CORE] > 200) & (sheet.truth[..., LUMEN] == 0), rng)
        cells = real if real is not None else cells
    density = quilt_stroma(stromas[rng.integers(len(stromas))], rng)
    density = blend(blend(density, cells, labels > 0), paint_secretion(lumen, 1.0, rng), lumen)
    return make_sheet(density, labels, lumen)


def quilt_stroma(sheet, rng):
    """The optical density of a square of stroma: the sheet's own, if it has enough."""
    own = quilt(sheet, (sheet.truth[..., GLAND] < 15) & (sheet.weight[..., GLAND] > 0), rng)
    return own if own is not None else paint_stroma(np.zeros((SIDE, SIDE), int), 1.0, rng)


def quilt(sheet, mask, rng):
    """The optical density of a square, pieced together from within the mask, or None."""
    depth = measure_depth(np.pad(mask, 1))[1:-1, 1:-1]
    if depth.max() < 12:
        return None
    reach = int(min(0.55 * depth.max(), 50))
    places = np.argwhere(depth >= 1.3 * reach)
    whole = np.zeros((SIDE, SIDE, 3), np.float32)
    for piece in range(4):
        row, column = np.maximum(places[rng.integers(len(places))] - reach, 0)
        patch = DENSITY[sheet.rgb[row : row + 2 * reach, column : column + 2 * reach]]
        turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), 1)
        tiled = cv2.warpAffine(patch, turn, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT)
        whole = blend(whole, tiled, make_noise(30, rng) > 0.4, 1.5) if piece else tiled
    return whole


def paint_demo(rng):
    """A sheet of the tissue that `glandwise demo` simulates."""
    glands, grid = (
        lay_out(rng.uniform(-0.3, 2.3), SIDE * SHEET_MPP, rng),
        Grid(SHEET_MPP, 0, 0, SIDE, SIDE),
    )
    laboratory = list(SITES.values())[rng.integers(len(SITES))]
    rgb = paint_tissue(glands, SIDE, SHEET_MPP, laboratory, rng)
    walls = Glands.from_outlines(gland.wall for gland in glands).labels(grid)
    lumens = Glands.from_outlines(gland.lumen for gland in glands).labels(grid)
    return make_sheet(DENSITY[rgb], walls, lumens > 0)

"""The public images, and the labels that follow from their publishers' masks."""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from scipy import ndimage
from scipy.special import expit, logit

from glandwise_plugins.segmenters.unet.sheets import (
    CORE,
    GLAND,
    LUMEN,
    RIM,
    SHEET_MPP,
    USUAL_WEIGHT,
    Sheet,
    disc,
)
from glandwise_plugins.segmenters.unet.signal import DENSITY

KEPT_ASIDE = ["r12.jpg", "r13.jpg"]
OPEN, SOLID = 0.16, 0.45
"""Of the tissue's usual density. Below the first a pixel is empty, and above the second tissue."""


def read_folder(folder: Path):
    """Each row of the manifest, with its picture and its mask or None, at the scale of sheets."""
    rows = pd.read_csv(folder / "manifest.csv")
    for row in rows[~rows["image"].isin(KEPT_ASIDE)].itertuples():
        scaled = {"fx": row.mpp / SHEET_MPP, "fy": row.mpp / SHEET_MPP}
        rgb = cv2.imread(str(folder / row.image), cv2.IMREAD_COLOR_RGB)
        mask = None
        if hasattr(row, "mask"):
            marked = cv2.imread(str(folder / row.mask), cv2.IMREAD_GRAYSCALE)
            mask = cv2.resize(marked.astype(np.float32), None, **scaled) > marked.max() / 2
        yield row, cv2.resize(rgb, None, **scaled, interpolation=cv2.INTER_AREA), mask


def measure_darkness(rgb, darkest_glass=238):
    """The density of green: 0 on glass, and 1 on the picture's usual tissue."""
    density = cv2.GaussianBlur(DENSITY[rgb[..., 1]], (0, 0), 0.7)
    density -= min(np.percentile(density, 0.5), DENSITY[darkest_glass])
    tissue = density[density > 0.12]
    return density / (np.median(tissue) if tissue.size else 1)


def find_enclosed(spaces, gland, least_share):
    """Those of the spaces that have gland along so much of their edge."""
    labels, count = ndimage.label(spaces)
    ring = cv2.dilate(labels.astype(np.float32), disc(3)).astype(int) * ~spaces
    total, lined = (np.bincount(ring[part], minlength=count + 1) for part in (ring > 0, gland))
    return spaces & (lined >= least_share * np.maximum(total, 1))[labels]


def label_binary(rgb, gland):
    """A sheet from a mask in which touching glands are one."""
    return Sheet.from_labels(rgb, gland, np.ones(gland.shape, bool))


def label_lumens(sheet):
    """Empty spaces well inside glands are lumens, with whatever floats in them."""
    darkness, gland = measure_darkness(sheet.rgb), sheet.truth[..., GLAND] > 127
    inner = cv2.erode(gland.view(np.uint8), disc(2)) > 0
    empty = cv2.morphologyEx((darkness < OPEN).view(np.uint8), cv2.MORPH_OPEN, disc(1)) > 0
    pale = darkness < (OPEN + SOLID) / 2
    # The edge of a lumen lies halfway to the tissue, and pale cytoplasm does not start one.
    spaces = ndimage.binary_dilation(empty, iterations=2, mask=pale)
    lumen = find_enclosed(spaces, inner, 0.7) & inner
    # A crescent of space is closed round the secretion that has shrunk away from the wall.
    closed = cv2.morphologyEx(lumen.view(np.uint8), cv2.MORPH_CLOSE, disc(4)) > 0
    lumen |= ndimage.binary_fill_holes(closed) & ~closed
    # Far from every nucleus, what a gland holds is secretion or a concretion.
    far = _distance_to_nuclei(sheet.rgb) * inner
    filled = ndimage.binary_dilation(far > 22, iterations=14, mask=far > 8)
    lumen = cv2.morphologyEx((lumen | filled).view(np.uint8), cv2.MORPH_CLOSE, disc(2))
    lumen = ndimage.binary_fill_holes(lumen)
    doubtful = inner & ~lumen & ((darkness < (OPEN + SOLID) / 2) | (far > 7))
    sheet.truth[..., LUMEN] = 255 * lumen
    sheet.weight[..., LUMEN] = sheet.weight[..., GLAND] * np.where(doubtful, 0.2, 1.5)
    return sheet


def _distance_to_nuclei(rgb):
    red = DENSITY[rgb[..., 0]]
    spots = cv2.GaussianBlur(red, (0, 0), 1.2) - cv2.GaussianBlur(red, (0, 0), 4)
    return cv2.distanceTransform(
        (spots < 0.3 * np.percentile(spots, 99)).view(np.uint8), cv2.DIST_L2, 3
    )


def read_rings(data: Path):
    """Sheets of benign glands, and pictures with masks of tumour in which 0 is not stroma."""
    benign, tumours = [], []
    for row, rgb, mask in read_folder(data / "open/rings"):
        if row.marks == "glands":
            sheet = label_lumens(label_binary(rgb, mask))
            # So deep in a benign gland, what is not empty is more often secretion than wall.
            deep = cv2.erode(mask.view(np.uint8), disc(20)) > 0
            sheet.weight[deep & (sheet.truth[..., LUMEN] == 0), LUMEN] = 0
            benign.append(sheet)
        else:
            tumours.append((rgb, mask))
    return benign, tumours


def label_tumour(rgb, mask):
    """Only what is bluer than most of a marked tumour is sure not to be its stroma."""
    density = cv2.GaussianBlur(DENSITY[rgb], (0, 0), 2.5)
    blueness = density[..., 0] / (density[..., 1] + 0.02)
    sure = (cv2.erode(mask.view(np.uint8), disc(3)) > 0) & (
        blueness > np.percentile(blueness[mask], 30)
    )
    sheet = Sheet.from_labels(rgb, mask, sure)
    sheet.weight[..., CORE] = 0
    return sheet


def label_taught(rgb, chances, tumour=None):
    """A sheet from the teacher's chances of gland and core. Doubtful pixels count little."""
    # The teacher has seen little cancer, and finds too little of it.
    lean = np.full(rgb.shape[:2], 0.9) if tumour is None else np.where(tumour, 0.9, 0)
    chances = expit(1.5 * (logit(chances.clip(1e-4, 1 - 1e-4)) + lean[..., None] * (1, 0.7)))
    darkness, gland = measure_darkness(rgb), chances[..., GLAND] > 0.5
    # It also takes bright secretion for stroma, though an empty space lies all round it.
    spaces = cv2.morphologyEx((darkness < 0.3).view(np.uint8), cv2.MORPH_CLOSE, disc(2)) > 0
    spaces = find_enclosed(ndimage.binary_fill_holes(spaces), chances[..., CORE] > 0.3, 0.7)
    chances[spaces] = 1
    holes = ndimage.binary_fill_holes(gland | spaces) & ~(gland | spaces)
    near = cv2.dilate((chances[..., CORE] > 0.8).view(np.uint8), disc(9)) > 0
    sure = near | (chances[..., GLAND] < 0.02) | (chances[..., GLAND] > 0.6)
    weight = USUAL_WEIGHT * np.where(sure, 1, 0.15) * np.where(holes & ~near, 0.3, 1)
    crease = Sheet.from_labels(rgb, _grow_cores(chances), np.ones_like(near)).weight[..., CORE]
    weights = [weight, weight * np.where(crease > USUAL_WEIGHT, 2.5, 1), weight]
    truth = np.dstack([255 * chances, np.zeros_like(weight)])
    return label_lumens(Sheet(rgb, truth.astype(np.uint8), np.dstack(weights).astype(np.uint8)))


def _grow_cores(chances):
    cores = ndimage.label(chances[..., CORE] > 0.6)[0]
    return cv2.dilate(cores.astype(np.float32), disc(RIM))


def label_glandless(rgb):
    sheet = label_binary(rgb, np.zeros(rgb.shape[:2], bool))
    sheet.weight[..., LUMEN] = USUAL_WEIGHT
    return sheet


def read_colon(data: Path, rng):
    """EBHI's patches. Its masks of tumours leave out lumens, and those of other glands do not."""
    sheets = {}
    for row, dark, mask in read_folder(data / "open/ebhi"):
        rgb = _lighten(dark, rng)
        darkness = measure_darkness(rgb, 200)
        gaps, empty = ndimage.label(~mask)[0], darkness < 0.35
        sizes = np.bincount(gaps.ravel())
        pale = np.bincount(gaps.ravel(), empty.ravel()) > 0.4 * sizes
        lumen = ~mask & (pale & (sizes < 0.2 * mask.size))[gaps]
        # Any other wide space may be a lumen that the patch cuts, or glass.
        wide = cv2.morphologyEx((empty & ~mask).view(np.uint8), cv2.MORPH_OPEN, disc(3))
        known = (cv2.dilate(wide, disc(3)) == 0) | mask | lumen
        sheet = Sheet.from_labels(rgb, mask | lumen, known)
        sheet.truth[..., LUMEN] = 255 * lumen
        # Goblet cells are as pale as lumens, so nothing is said of what is pale within a mask.
        sheet.weight[..., LUMEN] = USUAL_WEIGHT * (known & (~mask | (darkness > 0.7)))
        sheets.setdefault(row.diagnosis, []).append(sheet)
    return sheets


def _lighten(rgb, rng):
    """These were photographed far darker than scanners give."""
    density = DENSITY[rgb]
    density -= 0.8 * np.percentile(density, 0.5, axis=(0, 1))
    density *= rng.uniform(0.5, 0.9) / np.median(density[..., 1])
    return np.clip(256 * np.exp(-density - 0.03), 0, 255).astype(np.uint8)

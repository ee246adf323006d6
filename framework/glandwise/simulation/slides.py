"""The demo's simulated slides. They have no outlines, and half hold a small focus of cancer."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

ACROSS, DOWN, MARGIN = 3, 2, 40  # benign pictures a slide, and pixels of glass round them
FOCUS = 0.47  # its radius, as a share of a picture's side
UM_AN_INCH = 25_400


def write_slides(folder: Path, people: Iterable[tuple[str, str, int]], mpp: float) -> None:
    """From the pictures of patients, each given with the site and the brightness of its glass."""
    (folder / "whole").mkdir()
    rows = []
    for number, (patient, site, glass) in enumerate(people):
        rng, has_cancer = np.random.default_rng(number), number % 2 == 1
        benign, cancer = (
            np.asarray(Image.open(folder / "images" / f"{patient}-{kind}.jpg"))
            for kind in ("benign", rng.choice(["grade3", "grade4"]))
        )
        side = len(benign)
        # Mirrored copies join without a seam.
        rgb = np.pad(
            benign, ((0, (DOWN - 1) * side), (0, (ACROSS - 1) * side), (0, 0)), "symmetric"
        )
        row = {
            "image": f"whole/{patient}.tif",
            "patient": patient,
            "site": site,
            "label": "benign",
        }
        if has_cancer:
            top, left = rng.integers(side // 4, np.array(rgb.shape[:2]) - side * 5 // 4)
            disc = np.hypot(*(np.indices((side, side)) - side / 2)) < FOCUS * side
            rgb[top : top + side, left : left + side][disc] = cancer[disc]
            x, y = (np.array([left, top]) + side / 2 + MARGIN) * mpp
            row |= {"label": "cancer", "focus_x_um": x, "focus_y_um": y}
        rgb[~_blob(rgb.shape[0], rgb.shape[1], rng)] = glass
        rgb = np.pad(rgb, ((MARGIN,) * 2, (MARGIN,) * 2, (0, 0)), constant_values=glass)
        Image.fromarray(rgb).save(
            folder / row["image"], compression="jpeg", quality=92, dpi=(UM_AN_INCH / mpp,) * 2
        )
        rows.append(row)
    pd.DataFrame(rows).to_csv(folder / "slides.csv", index=False, lineterminator="\n")


def _blob(height: int, width: int, rng: np.random.Generator) -> np.typing.NDArray[np.bool_]:
    """A rounded box with a wavy edge."""
    y, x = np.linspace(-1, 1, height)[:, None], np.linspace(-1, 1, width)
    waves = 0.1 * (np.sin(7 * x + rng.uniform(0, 7)) + np.sin(5 * y + rng.uniform(0, 7)))
    return np.asarray(x**4 + y**4 < 0.8 + waves)

"""The accuracy of tiles, on mosaics of labelled patches.

Usage: python benchmarks/tiles.py DATA_FOLDER

A model is trained on two sources of the prostate images. The mosaics are made of the third
source's patches, and tiles are laid over them out of step.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.metrics import roc_auc_score

import glandwise
from timing import QUIET

HELD_OUT, SIDE, ACROSS, SLIDES, FOCUS = "sejong", 250, 4, 20, 2


def lay_mosaics(patches, folder):
    """Half have a focus of 2 x 2 cancer patches. Gives each mosaic's mask of cancer."""
    rng, masks = np.random.default_rng(0), {}
    for number in range(SLIDES):
        is_cancer = np.zeros((ACROSS, ACROSS), bool)
        top, left = rng.integers(0, ACROSS - FOCUS + 1, 2)
        is_cancer[top : top + FOCUS, left : left + FOCUS] = number % 2
        mosaic = Image.new("RGB", (ACROSS * SIDE + 100,) * 2, "white")
        for (row, column), cancer in np.ndenumerate(is_cancer):
            file = rng.choice(patches["cancer" if cancer else "benign"])
            mosaic.paste(Image.open(file), (50 + column * SIDE, 50 + row * SIDE))
        mosaic.save(name := str(folder / f"{number}.png"), compress_level=1)
        masks[name] = np.pad(np.kron(is_cancer, np.ones((SIDE, SIDE))), 50, constant_values=np.nan)
    return masks


def measure_accuracy(data, folder):
    rows = pd.read_csv(data / "prostate" / "manifest.csv")
    rows["image"] = [str(data / "prostate" / name) for name in rows["image"]]
    rows[rows["site"] != HELD_OUT].to_csv(folder / "training.csv", index=False)
    analysis = {"classification": {"classes": ["benign", "cancer"], "final": {}}}
    spec = {"cohort": {"manifest": folder / "training.csv"}, "analyses": [analysis]}
    glandwise.run(spec, folder / "model", **QUIET)
    masks = lay_mosaics(
        dict(rows[rows["site"] == HELD_OUT].groupby("label")["image"].agg(list)), folder
    )
    model = folder / "model" / "classification" / "model.glandwise"
    found = glandwise.predict(model, list(masks), tiles=SIDE, mpp=1, **QUIET)
    tiles, slides = found["predictions"].dropna(subset="score"), found["slides"]
    corners = tiles[["image", "x_um", "y_um"]].itertuples(index=False)
    shares = np.array(
        [np.nanmean(masks[m][int(y) :, int(x) :][:SIDE, :SIDE]) for m, x, y in corners]
    )
    clear = (shares == 0) | (shares > 0.5)
    print(
        f"tile AUC {roc_auc_score(shares[clear] > 0, tiles['score'][clear]):.3f} of {clear.sum()}"
    )
    has_focus = np.array([np.nanmax(masks[name]) > 0 for name in slides["image"]])
    print(f"slide AUC {roc_auc_score(has_focus, slides['score']):.3f} of {len(slides)}")
    print(
        "share called cancer, without and with a focus:",
        *slides.groupby(has_focus)["share_cancer"].mean().round(2),
    )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        measure_accuracy(Path(sys.argv[1]).absolute(), Path(scratch))

"""`learned` on images that it was neither trained nor tuned on.

    python benchmarks/learned_accuracy.py DATA [--out FOLDER]

DATA holds `prostate_glands/` and `colon_glands/`, each with a `manifest.csv` that has `image`,
`truth` and `mpp`. The patients that took no part in tuning are dealt into two folds. Each fold is
segmented by a model that is trained on all other patients.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import tifffile
from PIL import Image

import glandwise
from glandwise import Tissue
from glandwise.evaluation import Overlap, pooled_scores
from glandwise.plugin import Example
from glandwise.tissue import Grid
from glandwise.workers import Workers
from glandwise_plugins.segmenters.imported import Imported
from glandwise_plugins.segmenters.learned import Learned

FOLDS = 2
TUNED_ON = {
    "prostate_glands": ["rings_00", "rings_04", "gleason_00", "gleason_04", "gleason_08"],
    "colon_glands": ["2", "4", "6", "8", "10", "14", "16"],
}
"""The patients on whom settings were chosen. They are trained on, and never scored."""
SCORES = ["pixel_dice", "object_dice", "detection_f1", "object_hausdorff_um"]


def read_rows(folder):
    rows = pd.read_csv(folder / "manifest.csv", dtype={"patient": str})
    rows["stem"] = [Path(image).stem for image in rows["image"]]
    rows["patient"] = rows.get("patient", rows["stem"])
    rows["group"] = rows["site" if "site" in rows else "label"]
    scored = sorted(set(rows["patient"]) - set(TUNED_ON[folder.name]))
    rows["fold"] = rows["patient"].map({name: n % FOLDS for n, name in enumerate(scored)})
    return rows


def read_example(folder, row):
    tissue = Tissue.from_array(np.asarray(Image.open(folder / row.image).convert("RGB")), row.mpp)
    tissue.folder = folder
    return Example(
        tissue, Imported(column="truth").segment(tissue.for_plugin({"truth": row.truth}))
    )


def overlap(image, row, truth, model, out):
    """Through `glandwise segment`, so that what tissue detection misses counts too."""
    segmenter = {"learned": {"model": model}}
    glandwise.segment(image, out, mpp=row.mpp, segmenter=segmenter, jobs=1, progress=False)
    found = tifffile.imread(out / f"{row.stem}_labels.tif")
    grid = Grid(row.mpp, 0, 0, *found.shape[::-1])
    return Overlap.of_labels(found, truth.labels(grid), row.mpp).as_array()


def measure(folder, out):
    rows, sums, seconds = read_rows(folder), {}, []
    examples = [read_example(folder, row) for row in rows.itertuples()]
    for fold in range(FOLDS):
        training = [examples[n] for n in rows.index[rows["fold"] != fold]]
        start, model = time.process_time(), out / f"{folder.name}_{fold}.learned"
        model.write_bytes(Learned.train(training, 0, Workers(1, progress=False)))
        seconds.append(time.process_time() - start)
        for row in rows[rows["fold"] == fold].itertuples():
            truth = examples[row.Index].truth
            sums[row.Index] = overlap(folder / row.image, row, truth, model, out / folder.name)
    scored = rows.loc[list(sums)]
    for name, part in [(f"`{folder.name}`", scored), *scored.groupby("group")]:
        patients = part["patient"].to_numpy(str)
        pooled = pooled_scores(np.array([sums[n] for n in part.index]), patients, 0, Overlap.scores)
        cells = [name, len(part), len(set(patients)), *(cell(pooled, score) for score in SCORES)]
        print("|", " | ".join(map(str, cells)), "|")
    each = {scored.loc[n, "stem"]: Overlap(*sums[n]).scores()["object_dice"] for n in sums}
    print("Lowest object Dice:", pd.Series(each).nsmallest(4).round(2).to_dict())
    print(f"One training: {np.median(seconds):.0f} s of one core", flush=True)


def cell(pooled, score):
    value, low, high = (pooled[score + end] for end in ("", "_low", "_high"))
    if score.endswith("_um"):
        return f"{value:.0f}"
    return f"{value:.3f} ({low:.2f} to {high:.2f})"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, help="Keep the models and overlays in this folder.")
    parser.add_argument("--only", choices=TUNED_ON, help="Score one of the two sets.")
    arguments = parser.parse_args()
    with TemporaryDirectory() as temporary:
        out = arguments.out or Path(temporary)
        out.mkdir(parents=True, exist_ok=True)
        print("| Data | Images | Patients |", " | ".join(SCORES), "|")
        for name in [arguments.only] if arguments.only else TUNED_ON:
            measure(arguments.data / name, out)

"""`pretrained` on images from laboratories that it was not trained on.

    python benchmarks/pretrained_accuracy.py DATA

DATA holds `prostate_glands/`, `colon_glands/` and `prostate_regions/`. Images that bore on any
choice in the recipe are scored apart from those that were kept aside.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

from glandwise import Tissue
from glandwise.evaluation import Overlap, pooled_scores
from glandwise_plugins.segmenters.pretrained import Pretrained
from learned_accuracy import SCORES, cell, read_example, read_rows


def compare(folder, row):
    """The overlaps of glands, of lumens and of stroma with the truth."""
    example = read_example(folder, row)
    found, grid = Pretrained().segment(example.tissue), Overlap.grid(example.tissue)
    glands, truth = found["glands"].labels(grid), example.truth.labels(grid)
    pairs = [(glands, truth), (found["lumens"].labels(grid), truth)]
    pairs.append(((glands == 0).astype(np.uint8), (truth == 0).astype(np.uint8)))
    return [Overlap.of_labels(*pair, grid.mpp, pair is pairs[0]).as_array() for pair in pairs]


def report(folder, rows):
    sums = np.array([compare(folder, row) for row in rows.itertuples()])
    kept = rows["fold"].notna().to_numpy()
    parts = {"kept aside": kept, "looked at": ~kept, "all": kept | ~kept}
    if rows["group"].nunique() > 1:
        parts |= {f"kept aside, {g}": kept & (rows["group"] == g) for g in rows["group"].unique()}
    for name, part in parts.items():
        patients = rows.loc[part, "patient"].to_numpy(str)
        glands, lumens, stroma = (
            pooled_scores(sums[part, layer], patients, 0, Overlap.scores) for layer in range(3)
        )
        count = Overlap(*sums[part, 1].sum(axis=0)).found
        cells = [f"`{folder.name}`, {name}", part.sum(), *(cell(glands, score) for score in SCORES)]
        cells += [cell(stroma, "pixel_dice"), f"{cell(lumens, 'precision')} of {count:.0f}"]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    data = Path(sys.argv[1])
    print("| Data | Images |", " | ".join(SCORES), "| stroma_dice | lumen_precision |")
    prostate = read_rows(data / "prostate_glands")
    report(data / "prostate_glands", prostate[prostate["site"] == "gleason"])  # RINGS is trained on
    report(data / "colon_glands", read_rows(data / "colon_glands"))
    for name, pattern in [("r12", "solid"), ("r13", "gland-forming")]:
        rgb = np.asarray(Image.open(data / f"prostate_regions/{name}.jpg").convert("RGB"))
        found = Pretrained().segment(Tissue.from_array(rgb, 0.5))
        for layer in ("glands", "lumens"):
            areas = found[layer].areas
            print(f"{name}, {pattern}: {len(areas)} {layer}, of {areas.sum():,.0f} um^2 in all,")
            print(f"  and the largest has {areas.max(initial=0):,.0f}")

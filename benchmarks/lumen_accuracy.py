"""The lumen segmenters against whole-gland masks, on images that they were not tuned on.

    python benchmarks/lumen_accuracy.py DATA

DATA holds `prostate_glands/` and `colon_glands/`, each with a `manifest.csv` that has `image`,
`truth` and `mpp`.
"""

import sys
from pathlib import Path

import pandas as pd

import glandwise
from glandwise.report import with_intervals

TUNED_ON = ("_00", "_04", "_08")  # of the prostate images; none of the colon's


def measure(manifest, title, keep):
    images = [image for image in pd.read_csv(manifest)["image"] if keep(Path(image).stem)]
    spec = {
        "cohort": {"manifest": manifest},
        "segmenters": ["kmeans", "region_growing", "epithelial"],
        "features": [],
        "analyses": {"compare_segmenters": {"where": {"image": images}}},
    }
    summary = glandwise.run(spec, progress=False)["compare_segmenters/summary"]
    scores = (with_intervals(summary, name) for name in ("precision", "recall"))
    for name, precision, recall in zip(summary["segmenter"], *scores, strict=True):
        print(f"| {title}, {len(images)} images | `{name}` | {precision} | {recall} |")


if __name__ == "__main__":
    prostate, colon = (Path(sys.argv[1], f"{n}_glands/manifest.csv") for n in ("prostate", "colon"))
    print("| Data | Segmenter | Precision | Recall |\n|---|---|---|---|")
    measure(prostate, "Prostate, held out", lambda stem: not stem.endswith(TUNED_ON))
    measure(prostate, "Prostate, tuned on", lambda stem: stem.endswith(TUNED_ON))
    measure(colon, "Colon, held out", lambda stem: True)

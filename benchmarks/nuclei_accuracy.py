"""How well `blobs` finds nuclei, and how well `nuclei` and `lbp` classify and agree.

    python benchmarks/nuclei_accuracy.py DATA

DATA holds `nuclei/`, `prostate/` and `scanners/`, each with its `manifest.csv`. A random third of
the first two played no part in choosing parameters and features, and is also scored on its own.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.metrics import roc_auc_score

import glandwise
from glandwise_plugins.segmenters.blobs import Blobs
from held_out import grade_kappa
from timing import QUIET

FAMILIES = ["nuclei", "lbp"]
SETS = {"nuclei": ["nuclei.*"], "lbp": ["lbp.*"], "both": ["nuclei.*", "lbp.*"]}


def read_manifest(folder, strata=None):
    """With a column that marks the third which was kept aside."""
    manifest, rng = pd.read_csv(folder / "manifest.csv"), np.random.default_rng(14)
    groups = manifest.groupby(strata or np.zeros(len(manifest)))
    aside = [rng.permutation(rows.index)[: round(len(rows) / 3)] for _, rows in groups]
    return manifest.assign(aside=manifest.index.isin(np.concatenate(aside)))


def score_detection(folder, row):
    """A nucleus is found if a detection's centroid lies in it, and only one of them counts."""
    rgb, truth = (np.array(Image.open(folder / name)) for name in (row.image, row.truth))
    tissue = glandwise.Tissue.from_array(rgb, row.mpp)
    found = Blobs().segment(tissue)
    hits = len(set(truth[tissue.grid(row.mpp).pixels_at(found.centroids)]) - {0})
    true = len(np.unique(truth[truth > 0]))
    return {
        "precision": hits / len(found),
        "recall": hits / true,
        "F1": 2 * hits / (len(found) + true),
    }


def report_detection(folder):
    manifest = read_manifest(folder)
    scores = pd.DataFrame([score_detection(folder, row) for row in manifest.itertuples()])
    print(
        pd.DataFrame({"all": scores.mean(), "aside": scores[manifest["aside"]].mean()}).T.round(3)
    )


def report_classification(folder):
    manifest = read_manifest(folder, ["site", "label"]).set_index("image")
    settings = {"classes": ["benign", "cancer"], "classifiers": ["ridge"], "feature_sets": SETS}
    spec = {
        "cohort": {"manifest": folder / "manifest.csv"},
        "features": FAMILIES,
        "analyses": [{"classification": settings | {"validation": "leave_one_site_out"}}],
    }
    results = glandwise.run(spec, **QUIET)
    scored = results["classification/predictions"].join(manifest[["site", "aside"]], on="region")
    for name, rows in {"all": scored, "aside": scored[scored["aside"]]}.items():
        groups = rows.groupby(["feature_set", "site"])
        aucs = groups.apply(lambda part: roc_auc_score(part["label"] == "cancer", part["score"]))
        table = aucs.unstack().rename_axis(f"AUC, {name}")
        print(table.assign(mean=table.mean(axis=1)).round(3))
    features = results["features"].set_index("image").loc[manifest.index].filter(like=".")
    print(f"Four grades of tma40x: quadratic kappa {grade_kappa(features, manifest):.3f}")


def report_agreement(folder):
    """ICC(2,1) of all scanners at once. `benchmarks/scanners.yaml` compares them in pairs."""
    spec = {"cohort": {"manifest": folder / "manifest.csv"}, "features": FAMILIES}
    manifest = pd.read_csv(folder / "manifest.csv").query("series == 'scanner'")
    features = glandwise.run(spec, **QUIET)["features"].set_index("image")
    features = features.loc[manifest.sort_values(["site", "field"])["image"]]
    k, n = manifest["site"].nunique(), manifest["field"].nunique()
    for family in FAMILIES:
        values = features.filter(regex=rf"^{family}\.").to_numpy().reshape(k, n, -1)
        fields, scanners = k * values.mean(0).var(0, ddof=1), n * values.mean(1).var(0, ddof=1)
        squares = k * n * values.var((0, 1)) - (n - 1) * fields - (k - 1) * scanners
        error = squares / (n - 1) / (k - 1)
        iccs = (fields - error) / (fields + (k - 1) * error + k * (scanners - error) / n)
        print(f"{family}: median ICC over {k} scanners {np.median(iccs):.3f}")


if __name__ == "__main__":
    data = Path(sys.argv[1])
    report_detection(data / "nuclei")
    report_classification(data / "prostate")
    report_agreement(data / "scanners")

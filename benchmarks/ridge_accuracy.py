"""`ridge` and `RidgeCox` on held-out sites of real tables, beside scikit-learn's ridge.

Usage: python benchmarks/ridge_accuracy.py DATA_FOLDER [FEATURES.csv ...]

Each FEATURES.csv is the `features.csv` of a run on the folder's prostate/manifest.csv.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from held_out import grade_kappa, site_aucs, site_c_indices

PENALTIES = 10 ** np.arange(-1.5, 2.6, 0.5)  # for each feature
TABLES = {  # the first feature's column, the positive class, and the outcomes
    "tcga_prad_texture": (6, "high", ["bcr"]),
    "tcga_luad_nuclei": (8, "doubled", ["os", "pfs"]),
    "abide": (3, "autism", []),
}


def rank_to_normal(train, rows):
    pairs = zip(np.sort(train.T), rows.T, strict=True)
    ranks = [own.searchsorted(new) + own.searchsorted(new, "right") + 1 for own, new in pairs]
    return ndtri(np.transpose(ranks) / 2 / (len(train) + 1))


def standardise(train, rows):
    return StandardScaler().fit(train).transform(rows)


def score_by_peer(scale, train, labels, sites, families, test):
    """A column of scores for each penalty."""
    train, test = scale(train, train), scale(train, test)
    models = (Ridge(penalty * train.shape[1]).fit(train, labels) for penalty in PENALTIES)
    return np.column_stack([model.predict(test) for model in models])


def compare_aucs(features, labels, sites):
    """Mean AUCs over held-out sites. The peer's penalty is the best in hindsight."""
    own = site_aucs(features, labels, sites)
    found = {"sites": len(own), "ridge": own.mean()}
    for name, scale in [("peer, standardised", standardise), ("peer, normal", rank_to_normal)]:
        found[name] = site_aucs(features, labels, sites, partial(score_by_peer, scale)).mean().max()
    return found


def measure_tables(folder):
    for name, (first, positive, outcomes) in TABLES.items():
        table = pd.read_csv(folder / "tables" / f"{name}.csv", dtype={"site": str})
        rows = table.dropna(subset="label")
        yield name, compare_aucs(rows.iloc[:, first:], rows["label"] == positive, rows["site"])
        for outcome in outcomes:
            time, event = f"{outcome}_days", f"{outcome}_event"
            rows = table.dropna(subset=[time, event])
            found = site_c_indices(rows.iloc[:, first:], rows[time], rows[event], rows["site"])
            yield f"{name}, {outcome}", {"sites": len(found), "C-index": found.mean()}


def measure_images(file):
    rows = pd.read_csv(file)
    features = rows.filter(like=".")
    found = compare_aucs(features, rows["label"] == "cancer", rows["site"])
    return found | {"kappa": grade_kappa(features, rows)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("features", type=Path, nargs="*")
    arguments = parser.parse_args()
    results = dict(measure_tables(arguments.folder))
    results |= {str(file): measure_images(file) for file in arguments.features}
    print(pd.DataFrame(results.values(), list(results)).round(3).to_string(na_rep=""))

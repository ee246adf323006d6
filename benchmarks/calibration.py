"""How often classification's tests reject and its intervals cover, on simulated patients.

Usage: python benchmarks/calibration.py [STUDIES] [SCHEME ...]

Two feature sets are drawn alike, so neither is better. The truth of a measure is its mean over all
studies, each of which has new patients and new sites. A holdout tests one fitted model, so there
the truth is that model's.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

import glandwise

FEATURES = 4  # in each set
MEASURES = "auc", "accuracy", "sensitivity"
SCHEMES = {
    "cross_validation": {"cross_validation": {"repeats": 5}},
    "holdout": {"holdout": {"column": "site", "test": ["s0", "s1"]}},
    "sites": "leave_one_site_out",
}


class Scene(NamedTuple):
    effect: float
    """The distance between the classes in each feature, in sd."""
    sites: int = 4
    patients: int = 12
    """At each site."""
    regions: int = 1
    """Of each patient. Half of a feature's variance is the patient's."""
    site_spread: float = 0
    """The sd of a set's effect over sites."""


SCENES = {
    "no signal": Scene(0),
    "no signal, 3 regions a patient": Scene(0, regions=3),
    "signal": Scene(0.6),
    "strong signal": Scene(1.4),
    "signal that differs by site": Scene(0.6, patients=50, site_spread=0.3),
    "signal at random by site": Scene(0, patients=50, site_spread=0.3),
    "no signal, 12 small sites": Scene(0, sites=12, patients=6),
}
OF_SITES = [name for name, scene in SCENES.items() if scene.site_spread or scene.sites > 4]


def simulate(scene, rng):
    patient = np.repeat(np.arange(scene.sites * scene.patients), scene.regions)
    site, cancer = patient // scene.patients, patient % 2
    own, shared = rng.normal(size=(2, len(patient), 2 * FEATURES)) / np.sqrt(2)
    effects = rng.normal(scene.effect, scene.site_spread, (scene.sites, 2)).repeat(FEATURES, axis=1)
    names = [f"{name}{n}" for name in "ab" for n in range(FEATURES)]
    table = pd.DataFrame(own + shared[patient] + cancer[:, None] * effects[site], columns=names)
    table["id"] = [f"r{n}" for n in table.index]
    return table.assign(patient=patient, site=[f"s{n}" for n in site], label=cancer)


def truth_of_fitted(scene, table, predictions):
    """For each set. LDA's score is linear, so its coefficients follow from the test rows."""
    for name, rows in predictions.groupby("feature_set"):
        inputs = table.set_index("id").loc[rows["region"]].filter(regex=rf"^{name}\d")
        *slopes, offset = np.linalg.lstsq(inputs.assign(one=1), rows["score"])[0]
        distance, offset = np.array([scene.effect * sum(slopes), offset]) / np.linalg.norm(slopes)
        sensitivity = ndtr(distance + offset)
        yield ndtr(distance / np.sqrt(2)), (sensitivity + ndtr(-offset)) / 2, sensitivity


def run_studies(scene, validation, studies):
    """The summaries, their true values and the comparisons of all studies."""
    sets = {"a": "a*", "b": "b*"}
    analysis = {"classes": [0, 1], "validation": validation, "feature_sets": sets}
    summaries, fitted, comparisons = [], [], []
    with TemporaryDirectory() as folder:
        file = Path(folder, "table.csv")
        spec = {"cohort": {"table": file}, "analyses": [{"classification": analysis}]}
        for seed in range(studies):
            table = simulate(scene, np.random.default_rng(seed))
            table.to_csv(file, index=False)
            results = glandwise.run(spec | {"seed": seed}, jobs=1, progress=False)
            summaries.append(results["classification/summary"])
            comparisons.append(results["classification/comparisons"])
            if "holdout" in validation:
                fitted += truth_of_fitted(scene, table, results["classification/predictions"])
    summary = pd.concat(summaries, ignore_index=True)
    truth = pd.DataFrame(fitted, columns=MEASURES) if fitted else summary[list(MEASURES)].mean()
    return summary, truth, pd.concat(comparisons)


def rates(summary, truth, comparisons):
    width = (summary["auc_high"] - summary["auc_low"]).mean()
    row = {"true auc": np.mean(truth["auc"]), "width": width}
    for name in MEASURES:
        covers = (summary[f"{name}_low"] <= truth[name]) & (truth[name] <= summary[f"{name}_high"])
        row[f"covers {name}"] = covers.mean()
    return row | {f"{p} < 0.05": (comparisons[p] < 0.05).mean() for p in ("p", "accuracy_p")}


def main(studies=200, *schemes):
    for scheme in schemes or SCHEMES:
        rows = {
            name: rates(*run_studies(scene, SCHEMES[scheme], int(studies)))
            for name, scene in SCENES.items()
            if scheme == "sites" or name not in OF_SITES
        }
        print(f"\n{scheme}\n{pd.DataFrame(rows).T.round(3).to_string()}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

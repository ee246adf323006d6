"""What each way to handle site effects gains in AUC on held-out sites, over using all features.

Usage: python benchmarks/stability_methods.py [DATA_FOLDER] [--studies N] [--selectors NAME ...]

The data folder holds prostate/manifest.csv and tables/abide.csv.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy import stats

import glandwise
from glandwise.evaluation.intervals import Estimate, estimate_over_folds
from site_simulation import simulate

SIZES = 25, 100, 400
PAPERS = {"segmenters": "kmeans", "features": ["graph", "shape", "cga", "subgraph", "haralick"]}
FILTERS = {
    "pi_cut": {"metric": "pi", "below": 0.25},
    "effect_cut": {"metric": "site_effect", "below": 0.25},
    "effect_cut_chosen": {"metric": "site_effect", "below": [2, 0.4, 0.25, 0.15]},
    "pi_weight": {"metric": "pi", "weight": 1},
    "effect_weight": {"metric": "site_effect", "weight": 2},
    "effect_weight_chosen": {"metric": "site_effect", "weight": [0, 1, 2, 4]},
}


def site_aucs(cohort, classes, selectors, **methods):
    """Sites by methods, averaged over the models. NaN where a method left no feature."""
    options = {name: {"stable": f | {"reference": classes[0]}} for name, f in FILTERS.items()}
    options["combat"] = {"harmonize": "combat"}
    models = {"classes": classes, "selectors": selectors, "top": 5, "classifiers": "lda"}
    analyses = [{"classification": {"as": name} | models | own} for name, own in options.items()]
    spec = {"cohort": cohort, "analyses": analyses, **methods}
    results = glandwise.run(spec, jobs=1, progress=False)
    folds = {name: results[f"{name}/performance"] for name in options}
    arms = {"none": folds["pi_cut"].query("not stable")}
    arms |= {name: t.query("stable") if name in FILTERS else t for name, t in folds.items()}
    return pd.DataFrame({name: t.groupby("fold")["auc"].mean() for name, t in arms.items()})


def simulated(patients, distorts, studies, selectors):
    with TemporaryDirectory() as folder:
        file = Path(folder, "table.csv")
        for study in range(studies):
            rng = np.random.default_rng([study, patients, distorts])
            simulate(patients, distorts, rng).to_csv(file, index=False, float_format="%.5f")
            yield site_aucs({"table": file}, ["benign", "cancer"], selectors)


def over_studies(values):
    return Estimate(values.mean(), stats.sem(values), len(values) - 1)


def over_sites(values):
    return estimate_over_folds(values.to_numpy(), len(values))


def show(title, studies):
    """A fold without a feature counts as chance, since its user would have no model."""
    empty = pd.concat(studies).isna().mean()
    studies = [each.fillna(0.5) for each in studies]
    areas, estimate = pd.DataFrame(each.mean() for each in studies), over_studies
    if len(studies) == 1:
        areas, estimate = studies[0], over_sites

    def cell(values):
        found = estimate(values)
        reach = stats.t.ppf(0.975, found.freedom) * found.error
        return f"{found.value:+.3f} ± {reach:.3f}"

    rows = {
        name: {
            "auc": cell(areas[name]).lstrip("+"),
            "gain": cell(areas[name] - areas["none"]),
            "over pi_cut": cell(areas[name] - areas["pi_cut"]),
            "folds without a feature": f"{empty[name]:.0%}",
        }
        for name in areas
    }
    print(f"\n{title}, with 95% intervals\n{pd.DataFrame(rows).T.to_string()}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--studies", type=int, default=10, help="of each simulated kind and size")
    parser.add_argument("--selectors", nargs="+", default=["wilcoxon", "mrmr"])
    arguments = parser.parse_args()
    selectors = arguments.selectors
    for distorts in (False, True) if arguments.studies else ():
        for patients in SIZES:
            title = f"Simulated, sites {'distort' if distorts else 'shift'}, {patients} a site"
            show(title, list(simulated(patients, distorts, arguments.studies, selectors)))
    if data := arguments.data:
        prostate = {"manifest": data / "prostate" / "manifest.csv"}
        show("prostate", [site_aucs(prostate, ["benign", "cancer"], selectors, **PAPERS)])
        abide = {"table": data / "tables" / "abide.csv"}
        show("abide", [site_aucs(abide, ["control", "autism"], selectors)])


if __name__ == "__main__":
    main()

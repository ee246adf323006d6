"""Large simulated feature tables."""

import numpy as np
import pandas as pd

from glandwise.simulation.patients import clinical_record

CLASSES = {"classes": ["benign", "cancer"]}
LEO = {
    "stable": {"reference": "benign"},
    "selectors": ["sfs", "wilcoxon", "mrmr", "roc"],
    "classifiers": ["lda", "qda", "svm", "random_forest"],
}
LEO_STUDY = [
    {"stability": {"reference": "benign"}},
    {"discriminability": CLASSES},
    {"classification": CLASSES | LEO},
]


def write_table(file, rows, features=242, sites=4, clinical=False):
    """Most features move a little with the class. Half of them move with the site, too."""
    rng = np.random.default_rng(0)
    site, sick = np.arange(rows) // 2 % sites, np.arange(rows) % 2
    shifts = rng.normal(0, 0.3, (sites, features)) * (np.arange(features) % 2)
    values = np.outer(sick, rng.normal(0, 0.3, features)) + shifts[site]
    table = pd.DataFrame(values + rng.normal(size=values.shape)).add_prefix("f").round(6)
    roles = pd.DataFrame({"site": site, "label": np.take(["benign", "cancer"], sick)})
    if clinical:
        roles = roles.join(pd.DataFrame([clinical_record(risk, rng) for risk in table["f0"]]))
    roles.join(table).to_csv(file, index=False)

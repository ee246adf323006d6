"""Simulated feature tables from four sites, with planted site effects.

Each feature has a sensitivity to the site, in units of its sd within a site and class. It is slight
for half of the features and strong for the others, whether or not they tell the classes apart.
"""

import numpy as np
import pandas as pd

CANCER_SHARES = {"a": 0.35, "b": 0.45, "c": 0.55, "d": 0.65}
FEATURES, INFORMATIVE = 100, 20
EFFECT = 0.2, 0.8  # the range of an informative feature's difference between the classes
SLIGHT, STRONG = (0, 0.2), (0.3, 1.5)
BLOCK, CORRELATION = 5, 0.5  # features come in related groups, as the statistics of one measure do


def simulate(patients, distorts, rng):
    """One row a patient, and that many patients a site.

    A site shifts and stretches each feature. If it `distorts`, it also moves one class against the
    other, so that what the feature says at one site need not hold at the next.
    """
    effect = rng.uniform(*EFFECT, FEATURES) * (rng.permutation(FEATURES) < INFORMATIVE)
    strong = rng.permutation(FEATURES) < FEATURES // 2
    sensitivity = np.where(strong, rng.uniform(*STRONG, FEATURES), rng.uniform(*SLIGHT, FEATURES))
    tables = []
    for site, share in CANCER_SHARES.items():
        cancer = np.arange(patients) < round(share * patients)
        shift, stretch, distortion = rng.normal(size=(3, FEATURES)) * sensitivity
        values = _noise(patients, rng) + np.outer(cancer, effect + distorts * distortion / 2)
        table = pd.DataFrame(values * np.exp(stretch / 4) + shift).add_prefix("f")
        tables.append(table.assign(site=site, label=np.where(cancer, "cancer", "benign")))
    return pd.concat(tables, ignore_index=True).reset_index(names="patient")


def _noise(patients, rng):
    shared = np.repeat(rng.normal(size=(patients, FEATURES // BLOCK)), BLOCK, axis=1)
    own = rng.normal(size=(patients, FEATURES))
    return np.sqrt(CORRELATION) * shared + np.sqrt(1 - CORRELATION) * own

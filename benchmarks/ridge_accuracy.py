"""The shortest specs on held-out sites of real tables, beside scikit-learn's ridge.

Usage: python benchmarks/ridge_accuracy.py DATA_FOLDER [FEATURES.csv ...]

Each FEATURES.csv is the `features.csv` of a run on the folder's prostate/manifest.csv.
"""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from held_out import site_aucs
from real_tables import find_tables, make_parser

PENALTIES = 10 ** np.arange(-1.5, 2.6, 0.5)  # for each feature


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


def compare_aucs(table):
    """Mean AUCs over held-out sites. The peer's penalty is the best in hindsight."""
    own = table.at_large_sites(table.run("classification", classes=table.classes), "label")
    found = {"sites": len(own), "glandwise": own["auc"].mean()}
    rows = table.read().dropna(subset="label")
    data = table.features().loc[rows.index], rows["label"] == table.classes[1], rows["site"]
    for name, scale in [("peer, standardised", standardise), ("peer, normal", rank_to_normal)]:
        found[name] = site_aucs(*data, partial(score_by_peer, scale)).mean().max()
    return found


def measure(table):
    yield table.name, compare_aucs(table)
    for outcome in table.outcomes:
        time, event = f"{outcome}_days", f"{outcome}_event"
        own = table.at_large_sites(table.run("survival_model", time=time, event=event), event)
        yield f"{table.name}, {outcome}", {"sites": len(own), "C-index": own["c_index"].mean()}


if __name__ == "__main__":
    arguments = make_parser(__doc__).parse_args()
    tables = find_tables(arguments.folder, arguments.features)
    results = dict(row for table in tables for row in measure(table))
    print(pd.DataFrame(results.values(), list(results)).round(3).to_string(na_rep=""))

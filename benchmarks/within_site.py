"""What `within_site` and Leo's stability filter gain for five features, on held-out sites.

Usage: python benchmarks/within_site.py DATA_FOLDER [FEATURES.csv ...] [--halves N]

Each FEATURES.csv is the `features.csv` of a run on the folder's prostate/manifest.csv. Which five
features win is largely luck, so each table is also tried with random halves of its features.
"""

import numpy as np
import pandas as pd

from real_tables import find_tables, make_parser

ARMS = {(False, False): "pooled", (True, False): "filter", (False, True): "within site"}
MODEL = {"selectors": "wilcoxon", "top": 5, "classifiers": "lda"}


def draw_sets(table, halves):
    """The prostate table holds three texture families, which are tried apart."""
    names, rng = table.features().columns, np.random.default_rng(0)
    parts = names.str.split(".").str[0] if "prad" in table.name else [table.name] * len(names)
    for part, own in names.groupby(pd.Index(parts)).items():
        yield f"{part}|whole", list(own)
        for number in range(halves):
            yield f"{part}|half {number}", list(rng.choice(own, len(own) // 2, replace=False))


def measure(table, halves):
    """A fold in which the filter leaves no feature counts as chance."""
    sets, stable = dict(draw_sets(table, halves)), {"reference": table.classes[0]}
    keys = {"classes": table.classes, "feature_sets": sets, "within_site": True, "stable": stable}
    folds = table.at_large_sites(table.run("classification", **MODEL, **keys), "label")
    names = folds["feature_set"].str.split("|")
    return pd.DataFrame(
        {
            "table": names.str[0],
            "features": np.where(names.str[1] == "whole", "whole", "random halves"),
            "arm": [
                ARMS.get(arm) for arm in zip(folds["stable"], folds["within_site"], strict=True)
            ],
            "auc": folds["auc"].fillna(0.5),
        }
    )


if __name__ == "__main__":
    parser = make_parser(__doc__)
    parser.add_argument("--halves", type=int, default=5)
    arguments = parser.parse_args()
    tables = find_tables(arguments.folder, arguments.features)
    found = pd.concat(measure(table, arguments.halves) for table in tables)
    aucs = found.pivot_table("auc", "table", ["features", "arm"], sort=False)
    means = aucs.mean().unstack()
    print(aucs.round(3).to_string(), means.round(3), sep="\n\n")
    print("\nGain in %", (100 * means.div(means["pooled"], axis=0) - 100).round(1), sep="\n")

"""The features in the corners of the plot of AUC against instability: Leo's Tables 2 and 4."""

import pandas as pd

from glandwise.messages import listing

NAMED = 12


def corner_table(scores: pd.DataFrame, measure: str, below: float) -> pd.DataFrame:
    """A corner is the stable or unstable features in an outer third of the AUCs, highest first."""
    scores = scores.dropna(subset="instability").sort_values("auc", ascending=False, kind="stable")
    stable = scores["instability"] < below
    sides = {
        f"stable ({measure} < {below:g})": stable,
        f"unstable ({measure} ≥ {below:g})": ~stable,
    }
    rows = []
    for auc, by_auc in reversed(_outer_thirds(scores["auc"], "AUC").items()):
        for instability, by_instability in sides.items():
            own = scores[by_auc & by_instability]
            families = (f"{n} {family}" for family, n in own["family"].value_counts().items())
            named = listing(own["feature"], NAMED)
            rows.append((f"{auc}, {instability}", len(own), listing(families), named))
    return pd.DataFrame(rows, columns=["corner", "number of features", "families", "features"])


def _outer_thirds(values: "pd.Series[float]", name: str) -> dict[str, "pd.Series[bool]"]:
    low, high = values.quantile([1 / 3, 2 / 3])
    # Many features can tie at 0 or 1, and none may lie in both thirds.
    return {
        f"low {name} (≤ {low:.2f})": (values <= low) & (values < values.max()),
        f"high {name} (≥ {high:.2f})": (values >= high) & ((values > low) | (low == values.max())),
    }

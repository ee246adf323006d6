"""Which pairs of sites disagree."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from glandwise import Exhibit, Instability, Result, Study
from glandwise.report import chart
from glandwise_plugins.analyses.plotting import shorten_label

COLUMNS = ["metric", "site_a", "site_b", "scored", "unstable", "mean", "median"]
MOST_NUMBERED = 10  # with more sites, numbers do not fit into the heat map's cells


def pair_table(found: dict[str, Instability], below: float) -> pd.DataFrame:
    """A row for each metric and pair of sites, over the features that have a score."""
    rows = [
        (metric, *pair, len(scored), np.sum(scored >= below), scored.mean(), np.median(scored))
        for metric, each in found.items()
        for pair, values in each.pairs.items()
        if len(scored := np.asarray(values)[~np.isnan(values)])
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def describe_pairs(result: Result, study: Study, below: float) -> None:
    """For the first metric that compares pairs of sites."""
    for variant in study.variants:
        pairs = study.rows_of(variant, result.tables["pairs"])
        if pairs.empty:
            continue
        metric = pairs["metric"].iloc[0]
        pairs = pairs[pairs["metric"] == metric].sort_values("mean", kind="stable")
        if pairs["mean"].nunique() > 1:
            result.findings.append(study.about(variant, _extremes(pairs, metric)))
        of_all = result.tables["pairs"]  # one colour scale serves all variants
        means = of_all["mean"][of_all["metric"] == metric].to_numpy(float)
        highest = means[np.isfinite(means)].max(initial=below)
        caption = (
            f"The mean {metric} of all scored features, from two sites alone. A dark row is a site "
            "that differs from all others."
        )
        title = study.about(variant, "Which sites disagree")
        result.exhibits.append(Exhibit(title, caption, _heat_map(pairs, metric, highest)))
        caption = f"'unstable' counts the scored features whose {metric} is {below:g} or over."
        title = study.about(variant, "Pairs of sites")
        result.exhibits.append(Exhibit(title, caption, pairs[COLUMNS[1:]][::-1]))


def _extremes(pairs: pd.DataFrame, metric: str) -> str:
    least, most = pairs.iloc[0], pairs.iloc[-1]
    return (
        f"Sites {most['site_a']} and {most['site_b']} disagree most (mean {metric} "
        f"{most['mean']:.2f}), and {least['site_a']} and {least['site_b']} least "
        f"({least['mean']:.2f})."
    )


def _heat_map(pairs: pd.DataFrame, metric: str, highest: float) -> Figure:
    both = pd.concat([pairs, pairs.rename(columns={"site_a": "site_b", "site_b": "site_a"})])
    table = both.pivot(index="site_a", columns="site_b", values="mean")
    sites = [shorten_label(site, 28) for site in table.index]
    side, names = np.clip(0.45 * len(sites), 2.5, 7), 0.08 * max(map(len, sites))  # inches
    figure, axes = chart("", "", size=(side + names + 1.3, side + 0.7 * names + 0.4))
    means = np.minimum(table.to_numpy(float), highest)  # an infinite mean gets the darkest colour
    cells = axes.imshow(means, "Oranges", vmin=0, vmax=highest, interpolation="none", aspect="auto")
    figure.colorbar(cells, label=f"mean {shorten_label(metric, 30)}")
    axes.set_xticks(range(len(sites)), sites, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(sites)), sites)
    axes.grid(False)
    if len(sites) <= MOST_NUMBERED:
        for row, column in np.argwhere(~np.isnan(means)):
            ink = "white" if means[row, column] > 0.65 * highest else "black"
            text = f"{table.to_numpy()[row, column]:.2f}"
            axes.text(column, row, text, color=ink, ha="center", va="center")
    return figure

"""Which pairs of sites disagree."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from glandwise import Exhibit, Instability, Result, Study
from glandwise.report import chart
from glandwise_plugins.analyses.plotting import shorten_label, wrap_label
from glandwise_plugins.analyses.stability.naming import name_metric

COLUMNS = ["metric", "site_a", "site_b", "scored", "unstable", "mean", "median"]
MOST_NUMBERED = 8  # with more sites, numbers do not fit into the heat map's cells
WIDEST = 6  # inches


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
        measure = name_metric(metric)
        if pairs["mean"].round(2).nunique() > 1:
            result.findings.append(study.about(variant, _extremes(pairs, measure)))
        of_all = result.tables["pairs"]  # one colour scale serves all variants
        means = of_all["mean"][of_all["metric"] == metric].to_numpy(float)
        highest = means[np.isfinite(means)].max(initial=below)
        caption = (
            f"The mean {measure} of the features between each two sites. A dark row is a site that "
            "differs from all others. A white cell has no score."
        )
        title = study.about(variant, "Which sites disagree")
        result.exhibits.append(Exhibit(title, caption, _heat_map(pairs, measure, highest)))
        result.exhibits.append(
            Exhibit(
                study.about(variant, "Pairs of sites"),
                f"A feature is unstable between two sites if its {measure} is {below:g} or over.",
                _head_in_words(pairs[::-1], measure),
            )
        )


def _head_in_words(pairs: pd.DataFrame, measure: str) -> pd.DataFrame:
    headings = ["site", "other site", "features with a score", "unstable features"]
    return pairs[COLUMNS[1:]].set_axis([*headings, f"mean {measure}", f"median {measure}"], axis=1)


def _extremes(pairs: pd.DataFrame, measure: str) -> str:
    least, most = pairs.iloc[0], pairs.iloc[-1]
    return (
        f"The sites that disagree most are {most['site_a']} and {most['site_b']} (mean {measure} "
        f"{most['mean']:.2f}), and those that disagree least are {least['site_a']} and "
        f"{least['site_b']} ({least['mean']:.2f})."
    )


def _heat_map(pairs: pd.DataFrame, measure: str, highest: float) -> Figure:
    both = pd.concat([pairs, pairs.rename(columns={"site_a": "site_b", "site_b": "site_a"})])
    table = both.pivot(index="site_a", columns="site_b", values="mean")
    sites = [shorten_label(site, 20) for site in table.index]
    names = 0.08 * max(map(len, sites))  # inches
    side = np.clip(0.45 * len(sites), 2.8, WIDEST - names - 1.3)
    figure, axes = chart("", "", size=(side + names + 1.3, side + 0.7 * names + 0.7))
    means = np.minimum(table.to_numpy(float), highest)  # an infinite mean gets the darkest colour
    cells = axes.imshow(means, "Oranges", vmin=0, vmax=highest, interpolation="none", aspect="auto")
    figure.colorbar(cells, label=f"mean {shorten_label(measure, 30)}")
    span = " to ".join(dict.fromkeys(f"{mean:.2f}" for mean in pairs["mean"].agg(["min", "max"])))
    axes.set_title(wrap_label(f"Mean {measure}: {span}", 36), fontsize="medium")
    axes.tick_params(labelsize=min(10, 50 * side / len(sites)))
    axes.set_xticks(range(len(sites)), sites, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(sites)), sites)
    axes.grid(False)
    if len(sites) <= MOST_NUMBERED:
        for row, column in np.argwhere(~np.isnan(means)):
            ink = "white" if means[row, column] > 0.65 * highest else "black"
            text = f"{table.to_numpy()[row, column]:.2f}"
            axes.text(column, row, text, color=ink, ha="center", va="center", size=9)
    return figure

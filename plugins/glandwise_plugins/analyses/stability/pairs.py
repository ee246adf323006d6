"""Which pairs of sites disagree."""

import numpy as np
import pandas as pd

from glandwise import Exhibit, Instability, Result, Study, chart, plain

COLUMNS = ["metric", "site_a", "site_b", "scored", "unstable", "mean", "median"]
MOST_NUMBERED = 12  # with more sites, numbers do not fit into the heat map's cells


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
        highest = max(of_all["mean"][of_all["metric"] == metric].max(), below)
        caption = (
            f"The mean {metric} of all scored features, from two sites alone. A dark row is a site "
            f"that differs from all others. Point at a cell for the features at {below:g} or over."
        )
        title = study.about(variant, "Which sites disagree")
        result.exhibits.append(Exhibit(title, caption, _heat_map(pairs, metric, highest)))


def _extremes(pairs: pd.DataFrame, metric: str) -> str:
    least, most = pairs.iloc[0], pairs.iloc[-1]
    return (
        f"Sites {most['site_a']} and {most['site_b']} disagree most (mean {metric} "
        f"{most['mean']:.2f}), and {least['site_a']} and {least['site_b']} least "
        f"({least['mean']:.2f})."
    )


def _heat_map(pairs: pd.DataFrame, metric: str, highest: float) -> object:
    both = pd.concat([pairs, pairs.rename(columns={"site_a": "site_b", "site_b": "site_a"})])
    both = both.sort_values(["site_a", "site_b"])
    sites = [plain(site) for site in both["site_a"].unique()]
    figure = chart("", "").add_heatmap(
        x=[plain(site) for site in both["site_a"]],
        y=[plain(site) for site in both["site_b"]],
        z=both["mean"].tolist(),
        text=[f"{row.unstable} of {row.scored} features" for row in both.itertuples()],
        texttemplate="%{z:.2f}" if len(sites) <= MOST_NUMBERED else "",
        hovertemplate="%{x} and %{y}: %{z:.2f}<br>%{text} are unstable<extra></extra>",
        hoverongaps=False,
        colorscale="Oranges",
        colorbar_title_text=plain(metric),
        zmin=0,
        zmax=highest,
        xgap=1,
        ygap=1,
    )
    axis = {"type": "category", "categoryarray": sites, "showgrid": False, "dtick": 1}
    return figure.update_layout(
        xaxis=axis, yaxis=axis | {"autorange": "reversed"}, height=max(320, 140 + 22 * len(sites))
    )

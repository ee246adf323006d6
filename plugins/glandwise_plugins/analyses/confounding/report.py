"""What the report says about confounding."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from glandwise import Exhibit, Result, Study
from glandwise.messages import listing
from glandwise.report import COLOURS, chart
from glandwise_plugins.analyses.plotting import (
    add_legend,
    add_level,
    box_chart,
    group_values,
    shorten_label,
)

ALPHA = 0.05
TELLING = 10
MOST_COUNTED = 6  # classes: more counts do not fit beside a bar
HATCHES = ["", "//", "..", "xx"]  # for when the colours start again


def describe_tie(result: Result, target: str, strong: float) -> None:
    tie, counts = result.tables["tie"].iloc[0], result.tables["counts"]
    if tie["classes"] < 2:
        result.notes.append(f"'{target}' has under two classes, so it cannot be tied to the site.")
        return
    if pd.isna(tie["cramers_v"]):
        result.findings.append(
            f"There are too few patients to measure a tie of '{target}' to the site."
        )
        return
    measures = f"Cramer's V {tie['cramers_v']:.2f}, p = {tie['p']:.2g}"
    if pd.notna(tie["site_auc"]):
        measures += f"; the site alone predicts it with AUC {tie['site_auc']:.2f}"
    if tie["p"] >= ALPHA:
        result.findings.append(f"No tie of '{target}' to the site is shown ({measures}).")
    elif tie["cramers_v"] < strong:
        result.findings.append(f"'{target}' is somewhat tied to the site ({measures}).")
    else:
        result.warnings.append(
            f"'{target}' is strongly tied to the site ({measures}). A classifier can score well by "
            "recognising the site: trust only AUCs that are computed within a site."
        )
    if len(pure := counts.drop_duplicates("site", keep=False)):
        result.findings.append(f"Sites with only one class: {listing(pure['site'])}.")
    caption = "Each site's regions by class. Where the mix differs, the site hints at the class."
    result.exhibits.append(Exhibit(f"{target} by site", caption, _mix(counts, tie)))


def describe_sites(result: Result, study: Study) -> None:
    sets, features = result.tables["sets"], result.tables["features"]
    if sets["auc"].isna().all():
        result.findings.append(
            "The site cannot be predicted within a class: that needs features that vary, in a "
            "class that two sites have enough patients of."
        )
        return
    for variant in study.variants:
        sentences = _sentences(study.rows_of(variant, sets).dropna(subset="auc"))
        result.findings += [study.about(variant, sentence) for sentence in sentences]
    hidden = list(study.variants[0].names) if len(study.variants) == 1 else []
    telling = features.dropna(subset="auc").sort_values("auc", ascending=False, kind="stable")
    result.exhibits += [
        Exhibit(
            "How well features predict the site",
            "Cross-validated by patient, within each class. 'auc' is the mean over pairs of sites "
            "(chance 0.5), and 'accuracy' the share of a site's regions that are assigned to it, "
            "averaged over sites. A selection is judged as it was made in each split, and "
            "averaged.",
            sets.drop(columns=hidden),
        ),
        Exhibit(
            "Each feature alone",
            "Each dot is a feature's AUC for telling two sites apart. The dotted line is chance.",
            _boxes(study, features),
        ),
        Exhibit(
            "The features that tell most about the site",
            "The highest of many AUCs lie above 0.5 even by chance.",
            telling.head(TELLING).drop(columns=hidden),
        ),
    ]


def _sentences(sets: pd.DataFrame) -> list[str]:
    sentences = [
        f"Within a class, all features together tell two sites apart with AUC {row.auc:.2f} "
        f"(chance 0.5), and name the right site {row.accuracy:.0%} of the time "
        f"(chance {row.accuracy_chance:.0%})."
        for row in sets[sets["kind"] == "all"].itertuples()
    ]
    for kind, subject in (("family", "single families"), ("selected", "the selected features")):
        ranked = sets[sets["kind"] == kind].sort_values("auc", kind="stable")
        if len(ranked):
            ends = (f"{row.auc:.2f} ({row.name})" for row in ranked.iloc[[0, -1]].itertuples())
            span = " to ".join(dict.fromkeys(ends))
            sentences.append(f"From {subject}, the AUC for the site is {span}.")
    return sentences


def _mix(counts: pd.DataFrame, tie: "pd.Series[float]") -> Figure:
    table = counts.pivot_table("regions", "site", "class", "sum", 0)
    figure, axes = chart("regions", "site", size=(6, 1.3 + 0.3 * len(table)))
    rows, starts, keys = np.arange(len(table)), table.cumsum(axis=1) - table, []
    for number, name in enumerate(table.columns):
        turn, colour = divmod(number, len(COLOURS))
        look: dict[str, Any] = {"color": COLOURS[colour], "hatch": HATCHES[turn % len(HATCHES)]}
        bars = axes.barh(rows, table[name], left=starts[name], **look)
        keys.append(bars[0])
    axes.set_yticks(rows, [shorten_label(site, 28) for site in table.index])
    if len(table.columns) <= MOST_COUNTED:
        sums = [" + ".join(map(str, row)) for row in table.to_numpy(int)]
        axes.bar_label(bars, sums, padding=4)
        axes.set_xlim(0, (1 + 0.04 * max(map(len, sums))) * table.sum(axis=1).max())
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.invert_yaxis()
    axes.grid(False, axis="y")
    axes.set_title(f"Cramer's V {tie['cramers_v']:.2f}, p = {tie['p']:.2g}", fontsize="medium")
    add_legend(figure, keys, list(map(str, table.columns)))
    return figure


def _boxes(study: Study, features: pd.DataFrame) -> Figure:
    parts = {str(variant): study.rows_of(variant, features) for variant in study.variants}
    series = {name: group_values(part["auc"], part["family"]) for name, part in parts.items()}
    aucs, title = features["auc"].dropna(), ""
    if len(aucs):
        title = f"AUC of all dots: median {aucs.median():.2f}, highest {aucs.max():.2f}"
    figure, axes = box_chart(series, "family", "AUC for the site", title)
    add_level(axes, 0.5)
    return figure

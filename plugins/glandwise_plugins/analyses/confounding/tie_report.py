"""What the report says about how far the class is tied to the site."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from glandwise import Exhibit, Result
from glandwise.messages import listing
from glandwise.report import COLOURS, chart
from glandwise_plugins.analyses.phrases import name_class, write_p
from glandwise_plugins.analyses.plotting import add_legend, shorten_label

ALPHA = 0.05
MOST_COUNTED = 6  # classes: more counts do not fit beside a bar
HATCHES = ["", "//", "..", "xx"]  # for when the colours start again
CRAMERS_V = (
    "Cramer's V is 0 if all sites have the same mix of classes, and 1 if the site fixes the class."
)


def describe_tie(result: Result, target: str, strong: float, case: str) -> str:
    """Adds findings, exhibits and any warning. Gives a clause for the answer, or nothing."""
    tie, counts = result.tables["tie"].iloc[0], result.tables["counts"]
    if tie["classes"] < 2:
        result.notes.append(f"'{target}' has under two classes, so it cannot be tied to the site.")
        return ""
    column = "" if target == "label" else f" ({target})"
    mix = f"the mix of classes{column}"
    if pd.isna(tie["cramers_v"]):
        result.findings.append(f"There are too few {case}s to compare {mix} between sites.")
        return ""
    if tie["p"] >= ALPHA:
        clause = f"{mix} is not shown to differ between sites"
    elif tie["cramers_v"] < strong:
        clause = f"{mix} differs somewhat between sites"
    else:
        clause = f"{mix} differs strongly between sites"
        result.warnings.append(
            f"The class{column} is strongly tied to the site, so a model can score well just by "
            "recognising the site. Trust only AUCs that are computed within a site."
        )
    measures = f"Cramer's V {tie['cramers_v']:.2f}, {write_p(tie['p'])}"
    finding = f"{clause[0].upper()}{clause[1:]} ({measures})."
    if pd.notna(tie["site_auc"]):
        finding += f" The site alone predicts the class with an AUC of {tie['site_auc']:.2f}."
    if len(pure := counts.drop_duplicates("site", keep=False)):
        finding += f" There is only one class at {listing(pure['site'])}."
    result.findings.append(finding)
    result.terms["Cramer's V"] = CRAMERS_V
    table = counts.pivot_table("regions", "site", "class", "sum", 0).rename_axis(columns=None)
    table = table.rename(columns=lambda name: name_class(name, target))
    caption = "Each site's regions by class. Where the mix differs, the site hints at the class."
    result.exhibits += [
        Exhibit("The mix of classes at each site", caption, _draw_mix(table, measures)),
        Exhibit("Regions by site and class", "", table.reset_index(allow_duplicates=True)),
    ]
    return clause


def _draw_mix(table: pd.DataFrame, title: str) -> Figure:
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
    axes.set_ylim(len(table) - 0.4, -0.6)
    axes.grid(False, axis="y")
    axes.set_title(title, fontsize="medium")
    add_legend(figure, keys, list(map(str, table.columns)))
    return figure

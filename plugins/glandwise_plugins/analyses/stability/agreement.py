"""How well features agree where the same tissue was measured at several sites."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from glandwise import Bools, Cohort, Exhibit, InputError, Instability, Result, Study
from glandwise.evaluation import icc
from glandwise_plugins.analyses.phrases import head_in_words

FEWEST_SHARED = 3

Pair = tuple[str, str]


@dataclass(frozen=True)
class Pairing:
    """Which regions show the same tissue."""

    rows: pd.DataFrame
    """`site` and `tissue`, by region."""
    shared: dict[Pair, list[str]]
    """The tissues of each pair of sites that has enough of them in common."""
    notes: list[str]


def pair_regions(cohort: Cohort, column: str, chosen: Bools) -> Pairing:
    """Raise unless two sites have enough tissues in common."""
    rows = pd.DataFrame({"site": cohort.rows["site"], "tissue": cohort.texts(column)})[chosen]
    named = rows[(rows != "").all(axis=1)]
    tissues = {str(site): set(part["tissue"]) for site, part in named.groupby("site")}
    common = {(a, b): sorted(tissues[a] & tissues[b]) for a, b in combinations(tissues, 2)}
    shared = {pair: each for pair, each in common.items() if len(each) >= FEWEST_SHARED}
    if not shared:
        raise InputError(
            f"same: no two sites have {FEWEST_SHARED} values of '{column}' in common. Give each "
            "scanner or laboratory its own site, and each piece of tissue its own value."
        )
    used = {(site, tissue) for pair, each in shared.items() for site in pair for tissue in each}
    paired = named.loc[[key in used for key in zip(named["site"], named["tissue"], strict=True)]]
    notes = []
    if unpaired := len(rows) - len(paired):
        notes.append(
            f"{unpaired} regions are left out, as '{column}' pairs them with no other site."
        )
    if repeated := paired.duplicated(keep=False).sum():
        notes.append(f"{repeated} regions share their site and '{column}', and are averaged.")
    return Pairing(paired, shared, notes)


def measure_disagreement(pairing: Pairing, features: pd.DataFrame) -> Instability:
    """1 - ICC(2,1) for each pair of sites, and its mean over the pairs."""
    rows = pairing.rows
    means = features.loc[rows.index].groupby([rows["site"], rows["tissue"]]).mean()
    pairs = {
        pair: 1 - icc(*(means.loc[site].loc[tissues].to_numpy(float) for site in pair))
        for pair, tissues in pairing.shared.items()
    }
    table = pd.DataFrame(list(pairs.values()))
    by_site = pd.concat([table.set_axis([pair[side] for pair in pairs]) for side in (0, 1)])
    by_site = by_site.groupby(level=0).mean()
    values = table.mean().to_numpy()
    # Of two sites, neither is the odd one.
    worst = np.where(np.isnan(values) | (len(by_site) < 3), "", by_site.fillna(-1).idxmax())
    return Instability(values, worst_sites=worst.tolist(), pairs=pairs)


def describe_agreement(result: Result, study: Study, below: float) -> None:
    """Add the scores again as ICCs, the form in which papers give them."""
    scores, variant = result.tables["scores"], list(study.variants[0].names)
    features = scores[[*variant, "feature", "family"]].assign(icc=1 - scores["value"])
    groups = features.assign(agree=scores["value"] < below).groupby(
        [*variant, "family"], sort=False
    )
    families = groups.agg(
        features=("icc", "size"),
        scored=("icc", "count"),
        agree=("agree", "sum"),
        median_icc=("icc", "median"),
    ).reset_index()
    result.tables |= {"agreement": features, "agreement_families": families}
    headings = {
        "family": "family",
        "features": "features",
        "scored": "with an ICC",
        "agree": f"with an ICC over {1 - below:g}",
        "median_icc": "median ICC",
    }
    caption = "An ICC of 1 means that a feature has the same value wherever a tissue is measured."
    shown = head_in_words(study, families, headings)
    result.exhibits.insert(0, Exhibit("Agreement on the same tissue", caption, shown))

"""What the report says about the quality of the tissue."""

import numpy as np
import pandas as pd

from glandwise.cohort.cohort import Cohort
from glandwise.messages import in_words, listing
from glandwise.usable.flags import flaws_of

LEAST_GROUP = 5
LEVEL = 0.01
# What each column is called, and the least difference between two groups' means that matters.
COMPARED = {
    "ink_share": ("the share under ink", 0.05),
    "fold_share": ("the share in folds", 0.02),
    "blur_share": ("the blurred share", 0.1),
    "sharpness": ("sharpness", 0.2),
    "stain_density": ("the density of the stain", 0.08),
}
FLAGGED = {
    "blurred": "are partly blurred, which hides nuclei and fine texture",
    "ink": "have ink or dark patches, which were left out",
    "folds": "have folds, which were left out",
    "pale": "are very pale",
}


def flag_warnings(cohort: Cohort) -> list[str]:
    """Blur cannot be cut out as ink is, so it stays in the numbers."""
    return _flag_sentences(cohort, ["blurred"])


def flag_notes(cohort: Cohort) -> list[str]:
    return _flag_sentences(cohort, ["ink", "folds", "pale"])


def difference_warnings(cohort: Cohort) -> list[str]:
    """Where quality goes with the site or the label, a model can learn it in their place."""
    advice = {
        "site": "Scanning or staining alike would remove that part of the site effect.",
        "label": "A model may learn this in place of the tissue. `where` can limit it.",
    }
    warnings = []
    for by in advice:
        means = _measured(cohort).groupby([cohort.rows[by], cohort.rows["patient"]]).mean()
        found = [
            text for column in COMPARED if (text := _difference(means[column].dropna(), column))
        ]
        if found:
            warnings.append(f"Quality differs by {by}: {in_words(found)}. {advice[by]}")
    return warnings


def quality_by_group(cohort: Cohort) -> pd.DataFrame:
    """Means by site and label, with the number of flagged regions."""
    quality = _measured(cohort)
    groups = [cohort.rows["site"], cohort.rows["label"]]
    flagged = (flaws_of(quality) > 1).any(axis=1).groupby(groups).sum()
    means = quality.groupby(groups).mean().rename(columns=lambda name: name.replace("_", " "))
    return means.round(2).assign(**{"flagged regions": flagged}).reset_index()


def worst_regions(cohort: Cohort, each: int) -> dict[str, str]:
    """The flagged regions of each site that are furthest past a limit, with their flags."""
    flaws = flaws_of(_measured(cohort))
    worst = flaws.max(axis=1).sort_values(ascending=False, kind="stable")
    chosen = worst[worst > 1].groupby(cohort.rows["site"]).head(each)
    return {id: f"Flagged: {listing(flaws.columns[flaws.loc[id] > 1])}" for id in chosen.index}


def _measured(cohort: Cohort) -> pd.DataFrame:
    return cohort.quality.loc[cohort.rows.index]


def _flag_sentences(cohort: Cohort, flags: list[str]) -> list[str]:
    flagged = flaws_of(_measured(cohort)) > 1
    return [
        f"{len(regions)} of {len(flagged)} regions {FLAGGED[flag]}: {listing(regions, 2)}."
        for flag in flags
        if len(regions := flagged.index[flagged[flag]])
    ]


def _difference(values: "pd.Series[float]", column: str) -> str | None:
    """By the Kruskal-Wallis test on patients' means, if the difference is a large one."""
    values = values[values.groupby(level=0).transform("size") >= LEAST_GROUP].drop(
        "", errors="ignore"
    )
    means, (title, matters) = values.groupby(level=0).mean(), COMPARED[column]
    if len(means) < 2 or np.ptp(means) < matters:
        return None
    from scipy.special import chdtrc

    ranks = values.rank()
    explained = ranks.groupby(level=0).transform("mean").var() / ranks.var()
    if chdtrc(len(means) - 1, (len(ranks) - 1) * explained) > LEVEL:
        return None
    return f"{title} ({means.min():.2f} in {means.idxmin()}, {means.max():.2f} in {means.idxmax()})"

"""Which regions the report shows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from glandwise.cohort.cohort import Cohort, Variant
from glandwise.evaluation.study import Study
from glandwise.plugin.analysis import Exhibit, Picture
from glandwise.results.quality import worst_regions

MOST_PICTURES = 24  # of the sample, and a third as many of each doubtful kind
WORST_A_SITE = 2
OUTLYING_SD = 2.5
LEAST_PEERS = 5


def sample_regions(cohort: Cohort, each: int, seed: int) -> list[str]:
    """`each` regions of every site and label, as far as there is room."""
    wanted = each * len(cohort.rows.groupby(["site", "label"]))
    return cohort.spread(min(wanted, max(MOST_PICTURES // len(cohort.variants), 1)), seed)


def show_tissue(study: Study, sample: list[str]) -> Iterator[Exhibit]:
    """The doubtful regions, which are known only after measuring, and then the sample."""
    cohort = study.cohort
    room = MOST_PICTURES // 3 // len(cohort.variants)
    doubtful = dict(list(worst_regions(cohort, WORST_A_SITE).items())[:room])
    outliers = _find_outliers(cohort, room)
    rows = cohort.rows.sort_values(["site", "label"], kind="stable")
    chosen = {
        "Doubtful regions": (
            "Each site's regions of worst quality, and the one whose density of "
            f"{cohort.counted} is furthest from the usual.",
            rows.index[rows.index.isin([*doubtful, *outliers])],
        ),
        "A random sample": (
            "Regions from each site and label.",
            rows.index[rows.index.isin(set(sample) - {*doubtful, *outliers})],
        ),
    }
    found = study.pictures(id for _, regions in chosen.values() for id in regions)

    def view(id: str, variant: Variant) -> Picture:
        picture, outlier = found[id][variant], id in outliers
        remarks = doubtful.get(id), _describe_density(cohort, variant, id, outlier)
        caption = ". ".join([picture.caption, *filter(None, remarks)])
        return replace(picture, caption=study.about(variant, caption))

    for title, (caption, regions) in chosen.items():
        pictures = [[view(id, v) for v in cohort.variants] for id in regions if id in found]
        if len(cohort.variants) == 1:
            pictures = [[picture for row in pictures for picture in row]]
        if any(pictures):
            yield Exhibit(title, caption, pictures)


def _densities(cohort: Cohort, variant: Variant) -> "pd.Series[float]":
    return 1e6 * cohort.values[variant]["glands"] / cohort.values[variant]["area_um2"]


def _describe_density(cohort: Cohort, variant: Variant, id: str, is_outlier: bool) -> str:
    density, groups = _densities(cohort, variant), cohort.rows[["site", "label"]]
    text = f"{density[id]:.0f} {cohort.outlined[variant]} per mm²"
    if is_outlier:
        text += f", where {density[(groups == groups.loc[id]).all(axis=1)].median():.0f} is usual"
    return text


def _find_outliers(cohort: Cohort, most: int) -> list[str]:
    """Each site's region whose density of glands is furthest from that of its site and label."""
    density = _densities(cohort, cohort.variants[0])
    groups = [cohort.rows["site"], cohort.rows["label"]]
    roots = pd.Series(np.sqrt(density))  # counts spread evenly on this scale
    gaps = (roots - roots.groupby(groups).transform("median")).abs()
    scores = gaps / (1.4826 * gaps.groupby(groups).transform("median"))
    scores = scores[
        (scores > OUTLYING_SD) & (gaps.groupby(groups).transform("size") >= LEAST_PEERS)
    ]
    worst = scores.sort_values(ascending=False, kind="stable").groupby(groups[0]).head(1)
    return list(worst.index[:most])

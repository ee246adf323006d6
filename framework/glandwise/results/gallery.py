"""Which regions the report shows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from glandwise.cohort.cohort import Cohort, Variant
from glandwise.extraction.extractor import Extraction
from glandwise.extraction.overlays import Overlays
from glandwise.results.quality import worst_regions
from glandwise.workers import Workers

MOST_PICTURES = 36  # of the sample, and a third as many of each doubtful kind
WORST_A_SITE = 2
OUTLYING_SD = 2.5
LEAST_PEERS = 5


@dataclass(frozen=True)
class Overlay:
    region: str
    variant: Variant
    jpeg: bytes
    remark: str
    """Why it is doubtful. Empty for the random sample."""


def sample_regions(cohort: Cohort, each: int, seed: int) -> list[str]:
    """`each` regions of every site and label, as far as there is room."""
    wanted = each * len(cohort.rows.groupby(["site", "label"]))
    return cohort.spread(min(wanted, max(MOST_PICTURES // len(cohort.variants), 1)), seed)


def gather_overlays(extraction: Extraction, sample: list[str], workers: Workers) -> list[Overlay]:
    """The doubtful regions, known only after measuring, then the sample by site and label."""
    cohort = extraction.cohort
    room = MOST_PICTURES // 3 // len(cohort.variants)
    doubtful = dict(list(worst_regions(cohort, WORST_A_SITE).items())[:room])
    for id, remark in _outliers(cohort).items():
        doubtful[id] = f"{doubtful[id]}. {remark}" if id in doubtful else remark
    others = cohort.rows[cohort.rows.index.isin(set(sample) - set(doubtful))]
    regions = [*doubtful, *others.sort_values(["site", "label"]).index]
    found = extraction.revisitor.outputs(Overlays(), regions, workers).found
    return [
        Overlay(id, variant, views[str(index)].tobytes(), doubtful.get(id, ""))
        for id, views in found.items()
        for index, variant in enumerate(cohort.variants)
    ]


def _outliers(cohort: Cohort) -> dict[str, str]:
    """Each site's region whose density of glands is furthest from that of its site and label."""
    baseline = cohort.values[cohort.variants[0]]
    density = 1e6 * baseline["glands"] / baseline["area_um2"]
    groups = [cohort.rows["site"], cohort.rows["label"]]
    roots = pd.Series(np.sqrt(density))  # counts spread evenly on this scale
    gaps = (roots - roots.groupby(groups).transform("median")).abs()
    scores = gaps / (1.4826 * gaps.groupby(groups).transform("median"))
    scores = scores[
        (scores > OUTLYING_SD) & (gaps.groupby(groups).transform("size") >= LEAST_PEERS)
    ]
    worst = scores.sort_values(ascending=False, kind="stable").groupby(groups[0]).head(1)
    usual = density.groupby(groups).transform("median")
    return {
        id: f"Outlier: {density[id]:.0f} glands per mm², where {usual[id]:.0f} is usual"
        for id in worst.index[: MOST_PICTURES // 3 // len(cohort.variants)]
    }

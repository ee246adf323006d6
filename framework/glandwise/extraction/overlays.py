"""Which regions the report shows, and their pictures."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from glandwise.cohort.cohort import Cohort, Variant
from glandwise.extraction.cache import digest
from glandwise.extraction.recipe import VariantName
from glandwise.extraction.specimen import Source, Specimen
from glandwise.tissue.drawing import overlay
from glandwise.workers import Workers

MOST_PICTURES = 36  # of the sample, and a third as many outliers: the report stays under 15 MB
OUTLYING_SD = 2.5
LEAST_PEERS = 5


@dataclass(frozen=True)
class Overlay:
    region: str
    variant: str
    jpeg: bytes
    remark: str
    """Why it is an outlier. Empty for the random sample."""


def sampled(cohort: Cohort, each: int, seed: int) -> list[str]:
    """`each` regions of every site and label, as far as there is room."""
    wanted = each * len(cohort.rows.groupby(["site", "label"]))
    return cohort.spread(min(wanted, max(MOST_PICTURES // len(cohort.variants), 1)), seed)


def outliers(cohort: Cohort, baseline: Variant) -> dict[str, str]:
    """Each site's region whose density of glands is furthest from that of its site and label."""
    density = 1e6 * baseline.values["glands"] / baseline.values["area_um2"]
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
        id: f"{density[id]:.0f} glands per mm², where {usual[id]:.0f} is usual"
        for id in worst.index[: MOST_PICTURES // 3 // len(cohort.variants)]
    }


def gathered(
    cohort: Cohort,
    baseline: Variant,
    sources: Mapping[str, Source],
    sample: Mapping[str, dict[VariantName, bytes]],
    workers: Workers,
) -> list[Overlay]:
    """The outliers, which are known only after measuring, then the sample by site and label."""
    odd, pictures = outliers(cohort, baseline), dict(sample)
    pictures |= {id: drawn(sources[id]) for id in odd.keys() - sample if is_drawn(sources[id])}
    pending = [sources[id] for id in odd if id not in pictures]
    fresh = workers.map(drawn, pending, "Drawing outliers", [s.region.memory for s in pending])
    pictures |= {source.region.id: each for source, each in zip(pending, fresh, strict=True)}
    others = cohort.rows.loc[sorted(set(pictures) - set(odd))].sort_values(["site", "label"]).index
    return [
        Overlay(id, " + ".join(variant), jpeg, odd.get(id, ""))
        for id in (*odd, *others)
        for variant, jpeg in pictures[id].items()
    ]


def is_drawn(source: Source) -> bool:
    return all(_key(source, variant) in source.cache for variant in source.recipe.variants())


def drawn(source: Source) -> dict[VariantName, bytes]:
    with source.open() as specimen:
        return {variant: picture(source, specimen, variant) for variant in specimen.variants}


def picture(source: Source, specimen: Specimen, variant: VariantName) -> bytes:
    return source.cache.fetch(_key(source, variant), partial(_jpeg, specimen, variant))


def _key(source: Source, variant: VariantName) -> str:
    return digest(source.keys[variant], "overlay")


def _jpeg(specimen: Specimen, variant: VariantName) -> bytes:
    return overlay(specimen.tissue(variant), specimen.glands(variant)).encode()

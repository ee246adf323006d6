"""The same regions as each variant outlines them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Self

import pandas as pd

from glandwise import Exhibit, Study, Variant
from glandwise.plugin import Picture
from glandwise_plugins.analyses.compare_segmenters.naming import TITLES, name_variant

GOOD_SCORE = 0.8


@dataclass(frozen=True)
class RegionScores:
    """How each ranked variant did against the truth in each region, by the ranking's score."""

    title: str
    by_variant: dict[Variant, "pd.Series[float]"]

    @classmethod
    def from_tables(cls, study: Study, tables: Mapping[str, pd.DataFrame]) -> Self:
        summary, regions = tables["summary"], tables.get("regions", pd.DataFrame())
        if (by := summary["ranked_by"].iloc[0]) not in regions:
            return cls("", {})
        scores = {
            variant: study.rows_of(variant, regions).set_index("region")[by].dropna()
            for variant in study.variants
            if not study.rows_of(variant, summary)["is_truth"].any()
        }
        return cls(TITLES[by], scores)

    def find_worst(self, variant: Variant, count: int) -> list[str]:
        """Its own lowest scores, the lowest first, but none that is good or usual for it."""
        if (scores := self.by_variant.get(variant)) is None:
            return []
        poor = scores[scores.round(2) < min(round(scores.median(), 2), GOOD_SCORE)]
        return list(poor.nsmallest(count).index)


def choose_regions(study: Study, scores: RegionScores, regions: list[str], count: int) -> list[str]:
    """Up to half are the variants' worst, taken in turn. The rest are random."""
    turns = zip_longest(*(scores.find_worst(variant, count // 2) for variant in study.variants))
    worst = list(dict.fromkeys(region for turn in turns for region in turn if region))[: count // 2]
    others = study.cohort.only(set(regions) - set(worst)).spread(count - len(worst), study.seed)
    return [*worst, *others]


def show_side_by_side(
    study: Study,
    scores: RegionScores,
    pictures: Mapping[str, Mapping[Variant | str, Picture]],
    count: int,
) -> list[Exhibit]:
    """`count` is the number of regions that was asked for."""

    def write_caption(view: Variant | str, region: str) -> str:
        if isinstance(view, str):
            return f"true outlines · {region}"
        caption = f"{name_variant(study, view)} · {region}"
        if region in (own := scores.by_variant.get(view, pd.Series())):
            caption += f" · {scores.title} {own[region]:.2f}"
        if region in scores.find_worst(view, count // 2):
            caption += ", among its worst"
        return caption

    rows = [
        [replace(picture, caption=write_caption(view, region)) for view, picture in views.items()]
        for region, views in pictures.items()
    ]
    caption = "Each row is one region, chosen at random."
    if any(scores.find_worst(variant, count // 2) for variant in study.variants):
        caption = (
            "Each row is one region: first some where a segmenter did worst, then random ones."
        )
    return [Exhibit("Side by side", caption, rows)] if rows else []

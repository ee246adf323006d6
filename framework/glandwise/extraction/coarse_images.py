"""Enlarged pixels hold no new detail, so a measure from them must not pass for one from fine."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from glandwise.cohort.cohort import Cohort
from glandwise.extraction.harvest import Harvest
from glandwise.extraction.recipe import Recipe, Step
from glandwise.messages import Problems, listing
from glandwise.plugin.base import Plugin
from glandwise.plugin.features import FeatureFamily
from glandwise.plugin.imaging import Segmenter

MOST_ENLARGED = 1.5


def missing_feature_notes(cohort: Cohort, recipe: Recipe) -> Iterator[str]:
    """Names the regions and variants for which a family cannot be measured."""
    for family in recipe.families:
        for variant in recipe.variants:
            limits = recipe.coarsest_mpp(variant, family)
            if len(limits) and not limits.any():
                yield (
                    f"The features of '{family.alias}' are missing under '{variant.segmenter}', "
                    "which does not give the layers that they need."
                )
                continue
            for limit in np.unique(limits):
                if coarse := [each.id for each in cohort.regions if not each.is_finer(limit)]:
                    yield (
                        f"{np.sum(limits == limit)} features of '{family.alias}' need pixels of "
                        f"{limit:g} um or finer, and are missing for: {listing(coarse, 3)}."
                    )


def refuse_mixed_enlarging(cohort: Cohort, recipe: Recipe, found: Mapping[str, Harvest]) -> None:
    """For plugins that state no limit: they may see enlarged pixels in all images, or in none."""
    problems = Problems()
    for step in recipe.steps:
        scales = (own.finest_mpp.get(step.fingerprint, math.inf) for own in found.values())
        finest = min(scales, default=math.inf)
        enlarged = [each.id for each in cohort.regions if not each.is_finer(MOST_ENLARGED * finest)]
        if 0 < len(enlarged) < len(cohort.regions) and not _states_a_limit(step, recipe):
            coarsest = max(max(each.mpp) for each in cohort.regions)
            problems.add(
                f"the {step.reference} reads {finest:g} um/px, so it sees enlarged pixels in "
                f"{listing(enlarged, 5)} and true detail in the other images, and its numbers "
                f"would tell the scanner. Have it read {coarsest:.3g} um/px, or give it a method "
                "`coarsest_mpp` so that those images go without, or leave them out."
            )
    problems.raise_any()


def _states_a_limit(step: Step[Plugin], recipe: Recipe) -> bool:
    if isinstance(step.plugin, FeatureFamily):
        own = (feature.coarsest_mpp for feature in recipe.columns[step.alias])
        return bool(step.plugin.coarsest_mpp() or any(own))
    return getattr(type(step.plugin), "coarsest_mpp", None) is not Segmenter.coarsest_mpp

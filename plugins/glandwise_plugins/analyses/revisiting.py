"""For analyses that go back to the images of some regions."""

from __future__ import annotations

from typing import TYPE_CHECKING

from glandwise import Analysis, InputError

if TYPE_CHECKING:
    from glandwise import Cohort, Study


def require_images(cohort: Cohort, analysis: Analysis) -> None:
    if not cohort.regions:
        raise InputError("it needs images, and a `table` of features has none. Use a `manifest`.")
    if analysis.per_patient == "mean":
        raise InputError("it works on single regions, so `per_patient` must be all or largest")


def eligible(study: Study, analysis: Analysis) -> Cohort:
    """The regions that the analysis's `where` and `per_patient` leave."""
    return study.cohort.only(study.samples(analysis, study.variants[0]).regions)

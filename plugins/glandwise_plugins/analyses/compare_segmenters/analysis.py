"""Segmenters side by side: against the truth, against each other, and by what follows from them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from glandwise import Analysis, InputError, Result
from glandwise.messages import listing
from glandwise.plugin import Namer, RegionTask
from glandwise_plugins.analyses.compare_segmenters.overlaps import Overlaps

if TYPE_CHECKING:
    from glandwise import Cohort, Study


class CompareSegmenters(Analysis):
    """Ranks the variants: by the manifest's `truth` masks if there are any, else by their use."""

    name = "compare_segmenters"
    builds_on = ("stability", "classification")
    leads = True
    truth: str = Field("truth", description="The manifest column that names the true outlines.")
    truth_outlines: Literal["glands", "lumens", "nuclei"] = Field(
        "glands",
        description="What the true outlines show. A variant that has this layer is scored by it.",
    )
    overlays: int = Field(
        6, ge=0, le=50, description="Regions shown side by side: the worst, and a random sample."
    )

    def columns(self) -> list[str]:
        return [self.truth] if "truth" in self.model_fields_set else []

    def methods(self, named: Namer) -> str:
        return (
            "Segmenters were compared by the overlap of their objects, with each other and with "
            "any reference masks, and by the intraclass correlation of their features."
        )

    def check(self, cohort: Cohort) -> None:
        if not cohort.regions:
            raise InputError("comparing segmenters needs images, but the cohort is a `table`")
        if absent := sorted(
            {file for file in cohort.paths(self.truth).values() if not file.is_file()}
        ):
            raise InputError(f"these `truth` files do not exist: {listing(absent, 5)}")

    def region_tasks(self, cohort: Cohort, seed: int) -> list[tuple[RegionTask, list[str]]]:
        return [(self._overlaps, self._regions(cohort))]

    def run(self, study: Study) -> Result:
        from glandwise.extraction import Overlays
        from glandwise_plugins.analyses.compare_segmenters.report import describe, shown_regions
        from glandwise_plugins.analyses.compare_segmenters.tables import tabulate

        visits = study.outputs(self._overlaps, self._regions(study.cohort))
        result = Result(failures=list(visits.failures.values()))
        if not visits.found:
            result.findings.append("No region could be compared.")
            return result
        result.tables = tabulate(study, visits.found, self.truth_outlines)
        shown = shown_regions(study, result.tables, list(visits.found), self.overlays)
        views = Overlays(layer=self.truth_outlines, truth=self.truth)
        describe(result, study, shown, study.pictures(shown, views))
        return result

    @property
    def _overlaps(self) -> Overlaps:
        return Overlaps(layer=self.truth_outlines, truth=self.truth)

    def _regions(self, cohort: Cohort) -> list[str]:
        from glandwise.cohort import select_rows

        return list(cohort.rows.index[select_rows(cohort, self)])

"""Segmenters side by side: against the truth, against each other, and by what follows from them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, PrivateAttr

from glandwise import InputError, Result
from glandwise.messages import listing
from glandwise.plugin import Namer, RegionTask
from glandwise_plugins.analyses.compare_segmenters.overlaps import Overlaps
from glandwise_plugins.analyses.phrases import WordedAnalysis

if TYPE_CHECKING:
    from glandwise import Cohort, Study


class CompareSegmenters(WordedAnalysis):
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

    _has_truth: bool = PrivateAttr(True)
    _has_rivals: bool = PrivateAttr(True)

    def adapted_to(self, cohort: Cohort) -> Self:
        adapted = super().adapted_to(cohort)
        adapted._has_truth = bool(cohort.paths(self.truth))
        adapted._has_rivals = len(cohort.variants) > 1
        return adapted

    def columns(self) -> list[str]:
        return [self.truth] if "truth" in self.model_fields_set else []

    def methods(self, named: Namer) -> str:
        sentences = []
        if self._has_truth:
            sentences.append(
                f"Each segmentation was compared with reference outlines of {self.truth_outlines} "
                "by precision, recall and F1 score and, where it outlined the same structures, by "
                "the object Dice and Hausdorff distance of the GlaS challenge (Sirinukunwattana et "
                "al. 2017)."
            )
        if self._has_rivals:
            sentences.append(
                "Segmentations were compared with each other by the share of objects that both "
                "found, their pixel Dice, and the intraclass correlation of their features."
            )
        if not sentences:
            return "The density of segmented glands was recorded."
        bootstrap = f"Intervals of the overlap scores came from a bootstrap over {self._case}s."
        return " ".join([*sentences, bootstrap])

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
        from glandwise_plugins.analyses.compare_segmenters.report import describe
        from glandwise_plugins.analyses.compare_segmenters.side_by_side import (
            RegionScores,
            choose_regions,
            show_side_by_side,
        )
        from glandwise_plugins.analyses.compare_segmenters.tables import tabulate

        visits = study.outputs(self._overlaps, self._regions(study.cohort))
        result = Result(failures=list(visits.failures.values()))
        if not visits.found:
            result.answer = "The segmenters could not be compared in any region."
            result.findings.append(result.answer)
            return result
        result.tables = tabulate(study, visits.found, self.truth_outlines, self.truth)
        describe(result, study, self.truth_outlines)
        scores = RegionScores.from_tables(study, result.tables)
        shown = choose_regions(study, scores, list(visits.found), self.overlays)
        pictures = study.pictures(shown, Overlays(layer=self.truth_outlines, truth=self.truth))
        result.exhibits += show_side_by_side(study, scores, pictures, self.overlays)
        return result

    @property
    def _overlaps(self) -> Overlaps:
        return Overlaps(layer=self.truth_outlines, truth=self.truth)

    def _regions(self, cohort: Cohort) -> list[str]:
        from glandwise.cohort import select_rows

        return list(cohort.rows.index[select_rows(cohort, self)])

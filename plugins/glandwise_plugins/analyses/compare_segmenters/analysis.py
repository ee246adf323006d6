"""Segmenters side by side: against the truth, against each other, and by what follows from them."""

from __future__ import annotations

from itertools import combinations
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

import glandwise
from glandwise import Analysis, InputError, Namer, Result

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from glandwise import Cohort, Specimen, Study

PICTURE_SIDE = 480


class CompareSegmenters(Analysis):
    """Ranks the variants: by the manifest's `truth` masks if there are any, else by their use."""

    name = "compare_segmenters"
    builds_on = ("stability", "classification")
    leads = True
    truth_outlines: Literal["glands", "lumens"] = Field(
        "glands", description="Whether the `truth` files outline whole glands or lumens."
    )
    overlays: int = Field(
        6, ge=0, le=50, description="Regions shown side by side: the worst, and a random sample."
    )

    def methods(self, named: Namer) -> str:
        return (
            "Segmenters were compared by the overlap of their objects, with each other and with "
            "any reference masks, and by the intraclass correlation of their features."
        )

    def check(self, cohort: Cohort) -> None:
        if not cohort.regions:
            raise InputError("comparing segmenters needs images, but the cohort is a `table`")
        if absent := sorted(
            {file for file in cohort.paths("truth").values() if not file.is_file()}
        ):
            raise InputError(f"these `truth` files do not exist: {glandwise.listing(absent, 5)}")

    def run(self, study: Study) -> Result:
        from glandwise_plugins.analyses.compare_segmenters.report import describe, shown_regions
        from glandwise_plugins.analyses.compare_segmenters.tables import tabulate

        regions = study.cohort.rows.index[glandwise.included(study.cohort, self)]
        visits = study.visit(self.measure, regions, "Comparing segmenters")
        result = Result(failures=list(visits.failures.values()))
        if not visits.found:
            result.findings.append("No region could be compared.")
            return result
        result.tables = tabulate(study, visits.found, self.truth_outlines)
        shown = shown_regions(study, result.tables, list(visits.found), self.overlays)
        describe(result, study, shown, study.visit(self.draw, shown, "Drawing").found)
        return result

    def measure(self, specimen: Specimen) -> dict[str, ArrayLike]:
        overlap, grid = glandwise.Overlap.of_labels, glandwise.Overlap.grid(specimen.field)
        found = [specimen.glands(variant).labels(grid) for variant in specimen.variants]
        measured: dict[str, ArrayLike] = {
            "seconds": [specimen.seconds(variant) for variant in specimen.variants],
            "outlines": [specimen.outlines(variant) for variant in specimen.variants],
            "pairs": [
                overlap(*pair, grid.mpp, False).as_array() for pair in combinations(found, 2)
            ],
        }
        if (truth := specimen.truth()) is not None:
            true = truth.labels(grid)
            measured["truth"] = [
                overlap(own, true, grid.mpp, specimen.outlines(v) == self.truth_outlines).as_array()
                for own, v in zip(found, specimen.variants, strict=True)
            ]
        return measured

    def draw(self, specimen: Specimen) -> dict[str, ArrayLike]:
        views = {
            str(index): glandwise.overlay(specimen.tissue(v), specimen.glands(v), PICTURE_SIDE)
            for index, v in enumerate(specimen.variants)
        }
        if (truth := specimen.truth()) is not None:
            views["truth"] = glandwise.overlay(specimen.raw, truth, PICTURE_SIDE)
        return {name: np.frombuffer(view.encode(), np.uint8) for name, view in views.items()}

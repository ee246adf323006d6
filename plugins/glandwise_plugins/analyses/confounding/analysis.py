"""Whether a classifier could pass for good by recognising the site."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from glandwise import Analysis, Result
from glandwise.plugin import Namer

if TYPE_CHECKING:
    from glandwise import Cohort, Study


class Confounding(Analysis):
    """How well the features predict the site, and how far the target is tied to the site."""

    name = "confounding"
    builds_on = ("classification", "survival_model")
    classes: list[str] = Field([], description="The values of the target to use; by default, all.")
    folds: int = Field(
        5,
        ge=2,
        le=20,
        description="Folds of the cross-validation. In each class, a site needs as many patients.",
    )
    strong: float = Field(
        0.3, gt=0, le=1, description="A significant Cramer's V from this up gives a warning."
    )

    def methods(self, named: Namer) -> str:
        return (
            "Confounding was assessed by Cramer's V between class and site, and by how well the "
            f"features predicted the site in {self.folds}-fold cross-validation by patient."
        )

    def check(self, cohort: Cohort) -> None:
        from glandwise.cohort import check_classes

        if self.classes:
            check_classes(cohort, self, self.classes)

    def run(self, study: Study) -> Result:
        from glandwise_plugins.analyses.confounding.report import describe_sites, describe_tie
        from glandwise_plugins.analyses.confounding.tables import site_tables, tie_tables

        classes = self._classes(study)
        samples = study.samples(self, study.variants[0], classes)
        result = Result(notes=study.left_out(self, classes))
        result.tables = tie_tables(samples, self.folds, study.seed)
        result.tables |= site_tables(study, self, classes, result.notes)
        if len(set(samples.sites)) < 2:
            result.findings.append("There is only one site, so confounding cannot be measured.")
        else:
            describe_tie(result, self.target_columns[0], self.strong)
            describe_sites(result, study)
        return result

    def _classes(self, study: Study) -> list[str]:
        """Rows without a class may be any mix of classes, so they count only if no row has one."""
        if self.classes or not isinstance(self.target, str):
            return self.classes or ["0", "1"]
        return sorted(set(study.samples(self, study.variants[0]).targets.tolist()) - {""}) or [""]

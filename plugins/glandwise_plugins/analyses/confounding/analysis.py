"""Whether a classifier could pass for good by recognising the site."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from glandwise import Result
from glandwise.plugin import Namer
from glandwise_plugins.analyses.phrases import WordedAnalysis

if TYPE_CHECKING:
    from glandwise import Cohort, Study


class Confounding(WordedAnalysis):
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
        if not self._has_sites:
            return "Confounding by site could not be assessed, as there was only one site."
        return (
            "The association between class and site was measured by Cramer's V, corrected for "
            f"bias, and tested by permuting {self._case}s between sites. To find whether "
            "the features revealed the site, it was predicted within each class by regularised "
            f"linear discriminant analysis in {self.folds}-fold cross-validation by {self._case}, "
            "and the AUC was averaged over pairs of sites and over classes."
        )

    def check(self, cohort: Cohort) -> None:
        from glandwise.cohort import check_classes

        if self.classes:
            check_classes(cohort, self, self.classes)

    def run(self, study: Study) -> Result:
        from glandwise_plugins.analyses.confounding.report import describe_sites
        from glandwise_plugins.analyses.confounding.tables import site_tables, tie_tables
        from glandwise_plugins.analyses.confounding.tie_report import describe_tie

        classes = self._classes(study)
        samples = study.samples(self, study.variants[0], classes)
        result = Result(notes=study.left_out(self, classes))
        result.tables = tie_tables(samples, self.folds, study.seed)
        result.tables |= site_tables(study, self, classes, self.folds, result.notes)
        if len(set(samples.sites)) < 2:
            result.answer = "There is only one site, so no effect of the site can be measured."
            result.findings.append(result.answer)
            return result
        clauses = (
            describe_sites(result, study),
            describe_tie(result, self.target_columns[0], self.strong, self._case),
        )
        result.answer = ", and ".join(filter(None, clauses)) + "."
        return result

    def _classes(self, study: Study) -> list[str]:
        """Rows without a class may be any mix of classes, so they count only if no row has one."""
        if self.classes or not isinstance(self.target, str):
            return self.classes or ["0", "1"]
        return sorted(set(study.samples(self, study.variants[0]).targets.tolist()) - {""}) or [""]

"""Leo's single-feature AUC, and his plot of it against PI."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from glandwise import Result
from glandwise.messages import listing
from glandwise.plugin import Classes, Namer
from glandwise_plugins.analyses.phrases import WordedAnalysis, name_contrast

if TYPE_CHECKING:
    from pandas import DataFrame

    from glandwise import Cohort, Study, Variant


class Discriminability(WordedAnalysis):
    """How well each feature alone tells two classes apart, by LDA within each site."""

    name = "discriminability"
    builds_on = ("stability",)
    classes: Classes
    folds: int = Field(3, ge=2, description="Folds of the stratified cross-validation.")
    repeats: int = Field(100, ge=1, le=10_000, description="How often it is repeated.")

    def methods(self, named: Namer) -> str:
        text = (
            f"The power of each feature alone to tell {name_contrast(self, self.classes)} was "
            "measured as the mean AUC of linear discriminant analysis in stratified "
            f"{self.folds}-fold cross-validation by {self._case}"
        )
        if self.repeats > 1:
            text += f", repeated {self.repeats} times"
        if self._has_sites:
            return (
                f"{text}. This was done within each site that had at least {self.folds} "
                f"{self._case}s of each class, and the AUCs were averaged over those sites."
            )
        return f"{text}."

    def check(self, cohort: Cohort) -> None:
        from glandwise.cohort import check_classes

        check_classes(cohort, self, self.classes)

    def run(self, study: Study) -> Result:
        from glandwise_plugins.analyses.discriminability.report import describe

        result = Result(notes=study.left_out(self, self.classes))
        scores = [self._scores(study, variant, result.notes) for variant in study.variants]
        result.tables["scores"] = study.tidy(scores)
        describe(result, study, name_contrast(self, self.classes))
        return result

    def _scores(self, study: Study, variant: Variant, notes: list[str]) -> DataFrame:
        import pandas as pd

        from glandwise.evaluation import stratified_folds
        from glandwise_plugins.analyses.discriminability.single_feature_auc import (
            cross_validated_auc,
        )

        samples, features = study.samples(self, variant, self.classes), study.cohort.features
        by_site = pd.DataFrame(index=features.index, dtype=float)
        small = []
        for site in sorted(set(samples.sites)):
            rows = samples.take(samples.sites == site)
            labels = rows.of_class(self.classes[1])
            if min(len(set(rows.patients[side])) for side in (labels, ~labels)) < self.folds:
                small.append(site or "(no site)")
                continue
            folds = stratified_folds(labels, rows.groups, self.folds, self.repeats, study.seed)
            by_site[site] = cross_validated_auc(rows.matrix, labels, folds)
        if small:
            notes.append(
                f"Sites with under {self.folds} {self._case}s in a class are left out: "
                f"{listing(small, 30)}."
            )
        columns = {
            "family": features["family"],
            "auc": by_site.mean(axis=1),
            "sites": by_site.count(axis=1),
        }
        return pd.DataFrame(columns).reset_index(names="feature")

"""Leo's single-feature AUC, and his plot of it against PI."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from glandwise import Analysis, Result
from glandwise.plugin import Classes, Namer

if TYPE_CHECKING:
    from pandas import DataFrame

    from glandwise import Cohort, Study, Variant


class Discriminability(Analysis):
    """How well each feature alone tells two classes apart, by LDA within each site."""

    name = "discriminability"
    builds_on = ("stability",)
    classes: Classes
    folds: int = Field(3, ge=2, description="Folds of the stratified cross-validation.")
    repeats: int = Field(100, ge=1, le=10_000, description="How often it is repeated.")

    def methods(self, named: Namer) -> str:
        return (
            f"Each feature's power to tell {self.classes[1]} from {self.classes[0]} was its mean "
            f"AUC under linear discriminant analysis in {self.repeats} x {self.folds}-fold "
            "stratified cross-validation by patient within each site, averaged over sites."
        )

    def check(self, cohort: Cohort) -> None:
        from glandwise.cohort import check_classes

        check_classes(cohort, self, self.classes)

    def run(self, study: Study) -> Result:
        from glandwise_plugins.analyses.discriminability.report import describe

        result = Result(notes=study.left_out(self, self.classes))
        scores = [self._scores(study, variant, result.notes) for variant in study.variants]
        result.tables["scores"] = study.tidy(scores)
        describe(result, study, self.classes)
        return result

    def _scores(self, study: Study, variant: Variant, notes: list[str]) -> DataFrame:
        import pandas as pd

        from glandwise.evaluation import stratified_folds
        from glandwise_plugins.analyses.discriminability.single_feature_auc import (
            cross_validated_auc,
        )

        samples, features = study.samples(self, variant, self.classes), study.cohort.features
        by_site = pd.DataFrame(index=features.index, dtype=float)
        for site in sorted(set(samples.sites)):
            rows = samples.take(samples.sites == site)
            labels = rows.of_class(self.classes[1])
            if min(len(set(rows.patients[side])) for side in (labels, ~labels)) < self.folds:
                notes.append(f"Site '{site}' is left out: a class has under {self.folds} patients.")
                continue
            folds = stratified_folds(labels, rows.groups, self.folds, self.repeats, study.seed)
            by_site[site] = cross_validated_auc(rows.matrix, labels, folds)
        columns = {
            "family": features["family"],
            "auc": by_site.mean(axis=1),
            "sites": by_site.count(axis=1),
        }
        return pd.DataFrame(columns).reset_index(names="feature")

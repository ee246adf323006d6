"""Lee's Kaplan-Meier curves, and whether an image score adds to a nomogram."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, model_validator

from glandwise import Analysis, OneOrMore, Result, RiskScore
from glandwise.messages import in_words, suggestion
from glandwise.plugin import EventColumn, Namer, References

if TYPE_CHECKING:
    from glandwise import Cohort, Study


class Survival(Analysis):
    """How well models and published risk scores order patients by their time to an event."""

    name = "survival"
    time: str = Field(
        description="The column with the time to the event or to censoring.", examples=["months"]
    )
    event: EventColumn
    models: OneOrMore[str] = Field(
        [],
        description="Analyses that fit models, by name. Each of their models is a predictor.",
    )
    risk_scores: References[RiskScore] = Field([], description="Scored as published, never fitted.")
    predictors: OneOrMore[str] = Field(
        [], alias="columns", description="Numeric columns or features. Each is a predictor."
    )
    by_site: bool = Field(True, description="Whether only patients of one site are compared.")
    groups: Literal["median", "predicted_class"] = Field(
        "median", description="How a model's patients are split for curves and the log-rank test."
    )
    thresholds: dict[str, float] = Field(
        {},
        description="By risk score or column: the value above which a patient is at high risk. "
        "Otherwise published groups are used, or else the median.",
    )

    @model_validator(mode="after")
    def _check_predictors(self) -> Self:
        scores = [*(score.alias for score in self.risk_scores), *self.predictors]
        names = [*self.models, *scores]
        if not names:
            raise ValueError("give `models`, `risk_scores` or `columns`")
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"'{twice[0]}' is listed twice among the predictors")
        if unknown := [name for name in self.thresholds if name not in scores]:
            hint = suggestion(unknown[0], scores)
            raise ValueError(f"thresholds: '{unknown[0]}' is no risk score or column. {hint}")
        return self

    def columns(self) -> list[str]:
        return [self.time, self.event if isinstance(self.event, str) else self.event.column]

    def takes_all_features(self) -> bool:
        return False

    def needs(self) -> list[str]:
        return self.models

    def methods(self, named: Namer) -> str:
        models = [f"the test scores of '{name}'" for name in self.models]
        predictors = in_words([*models, *self.predictors, *map(named, self.risk_scores)])
        text = (
            f"Time to the event ({in_words(self.columns())}) was related to {predictors} by "
            "Kaplan-Meier curves, Cox regression and Harrell's C-index, on the same cases and "
            "with cut-offs that were not derived from their outcomes. Proportional hazards were "
            "checked with Schoenfeld residuals."
        )
        if self.by_site:
            text += (
                " Where there were several sites, Cox models, tests and C-indices were stratified "
                "by site, and curves were weighted to one mix of sites."
            )
        if self.models:
            return (
                f"{text} Model scores were ranked within each test fold and entered as normal "
                "scores. Intervals, log-rank and likelihood-ratio tests were given only for "
                "predictors that were not fitted or were tested on an independent holdout."
            )
        return f"{text} Groups were compared by the log-rank test."

    def check(self, cohort: Cohort) -> None:
        from glandwise_plugins.analyses.survival.patients import follow_up_by_patient
        from glandwise_plugins.analyses.survival.sources import check_column

        follow_up_by_patient(cohort, self, self.event, self.time)
        for name in self.predictors:
            check_column(cohort, name, self.columns())

    def run(self, study: Study) -> Result:
        from glandwise_plugins.analyses.survival.patients import follow_up_by_patient, shared
        from glandwise_plugins.analyses.survival.report import describe
        from glandwise_plugins.analyses.survival.sources import Sources
        from glandwise_plugins.analyses.survival.tables import PredictorComparison

        result = Result()
        if self.target != "label" or self.per_patient != "all":
            result.notes.append("`target` and `per_patient` have no effect: set them on the model.")
        sources = Sources(study, self, self.thresholds, result)
        scores = sources.risk_scores(self.risk_scores)
        models = [
            sources.models(self.models, variant, self.event, self.groups == "predicted_class")
            + sources.columns(self.predictors, variant)
            for variant in study.variants
        ]
        everyone = [*scores, *(model for of_variant in models for model in of_variant)]
        patients = follow_up_by_patient(study.cohort, self, self.event, self.time)
        patients = shared(patients, everyone, result)
        strata = patients.groupby("site").ngroup() if self.by_site else 0
        comparisons = [
            PredictorComparison(patients.assign(stratum=strata), scores, own) for own in models
        ]
        tables = [comparison.tables() for comparison in comparisons]
        result.tables = {name: study.tidy([each[name] for each in tables]) for name in tables[0]}
        result.tables["patients"] = patients.reset_index()
        describe(result, study, comparisons, self.time, self.by_site)
        return result

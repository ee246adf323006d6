"""Lee's Kaplan-Meier curves, and whether an image score adds to a nomogram."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator

from glandwise import (
    Analysis,
    EventColumn,
    Namer,
    OneOrMore,
    References,
    Result,
    RiskScore,
    in_words,
    suggestion,
)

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
        [], description="Names of `classification` analyses. Each of their models is a predictor."
    )
    risk_scores: References[RiskScore] = Field([], description="Scored as published, never fitted.")
    thresholds: dict[str, float] = Field(
        {},
        description="By risk score: the value above which a patient is at high risk. Otherwise "
        "its published groups are used, or else the median.",
    )

    @model_validator(mode="after")
    def _check_predictors(self) -> Self:
        scores = [score.alias for score in self.risk_scores]
        names = [*self.models, *scores]
        if not names:
            raise ValueError("give `models`, `risk_scores` or both")
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"'{twice[0]}' is listed twice among `models` and `risk_scores`")
        if unknown := [name for name in self.thresholds if name not in scores]:
            hint = suggestion(unknown[0], scores)
            raise ValueError(f"thresholds: '{unknown[0]}' is not among `risk_scores`. {hint}")
        return self

    def columns(self) -> list[str]:
        return [self.time, self.event if isinstance(self.event, str) else self.event.column]

    def needs(self) -> list[str]:
        return self.models

    def methods(self, named: Namer) -> str:
        models = [f"the out-of-fold scores of '{name}'" for name in self.models]
        predictors = in_words([*models, *map(named, self.risk_scores)])
        return (
            f"Time to the event ({in_words(self.columns())}) was related to {predictors} by "
            "Kaplan-Meier curves, the log-rank test, Cox regression and Harrell's C-index, on "
            "the same patients and with cut-offs that were not derived from their outcomes."
        )

    def check(self, cohort: Cohort) -> None:
        from glandwise_plugins.analyses.survival.patients import follow_up_by_patient

        follow_up_by_patient(cohort, self)

    def run(self, study: Study) -> Result:
        from glandwise_plugins.analyses.survival.patients import follow_up_by_patient, shared
        from glandwise_plugins.analyses.survival.predictors import from_models, from_risk_scores
        from glandwise_plugins.analyses.survival.report import describe
        from glandwise_plugins.analyses.survival.tables import Comparison

        result = Result()
        if self.target != "label" or self.per_patient != "all":
            result.notes.append("`target` and `per_patient` have no effect: set them on the model.")
        scores = from_risk_scores(study, self, result.notes)
        models = [from_models(study, self, variant, result.notes) for variant in study.variants]
        everyone = [*scores, *(model for of_variant in models for model in of_variant)]
        patients = shared(follow_up_by_patient(study.cohort, self), everyone, result)
        comparisons = [Comparison(patients, scores, of_variant) for of_variant in models]
        tables = [comparison.tables() for comparison in comparisons]
        result.tables = {name: study.tidy([each[name] for each in tables]) for name in tables[0]}
        result.tables["patients"] = patients.reset_index()
        describe(result, study, comparisons, self.time)
        return result

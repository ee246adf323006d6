"""Lee's Kaplan-Meier curves, and whether an image score adds to a nomogram."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, model_validator

from glandwise import OneOrMore, Result, RiskScore
from glandwise.messages import in_words, suggestion
from glandwise.plugin import EventColumn, Namer, References
from glandwise_plugins.analyses.phrases import WordedAnalysis

if TYPE_CHECKING:
    from glandwise import Cohort, Study


class Survival(WordedAnalysis):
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
        time, event = self.columns()
        models = [f"the model '{name}' (its held-out scores)" for name in self.models]
        predictors = in_words([*models, *self.predictors, *map(named, self.risk_scores)])
        sentences = [
            f"The time ({time}) to the event ({event}) was related to {predictors} by Kaplan-Meier "
            f"curves, Cox regression and Harrell's C-index, on the same {self._case}s for all "
            "predictors.",
            f"For the curves, {self._case}s were grouped {in_words(self._groupings(), 'or')}, and "
            "groups were compared by the log-rank test.",
            "Proportional hazards were checked with Schoenfeld residuals.",
        ]
        if self.by_site and self._has_sites:
            sentences.append(
                "Cox models, tests and C-indices were stratified by site, and curves were weighted "
                "to one mix of sites."
            )
        if self.models or self.predictors:
            sentences.append(self._describe_own_predictors())
        return " ".join(sentences)

    def _groupings(self) -> list[str]:
        """Only those that some predictor can have."""
        ways = [f"at {value:g} for {name}" for name, value in self.thresholds.items()]
        by_class = self.groups == "predicted_class"
        if self.models and by_class:
            ways.append("by a model's predicted class")
        scores = {score.alias for score in self.risk_scores} - set(self.thresholds)
        if scores:
            ways.append("by a score's published risk groups where it had them")
        if scores or set(self.predictors) - set(self.thresholds) or (self.models and not by_class):
            median = "each site's median" if self.by_site and self._has_sites else "the median"
            ways.append(f"else at {median}" if ways else f"at {median}")
        return ways

    def _describe_own_predictors(self) -> str:
        sentences = []
        if self.models:
            sentences.append(
                "A model's scores were ranked within each test set and entered as normal scores; "
                "they were given intervals and tests only if they came from an independent holdout."
            )
        if self.predictors:
            sentences.append(
                f"The values of {in_words(self.predictors)} were entered as normal scores."
            )
        if self.risk_scores:
            sentences.append(
                "What a predictor added to a published score was assessed by the likelihood-ratio "
                "test, and C-indices were compared by a paired jackknife, with Holm's correction."
            )
        return " ".join(sentences)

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
        patients = shared(patients, everyone, result, self._case)
        strata = patients.groupby("site").ngroup() if self.by_site else 0
        comparisons = [
            PredictorComparison(patients.assign(stratum=strata), scores, own, self._case)
            for own in models
        ]
        tables = [comparison.tables() for comparison in comparisons]
        result.tables = {name: study.tidy([each[name] for each in tables]) for name in tables[0]}
        result.tables["patients"] = patients.reset_index()
        describe(result, study, comparisons, self.time, self.by_site)
        return result

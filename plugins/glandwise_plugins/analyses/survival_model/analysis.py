"""Models of the time to an event, which learn from censored patients too."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self, cast

from pydantic import Field, model_validator

from glandwise import Classifier, InputError, Result
from glandwise.evaluation import Modelling
from glandwise.messages import listing
from glandwise.plugin import EventColumn, Namer, References, TrainingFold

if TYPE_CHECKING:
    from glandwise import Cohort, Floats, Study
    from glandwise.evaluation import Target


class Cox(Classifier):
    """Penalised Cox regression on normal scores, stratified by site. It is for `survival_model`."""

    name = "cox"
    long_name = "a ridge-penalised Cox model on rank-normalised features, stratified by site"
    targets = ("time_to_event",)
    trusted_types = (
        "glandwise_plugins.analyses.survival_model.cox.RidgeCox",
        "glandwise_plugins.classifiers.normal_scores.NormalScores",
    )

    penalty: float | None = Field(
        None, ge=1e-4, le=1e4, description="As for `ridge`. Default: chosen by an inner validation."
    )
    adaptive: bool = Field(
        True, description="Penalise features and families less if they are tied to the outcome."
    )

    def estimator(self, seed: int) -> Any:
        from glandwise_plugins.analyses.survival_model.cox import RidgeCox

        return RidgeCox(self.penalty, self.adaptive)

    def fit(self, inputs: Floats, labels: Floats, fold: TrainingFold) -> Any:
        known = fold.patients, fold.sites, fold.families
        return self.estimator(fold.seed).fit(inputs, *labels.T, *known)


class SurvivalModel(Modelling):
    """Trains models of the time to an event on all patients, and tests them by the C-index."""

    name = "survival_model"

    time: str = Field(
        description="The column with the time to the event or to censoring.", examples=["months"]
    )
    event: EventColumn
    classifiers: References[Classifier] = Field(
        cast(Any, ["cox"]), min_length=1, description="Each model is tried with each selector."
    )

    @model_validator(mode="after")
    def _has_no_target(self) -> Self:
        if self.target != "label":
            raise ValueError("`time` and `event` are its target: leave out `target`")
        return self

    @property
    def target_columns(self) -> list[str]:
        return [self.event if isinstance(self.event, str) else self.event.column, self.time]

    def model_target(self, cohort: Cohort) -> Target:
        from glandwise.cohort import read_follow_up, select_rows
        from glandwise.evaluation import TimeToEvent

        events, times = read_follow_up(cohort, self.event, self.time)
        known = events.notna() & times.notna() & select_rows(cohort, self)
        if not events[known].any():
            raise InputError(f"no region has both an event and a value of '{self.time}'")
        pairs = events[known].astype(str) + " " + times[known].astype(str)
        counts = pairs.groupby(cohort.rows["patient"]).nunique()
        if len(torn := counts.index[counts > 1]):
            raise InputError(f"the follow-up differs between the regions of {listing(torn)}")
        return TimeToEvent(events, times)

    def methods(self, named: Namer) -> str:
        from glandwise.evaluation import describe_validation

        opening = f"To {self._task}, we"
        return " ".join(describe_validation(self, named, opening, "C-indices within site"))

    def run(self, study: Study) -> Result:
        from glandwise.cohort import read_follow_up, select_rows
        from glandwise.evaluation import validate_models
        from glandwise_plugins.analyses.survival_model.report import describe

        events, times = read_follow_up(study.cohort, self.event, self.time)
        lacking = (events + times)[select_rows(study.cohort, self)].isna().sum()
        notes = [f"Regions without a time or an event are left out: {lacking}."] if lacking else []
        result = validate_models(self, study, Result(notes=notes))
        describe(result, study, self, self._task)
        return result

    @property
    def _task(self) -> str:
        return f"predict the time to the event ({self.target_columns[0]})"

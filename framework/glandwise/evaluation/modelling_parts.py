"""The parts of a spec that say how models are chosen, validated and saved."""

from typing import Annotated, Any, Literal, Self, cast

from pydantic import BeforeValidator, Field, model_validator

from glandwise.plugin.analysis import BY_FORM, FULL, SHORT
from glandwise.plugin.base import OneOf, Settings
from glandwise.plugin.learning import StabilityMetric
from glandwise.plugin.reference import OneOrMore, Reference

LEO_THRESHOLD = 0.25


class CrossValidation(Settings):
    """Repeated and stratified, by patient."""

    folds: int = Field(3, ge=2, description="Folds of each repeat.")
    repeats: int = Field(100, ge=1, le=10_000, description="How often it is repeated.")


class Holdout(Settings):
    """One independent cohort is tested, and all other patients are trained on."""

    column: str = Field(description="The column that tells the cohorts apart.")
    test: OneOrMore[str] = Field(min_length=1, description="Its values in the test cohort.")


class Validation(OneOf):
    """One of the two."""

    cross_validation: CrossValidation | None = Field(None, description="By patient.")
    holdout: Holdout | None = Field(None, description="An independent cohort.")


AnyValidation = Annotated[
    Annotated[Literal["leave_one_site_out", "cross_validation"], SHORT]
    | Annotated[Validation, FULL],
    BY_FORM,
    BeforeValidator(Validation.in_full),
]


class ChooseFrom(Settings):
    """A feature set that each fold picks from several, by an inner validation."""

    choose_from: list[OneOrMore[str]] = Field(min_length=1, description="The patterns of each.")


FeatureSet = Annotated[Annotated[OneOrMore[str], SHORT] | Annotated[ChooseFrom, FULL], BY_FORM]


class StabilityFilter(Settings):
    """Prefers the features that are stable in the training rows.

    Of several thresholds or weights, each fold picks one by holding out its own sites.
    """

    metric: Reference[StabilityMetric] = Field(cast(Any, "pi"), description="The stability metric.")
    analysis: str | None = Field(
        None, description="An analysis, such as `robustness`, that takes the metric's place."
    )
    reference: str | None = Field(
        None, description="The label on which sites are compared; without it, each class."
    )
    below: OneOrMore[Annotated[float, Field(gt=0)]] = Field(
        [], description="Features under this are kept. Without a `weight`, the default is 0.25."
    )
    weight: OneOrMore[Annotated[float, Field(ge=0)]] = Field(
        [], description="The selector sees (1 - instability) ^ weight of a feature's signal."
    )

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.analysis and self.model_fields_set & {"metric", "reference"}:
            raise ValueError("`analysis` takes the place of `metric` and `reference`")
        return self

    @property
    def source(self) -> str:
        return self.analysis or self.metric.alias

    def options(self) -> list[tuple[float, float]]:
        """Each threshold with each weight."""
        thresholds = self.below or [float("inf") if self.weight else LEO_THRESHOLD]
        return [(below, weight) for below in thresholds for weight in self.weight or [0.0]]


class Pool(Settings):
    """Trains on tiles with their slide's label, and validates one score for each slide."""

    by: Literal["image", "patient"] = Field("image", description="What gets one score.")
    how: Literal["top", "mean"] = Field(
        "top",
        description="`top` is the mean of the highest tenth of the tiles, corrected for their "
        "number. It suits a label that only some tiles show, and `mean` one that all do.",
    )


class Final(Settings):
    """The model that is refitted on all rows and saved. A key with one choice can be left out."""

    feature_set: str | None = Field(None, description="One of `feature_sets`.")
    stable: bool | None = Field(None, description="With or without the stability filter.")
    within_site: bool | None = Field(None, description="By default as the analysis has it.")
    selector: str | None = Field(None, description="One of `selectors`.")
    classifier: str | None = Field(None, description="One of `classifiers`.")
    normalizer: str | None = Field(None, description="By default the first.")
    segmenter: str | None = Field(None, description="By default the first.")

"""The base of every analysis that fits models and validates them."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from itertools import chain
from typing import TYPE_CHECKING, Any, Self, cast

from pydantic import Field, model_validator

from glandwise.evaluation.modelling_parts import (
    AnyValidation,
    ChooseFrom,
    CrossValidation,
    FeatureSet,
    Final,
    Holdout,
    Pool,
    StabilityFilter,
    Validation,
)
from glandwise.messages import suggestion
from glandwise.plugin.analysis import Analysis, Event, Namer
from glandwise.plugin.learning import Classifier, RiskScore, Selector
from glandwise.plugin.reference import References

if TYPE_CHECKING:
    from glandwise.arrays import Floats, Texts
    from glandwise.cohort.cohort import Cohort
    from glandwise.evaluation.samples import Samples
    from glandwise.evaluation.targets import Target

    Harmonizer = Callable[[Floats, Texts], Floats]

NONE = "none"
"""In the tables: no selector, or the classifier of a published score."""
REPEATS_FOR_ONE_SITE = 10


class Modelling(Analysis):
    """Trains each feature set, selector and model, and tests them on the same folds.

    A subclass gives its `model_target`, and its `run` calls `glandwise.evaluation.validate_models`.
    """

    fits_models = True

    validation: AnyValidation = Field(
        "leave_one_site_out",
        description="`leave_one_site_out`, `{cross_validation: ...}` or `{holdout: ...}`. With one "
        "site, the default is 10 x 3-fold cross-validation.",
    )
    feature_sets: dict[str, FeatureSet] = Field(
        {},
        description="A name, then patterns of features or names of numeric columns, or "
        "`{choose_from: ...}`. By default there is one set, `all`.",
    )
    risk_scores: References[RiskScore] = Field(
        [], description="Scored as published, beside the models. Patients need all of them."
    )
    compare_to: str | None = Field(
        None,
        description="The set or risk score that others are tested against; by default the first.",
    )
    stable: StabilityFilter | None = Field(
        None, description="If given, each model runs with and without this filter."
    )
    within_site: bool = Field(
        False,
        description="Each model also runs with every training site moved to the pooled mean.",
    )
    selectors: References[Selector] = Field([], description="Without any, every feature is used.")
    top: int = Field(5, ge=1, description="How many features a selector picks.")
    classifiers: References[Classifier] = Field(
        cast(Any, ["ridge"]), min_length=1, description="Each is tried with each selector."
    )
    pool: Pool | None = Field(None, description="For labels that are known only for whole slides.")
    final: Final | None = Field(None, description="The model to save as `model.glandwise`.")

    @model_validator(mode="after")
    def _names_fit(self) -> Self:
        names = [*self.set_names, *(score.alias for score in self.risk_scores)]
        if len(set(names)) < len(names):
            raise ValueError("a feature set and a risk score have the same name")
        if self.compare_to not in (None, *names):
            hint = suggestion(str(self.compare_to), names)
            raise ValueError(f"`compare_to` is no feature set or risk score. {hint}")
        if self.stable and self.stable.weight and not self.selectors:
            raise ValueError("`stable.weight` acts on selection, so it needs `selectors`")
        if self.pool and self.per_patient != "all":
            raise ValueError("`pool` takes the place of `per_patient`")
        if NONE in (each.alias for each in (*self.selectors, *self.classifiers)):
            raise ValueError("the tables use 'none' for no selector or classifier: rename it")
        return self

    @property
    def set_names(self) -> list[str]:
        """The names of the feature sets."""
        return list(self.feature_sets) or ["all"]

    @property
    def repeated(self) -> CrossValidation | None:
        """The settings of the cross-validation, or None for another validation."""
        return self.validation.cross_validation if isinstance(self.validation, Validation) else None

    @property
    def holdout(self) -> Holdout | None:
        """The settings of the holdout, or None for another validation."""
        return self.validation.holdout if isinstance(self.validation, Validation) else None

    @abstractmethod
    def model_target(self, cohort: Cohort) -> Target:
        """What is to be predicted: `TwoClasses`, `SeveralClasses` or `TimeToEvent`."""

    def rises_with_risk(self, event: str | Event | None = None) -> bool:
        """Whether a higher score is the worse outcome. Raises `InputError` if that is unknown."""
        return True

    def check_risk(self, name: str, rows: Samples, risks: Floats) -> None:
        """Raise if a published score, turned by `rises_with_risk`, contradicts the spec."""

    def harmonizer(self, matrix: Floats, sites: Texts) -> Harmonizer | None:
        """From training rows: a function of any rows and their sites that aligns the sites."""
        return None

    def columns(self) -> list[str]:
        return [self.holdout.column] if self.holdout else []

    def takes_all_features(self) -> bool:
        choices = (
            each.choose_from if isinstance(each, ChooseFrom) else [each]
            for each in self.feature_sets.values()
        )
        return not self.feature_sets or any("*" in patterns for patterns in chain(*choices))

    def needs(self) -> list[str]:
        return [self.stable.analysis] if self.stable and self.stable.analysis else []

    def adapted_to(self, cohort: Cohort) -> Self:
        from glandwise.evaluation.validation import count_sites

        if "validation" in self.model_fields_set or count_sites(self, cohort) > 1:
            return self
        folds = CrossValidation(repeats=REPEATS_FOR_ONE_SITE)
        return self.model_copy(update={"validation": Validation(cross_validation=folds)})

    def check(self, cohort: Cohort) -> None:
        from glandwise.evaluation.validation import check_modelling

        check_modelling(self, cohort)

    def methods(self, named: Namer) -> str:
        from glandwise.evaluation.wording import describe_validation

        return " ".join(describe_validation(self, named, "We", "measures"))

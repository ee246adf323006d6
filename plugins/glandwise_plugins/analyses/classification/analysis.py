"""Leo's and Lee's classifiers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, Self, cast

from pydantic import Field, model_validator

import glandwise
from glandwise import (
    Analysis,
    Classes,
    Classifier,
    Namer,
    Problems,
    References,
    Result,
    RiskScore,
    Selector,
    suggestion,
)
from glandwise_plugins.analyses.classification.settings import (
    AnyValidation,
    CrossValidation,
    FeatureSet,
    Final,
    Holdout,
    StabilityFilter,
    Validation,
)

if TYPE_CHECKING:
    from glandwise import Cohort, Study


class Classification(Analysis):
    """Trains each feature set, selector and classifier, and tests them on the same folds."""

    name = "classification"
    fits_models = True
    classes: Classes
    validation: AnyValidation = Field(
        "leave_one_site_out",
        description="`leave_one_site_out`, `{cross_validation: ...}` or `{holdout: ...}`.",
    )
    feature_sets: dict[str, FeatureSet] = Field(
        {},
        description="A name, then patterns of features or names of numeric columns, or "
        "`{choose_from: ...}`. By default there is one set, `all`.",
    )
    risk_scores: References[RiskScore] = Field(
        [], description="Scored as published, beside the models. Patients need all of them."
    )
    worse: str | None = Field(
        None,
        description="The class that is the worse outcome, for `risk_scores` and `survival`. Of 0 "
        "and 1, no and yes, or false and true, it is taken to be the latter.",
    )
    compare_to: str | None = Field(
        None,
        description="The set or risk score that others are tested against; by default the first.",
    )
    rank_sum_test: bool = Field(
        False, description="Also give Lee's test over repeats, whose p is far too small."
    )
    stable: StabilityFilter | None = Field(
        None, description="If given, each model runs with and without this filter."
    )
    harmonize: Literal["combat"] | None = Field(
        None, description="Aligns the sites, using a held-out site's features without its labels."
    )
    selectors: References[Selector] = Field([], description="Without any, every feature is used.")
    top: int = Field(5, ge=1, description="How many features a selector picks.")
    classifiers: References[Classifier] = Field(
        cast(Any, ["lda"]), min_length=1, description="Each is tried with each selector."
    )
    final: Final | None = Field(None, description="The model to save as `model.glandwise`.")

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        names = [*self.set_names, *(score.alias for score in self.risk_scores)]
        if len(set(names)) < len(names):
            raise ValueError("a feature set and a risk score have the same name")
        if self.compare_to not in (None, *names):
            hint = suggestion(str(self.compare_to), names)
            raise ValueError(f"`compare_to` is no feature set or risk score. {hint}")
        classes = [name.strip().casefold() for name in self.classes]
        if self.worse is not None and self.worse.strip().casefold() not in classes:
            raise ValueError(
                f"`worse` is none of `classes`. {suggestion(self.worse, self.classes)}"
            )
        if self.stable and self.stable.weight and not self.selectors:
            raise ValueError("`stable.weight` acts on selection, so it needs `selectors`")
        if self.rank_sum_test and not (self.repeated and self.repeated.repeats > 1):
            raise ValueError("`rank_sum_test` needs a `cross_validation` with repeats")
        if self.final and self.harmonize:
            raise ValueError(
                "`final` cannot go with `harmonize`: a new patient's score would depend on who "
                "else is in the manifest"
            )
        if "none" in (each.alias for each in (*self.selectors, *self.classifiers)):
            raise ValueError("the tables use 'none' for no selector or classifier: rename it")
        return self

    @property
    def set_names(self) -> list[str]:
        return list(self.feature_sets) or ["all"]

    @property
    def repeated(self) -> CrossValidation | None:
        return self.validation.cross_validation if isinstance(self.validation, Validation) else None

    @property
    def holdout(self) -> Holdout | None:
        return self.validation.holdout if isinstance(self.validation, Validation) else None

    def methods(self, named: Namer) -> str:
        from glandwise_plugins.analyses.classification.methods import sentences

        return " ".join(sentences(self, named))

    def columns(self) -> list[str]:
        return [self.holdout.column] if self.holdout else []

    def takes_all_features(self) -> bool:
        return not self.feature_sets or "*" in str(self.feature_sets)

    def needs(self) -> list[str]:
        return [self.stable.analysis] if self.stable and self.stable.analysis else []

    def check(self, cohort: Cohort) -> None:
        from glandwise_plugins.analyses.classification.direction import worse_is_second
        from glandwise_plugins.analyses.classification.feature_sets import resolve_sets
        from glandwise_plugins.analyses.classification.final import final_choice

        problems = Problems()
        with problems.gather():
            glandwise.check_classes(cohort, self, self.classes)
        with problems.gather():
            glandwise.check_reference(cohort, self, self.stable.reference if self.stable else None)
        with problems.gather():
            resolve_sets(self, cohort)
        with problems.gather():
            if self.holdout:
                cohort.require(self.holdout.column, self.holdout.test)
        with problems.gather():
            if self.risk_scores:
                worse_is_second(self)
        with problems.gather():
            if self.final:
                final_choice(self, self.final, cohort)
        problems.raise_any()

    def run(self, study: Study) -> Result:
        from glandwise_plugins.analyses.classification.final import save_final
        from glandwise_plugins.analyses.classification.report import describe
        from glandwise_plugins.analyses.classification.tables import tabulate
        from glandwise_plugins.analyses.classification.trials import Trials, run_trials

        result = Result(notes=study.left_out(self, self.classes))
        doubts = (text for score in self.risk_scores for text in study.risk(score).warnings)
        result.warnings += dict.fromkeys(doubts)
        trials = [Trials.of(self, study, variant, result.notes) for variant in study.variants]
        outcomes = run_trials(trials, study, result.notes)
        tables = [tabulate(each, self, trials[0].times) for each in outcomes]
        result.tables = {name: study.tidy([each[name] for each in tables]) for name in tables[0]}
        describe(result, study, self)
        if self.final:
            save_final(result, study, trials, self.final)
        return result

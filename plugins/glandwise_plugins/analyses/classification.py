"""Leo's classifiers: each site held out, with and without the stability filter."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, cast

from pydantic import Field

import glandwise
from glandwise import (
    Analysis,
    Classes,
    Classifier,
    InputError,
    OneOrMore,
    Problems,
    Reference,
    References,
    Result,
    Selector,
    Settings,
    StabilityMetric,
    suggestion,
)

if TYPE_CHECKING:
    from glandwise import Cohort, Study, Variant
    from glandwise_plugins.analyses.classification_fold import Fold


class StabilityFilter(Settings):
    """Keeps the features that are stable across the training sites."""

    metric: Reference[StabilityMetric] = Field(cast(Any, "pi"), description="The stability metric.")
    below: float = Field(0.25, gt=0, description="Features under this are kept.")
    reference: str | None = Field(
        None, description="The label on which sites are compared; without it, each class."
    )


class Classification(Analysis):
    """Trains each selector with each classifier on all sites but one, and tests on that one."""

    name = "classification"
    classes: Classes
    validation: Literal["leave_one_site_out"] = Field(
        "leave_one_site_out", description="How rows are split into training and test."
    )
    feature_sets: dict[str, OneOrMore[str]] = Field(
        {},
        description="A name, then patterns of features or names of numeric columns. Each set is "
        "tried on its own. By default there is one, `all`.",
    )
    stable: StabilityFilter | None = Field(
        None, description="If given, each model runs with and without this filter."
    )
    selectors: References[Selector] = Field([], description="Without any, every feature is used.")
    top: int = Field(5, ge=1, description="How many features a selector picks.")
    classifiers: References[Classifier] = Field(
        cast(Any, ["lda"]), min_length=1, description="Each is tried with each selector."
    )

    def check(self, cohort: Cohort) -> None:
        problems = Problems()
        with problems.gather():
            glandwise.check_classes(cohort, self, self.classes)
        with problems.gather():
            glandwise.check_reference(cohort, self, self.stable.reference if self.stable else None)
        with problems.gather():
            self._feature_sets(cohort)
        problems.raise_any()

    def run(self, study: Study) -> Result:
        from glandwise_plugins.analyses.classification_fold import Fold, gathered_notes
        from glandwise_plugins.analyses.classification_report import describe
        from glandwise_plugins.analyses.classification_tables import tabulate

        folds = [self._folds(study, variant) for variant in study.variants]
        tasks = [fold for of_variant in folds for fold in of_variant]
        done = iter(study.workers.map(Fold.run, tasks, "Fitting classifiers"))
        result, tables = Result(notes=study.left_out(self, self.classes)), []
        if len(folds[0]) < 2:
            result.notes.append("Holding out a site needs two or more sites with these classes.")
        for variant, of_variant in zip(study.variants, folds, strict=True):
            outcomes = [next(done) for _ in of_variant]
            result.notes += [study.about(variant, note) for note in gathered_notes(outcomes)]
            tables.append(tabulate(outcomes, self.classes, study.seed))
        result.tables = {name: study.tidy([each[name] for each in tables]) for name in tables[0]}
        describe(result, study, self.classes)
        return result

    def _folds(self, study: Study, variant: Variant) -> list[Fold]:
        from glandwise_plugins.analyses.classification_fold import Fold, Plan

        sets = self._feature_sets(study.cohort)
        features = list(study.cohort.features.index)
        names = list(dict.fromkeys([*features, *(name for each in sets.values() for name in each)]))
        extra = names[len(features) :]
        samples = study.samples(self, variant, self.classes, extra)
        stable = self.stable
        reference = study.reference(self, variant, stable.reference, extra) if stable else None
        columns = {title: [names.index(name) for name in each] for title, each in sets.items()}
        plan = Plan(self, study.registry, study.seed, names, columns)
        return [
            Fold.of(plan, split, samples, reference)
            for split in glandwise.hold_out_sites(samples.sites, samples.patients)
        ]

    def _feature_sets(self, cohort: Cohort) -> dict[str, list[str]]:
        sets = {
            title: list(dict.fromkeys(name for p in patterns for name in self._named(p, cohort)))
            for title, patterns in (self.feature_sets or {"all": ["*"]}).items()
        }
        if empty := [title for title, names in sets.items() if not names]:
            raise InputError(f"the feature set '{empty[0]}' is empty")
        return sets

    def _named(self, pattern: str, cohort: Cohort) -> list[str]:
        """The features that match; or else the one column of exactly this name."""
        if features := [name for name in cohort.features.index if glandwise.matches(name, pattern)]:
            return features
        try:
            column = cohort.column(pattern)
        except InputError:
            hint = suggestion(pattern, [*cohort.features.index, *cohort.rows.columns])
            raise InputError(
                f"feature_sets: '{pattern}' matches no feature or column. {hint}"
            ) from None
        if column in map(cohort.column, self.target_columns):
            raise InputError(f"feature_sets: '{pattern}' is the target, and cannot be a feature")
        cohort.numbers(column)
        return [column]

"""Models that tell classes apart, Leo's and Lee's among them."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, model_validator

from glandwise import OneOrMore, Result
from glandwise.evaluation import Modelling
from glandwise.messages import Problems, in_words, suggestion
from glandwise.plugin import Event, Namer, Outcome
from glandwise_plugins.analyses.phrases import name_class

if TYPE_CHECKING:
    from glandwise import Cohort, Floats, Study, Texts
    from glandwise.evaluation import Samples, Target
    from glandwise_plugins.analyses.classification.direction import Direction


class Classification(Modelling):
    """Trains each feature set, selector and classifier, and tests them on the same folds."""

    name = "classification"

    classes: list[OneOrMore[str]] = Field(
        description="The values of the target: the negative then the positive, or three or more. "
        "An inner list counts as one class.",
        examples=[["benign", "cancer"]],
    )
    ordered: bool = Field(False, description="Whether several classes are in order, as grades are.")
    worse: str | None = Field(
        None,
        description="The class that is the worse outcome, for `risk_scores` and `survival`. Of 0 "
        "and 1, no and yes, or false and true, it is taken to be the latter.",
    )
    rank_sum_test: bool = Field(
        False, description="Also give Lee's test over repeats, whose p is far too small."
    )
    harmonize: Literal["combat"] | None = Field(
        None, description="Aligns the sites, using a held-out site's features without its labels."
    )

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        labels = [label.strip().casefold() for group in self.classes for label in group]
        if len(self.classes) < 2 or not all(self.classes) or len(set(labels)) < len(labels):
            raise ValueError("`classes`: give two or more different ones, as [negative, positive]")
        if self.worse is not None and self.worse.strip().casefold() not in labels:
            raise ValueError(f"`worse` is none of `classes`. {suggestion(self.worse, labels)}")
        if self.risk_scores and len(self.classes) > 2:
            raise ValueError("`risk_scores` can be compared with models of two classes only")
        if self.rank_sum_test and not (self.repeated and self.repeated.repeats > 1):
            raise ValueError("`rank_sum_test` needs a `cross_validation` with repeats")
        if self.final and self.harmonize:
            raise ValueError(
                "`final` cannot go with `harmonize`: a new patient's score would depend on who "
                "else is in the manifest"
            )
        return self

    def model_target(self, cohort: Cohort) -> Target:
        from glandwise.evaluation import SeveralClasses, TwoClasses

        if len(self.classes) > 2:
            return SeveralClasses(self.classes, self.ordered)
        at_horizon = isinstance(self.target, Outcome)
        return TwoClasses(
            self.classes, cohort.numbers(self.target_columns[1]) if at_horizon else None
        )

    def rises_with_risk(self, event: str | Event | None = None) -> bool:
        return self._direction.worse_is_last(event)

    def check_risk(self, name: str, rows: Samples, risks: Floats) -> None:
        from glandwise.evaluation import TwoClasses

        self._direction.check(name, TwoClasses(self.classes).labels(rows), risks)

    def harmonizer(self, matrix: Floats, sites: Texts) -> Callable[[Floats, Texts], Floats] | None:
        from glandwise_plugins.analyses.classification.combat import ComBat

        return ComBat.fit(matrix, sites).transform if self.harmonize else None

    def methods(self, named: Namer) -> str:
        from glandwise.evaluation import describe_validation

        measures = "AUCs"
        if len(self.classes) > 2:
            kappa = "quadratically weighted kappas" if self.ordered else "Cohen's kappas"
            measures = f"{kappa} and mean one-against-rest AUCs"
        said = list(describe_validation(self, named, f"To {self._task}, we", measures))
        if self.harmonize:
            said.append(
                "Sites were aligned by ComBat, on a held-out site's features without labels."
            )
        return " ".join(said)

    def check(self, cohort: Cohort) -> None:
        from glandwise.cohort import check_classes

        problems = Problems()
        with problems.gather():
            check_classes(cohort, self, self._labels)
        with problems.gather():
            super().check(cohort)
        problems.raise_any()

    def run(self, study: Study) -> Result:
        from glandwise.evaluation import add_tables, validate_models
        from glandwise_plugins.analyses.classification.class_tables import add_rank_sums, tabulate
        from glandwise_plugins.analyses.classification.report import declare_combat, describe

        result = validate_models(self, study, Result(notes=study.left_out(self, self._labels)))
        for validated in result.validated.values():
            validated.tables.update(tabulate(validated))
            if self.rank_sum_test:
                add_rank_sums(validated)
        add_tables(result, study, self, [each.tables for each in result.validated.values()])
        if self.harmonize:
            declare_combat(result, self)
        if self.rank_sum_test:
            result.warnings.append(
                "`p_rank_sum` treats repeats as independent, and they are not: it is far too small."
            )
        describe(result, study, self, self._task)
        return result

    @property
    def _task(self) -> str:
        """Such as "tell cancer from benign"."""
        from glandwise.evaluation import word_horizon

        if isinstance(target := self.target, Outcome):
            return f"predict the event ({target.event_column}) by {word_horizon(target)}"
        labels = [label.casefold() for label in self._labels]
        if labels in (["0", "1"], ["no", "yes"], ["false", "true"]) and target != "label":
            return f"predict {target}"
        first, *_, last = names = [name_class(" or ".join(each), target) for each in self.classes]
        return f"tell {in_words(names)} apart" if len(names) > 2 else f"tell {last} from {first}"

    @property
    def _labels(self) -> list[str]:
        return [label for group in self.classes for label in group]

    @property
    def _direction(self) -> Direction:
        from glandwise_plugins.analyses.classification.direction import Direction

        return Direction(self.target, self.classes, self.worse, self.ordered)

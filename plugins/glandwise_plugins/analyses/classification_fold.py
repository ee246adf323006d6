"""All models of one fold. Only `_test` touches the held-out rows."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from glandwise import (
    Bools,
    Classifier,
    Floats,
    InputError,
    Ints,
    Reference,
    Registry,
    Samples,
    Selector,
    SelectTop,
    Split,
    fit_model,
    informative,
    instability,
    listing,
)
from glandwise_plugins.analyses.classification import Classification, StabilityFilter

NO_SELECTOR = "none"


class Choice(NamedTuple):
    """One way to choose features."""

    feature_set: str
    stable: bool
    selector: str


class ModelName(NamedTuple):
    feature_set: str
    stable: bool
    selector: str
    classifier: str


@dataclass(frozen=True)
class Plan:
    """What is the same in each fold."""

    settings: Classification
    registry: Registry
    seed: int
    names: list[str]
    feature_sets: dict[str, list[int]]


@dataclass
class Outcome:
    split: Split
    test: Samples
    selected: dict[Choice, list[str]] = field(default_factory=dict)
    predictions: dict[ModelName, tuple[Floats, Bools] | None] = field(default_factory=dict)
    """Scores and predicted classes; None for a model that could not be fitted."""
    notes: list[str] = field(default_factory=list)


def gathered_notes(outcomes: list[Outcome]) -> list[str]:
    """Each note once, with the folds that it is about."""
    folds: dict[str, dict[str, None]] = defaultdict(dict)
    for outcome in outcomes:
        for note in outcome.notes:
            folds[note][outcome.split.fold] = None
    return [
        f"With {'any site' if len(names) == len(outcomes) else listing(names)} held out: {note}"
        for note, names in folds.items()
    ]


@dataclass(frozen=True)
class Fold:
    plan: Plan
    split: Split
    train: Samples
    reference: Samples | None
    test: Samples

    @classmethod
    def of(cls, plan: Plan, split: Split, samples: Samples, reference: Samples | None) -> Fold:
        def training(rows: Samples) -> Samples:
            return rows.take(split.training(rows.sites, rows.patients))

        reference = None if reference is None else training(reference)
        return cls(plan, split, training(samples), reference, samples.take(split.test))

    @property
    def labels(self) -> Bools:
        return self.train.of_class(self.plan.settings.classes[1])

    def run(self) -> Outcome:
        outcome, settings = Outcome(self.split, self.test), self.plan.settings
        if len(set(self.test.targets)) < 2:
            outcome.notes.append("it has only one class, so it gives no AUC.")
        pools = self._pools(outcome)
        selectors: list[Reference[Selector] | None] = [*settings.selectors] or [None]
        for title, members in self.plan.feature_sets.items():
            for stable, pool in pools.items():
                candidates = np.array(members)[pool[members]]
                if pool.any() and len(candidates) < (settings.top if settings.selectors else 1):
                    kind = "stable" if stable else "usable"
                    outcome.notes.append(
                        f"the set '{title}' has only {len(candidates)} {kind} features."
                    )
                for selector in selectors:
                    choice = Choice(title, stable, selector.alias if selector else NO_SELECTOR)
                    columns = self._select(selector, candidates, outcome)
                    outcome.selected[choice] = [self.plan.names[column] for column in columns]
                    for classifier in settings.classifiers:
                        name = ModelName(*choice, classifier.alias)
                        outcome.predictions[name] = self._test(classifier, columns, outcome)
        return outcome

    def _pools(self, outcome: Outcome) -> dict[bool, Bools]:
        """The features that may be chosen, without and with the filter."""
        usable, stable = informative(self.train.matrix), self.plan.settings.stable
        if min(self.labels.sum(), (~self.labels).sum()) < 2:
            outcome.notes.append("a class has fewer than two training rows, so nothing is fitted.")
            usable[:] = False
        elif not usable.any():
            outcome.notes.append(
                "every feature is constant or mostly missing, so nothing is fitted."
            )
        if stable is None or self.reference is None:
            return {False: usable}
        kept = self._stable(stable, self.reference, usable, outcome) if usable.any() else usable
        return {False: usable, True: kept}

    def _stable(
        self, stable: StabilityFilter, reference: Samples, usable: Bools, outcome: Outcome
    ) -> Bools:
        if len(set(reference.sites)) < 2:
            outcome.notes.append(
                "the stability filter needs reference rows from two training sites."
            )
            return np.zeros_like(usable)
        found = instability(self.plan.registry.build(stable.metric), reference, self.plan.seed)
        if found.notes:
            outcome.notes.append(f"{stable.metric.alias}: {' '.join(found.notes)}")
        kept: Bools = usable & (found.values < stable.below)
        if not kept.any():
            outcome.notes.append(
                f"no feature is stable ({stable.metric.alias} < {stable.below:g})."
            )
        return kept

    def _select(
        self, selector: Reference[Selector] | None, candidates: Ints, outcome: Outcome
    ) -> Ints:
        if selector is None or not len(candidates):
            return candidates
        step = SelectTop(self.plan.registry.build(selector), self.plan.settings.top, self.plan.seed)
        try:
            step.fit(self.train.matrix[:, candidates], self.labels, self.train.groups)
        except InputError as error:
            outcome.notes.append(f"{selector} picks nothing: {error}")
            return candidates[:0]
        chosen: Ints = candidates[step.ranked_]
        if len(chosen) < min(step.top, len(candidates)):
            outcome.notes.append(f"{selector} could rank only {len(chosen)} features.")
        return chosen

    def _test(
        self, classifier: Reference[Classifier], columns: Ints, outcome: Outcome
    ) -> tuple[Floats, Bools] | None:
        if not len(columns):
            return None
        plugin = self.plan.registry.build(classifier)
        model = fit_model(plugin, self.train.matrix, self.labels, columns, self.plan.seed)
        prediction = model.predict(self.test.matrix) if model else None
        if prediction is None or not np.isfinite(prediction[0]).all():
            outcome.notes.append(f"{classifier} cannot be fitted to some of the chosen features.")
            return None
        return prediction

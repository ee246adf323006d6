"""All that is learnt from one set of training rows. It is never given the test rows' labels."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from glandwise import (
    Bools,
    Classifier,
    Floats,
    InputError,
    Ints,
    Model,
    Prediction,
    Reference,
    Registry,
    Samples,
    Split,
    Texts,
    auc,
    cross_validation,
    fit_model,
    hold_out_sites,
    informative,
    instability,
    top_features,
)
from glandwise_plugins.analyses.classification.analysis import Classification

NONE = "none"
INNER_SITE_FOLDS, INNER_PATIENT_FOLDS = 5, 3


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

    @property
    def choice(self) -> Choice:
        return Choice(self.feature_set, self.stable, self.selector)


class Option(NamedTuple):
    """What an inner validation may choose between."""

    patterns: str
    below: float
    weight: float


class InnerFold(NamedTuple):
    learner: Learner
    matrix: Floats
    labels: Bools
    parts: list[Bools]
    """The test rows of each AUC: held-out sites are never pooled."""


@dataclass(frozen=True)
class Plan:
    """What is the same in each fold."""

    registry: Registry  # first: it loads the plugin files that the rest may come from
    settings: Classification
    seed: int
    names: list[str]
    """The matrix's columns: the features, then the clinical columns."""
    features: int
    feature_sets: dict[str, dict[str, list[int]]]
    instability: Callable[[Texts], Floats] | None
    """Another analysis's, from the given regions."""

    def choices(self) -> Iterator[Choice]:
        filters = [False, True] if self.settings.stable else [False]
        selectors = [selector.alias for selector in self.settings.selectors] or [NONE]
        return map(Choice._make, product(self.feature_sets, filters, selectors))

    def options(self, choice: Choice) -> list[Option]:
        stable = self.settings.stable
        filters = stable.options() if stable and choice.stable else [(np.nan, np.nan)]
        return [Option(p, *each) for p in self.feature_sets[choice.feature_set] for each in filters]


@dataclass
class Learner:
    plan: Plan
    train: Samples
    reference: Samples | None
    """The rows from which stability may be learnt."""
    outer: Learner | None = None
    notes: list[str] = field(default_factory=list)
    odds_factor: float = 1
    """For the training rows that were censored before a horizon."""

    def without(self, split: Split, inner: bool = False) -> Learner:
        def training(rows: Samples) -> Samples:
            return rows.take(split.training(rows.sites, rows.patients))

        reference = None if self.reference is None else training(self.reference)
        return Learner(self.plan, training(self.train), reference, self if inner else None)

    def choose(self, choice: Choice) -> tuple[Option, Ints]:
        """The best option by an inner validation, and the columns that it gives."""
        options = self.plan.options(choice)
        best = options[0]
        if len(options) > 1 and self.usable.any():
            areas = np.array([self._inner_aucs(choice, option) for option in options])
            # An option that fails in an inner fold, as with no stable feature, scores by chance.
            best = options[int(np.argmax(np.nan_to_num(areas, nan=0.5).sum(axis=1).round(12)))]
        return best, self._select(choice, best)

    def fit(self, classifier: Reference[Classifier], columns: Ints) -> Model | None:
        if not len(columns):
            return None
        plugin = self.plan.registry.build(classifier)
        model = fit_model(plugin, self.matrix, self.labels, columns, self.plan.seed)
        return model and replace(model, odds_factor=self.odds_factor)

    def predict(
        self, classifier: Reference[Classifier], columns: Ints, matrix: Floats
    ) -> Prediction | None:
        """`matrix` comes from `prepared`."""
        model = self.fit(classifier, columns)
        found = model.predict(matrix) if model else None
        if found and np.isfinite(found.scores).all():
            return found
        if len(columns):
            self.notes.append(f"{classifier} cannot be fitted to some of the chosen features.")
        return None

    def prepared(self, matrix: Floats, sites: Texts) -> Floats:
        """Rows as the models take them. Clinical columns are never harmonised."""
        if not self.plan.settings.harmonize or not len(self.train):
            return matrix
        features = self._combat.transform(matrix[:, : self.plan.features], sites)
        return np.hstack([features, matrix[:, self.plan.features :]])

    @cached_property
    def matrix(self) -> Floats:
        return self.prepared(self.train.matrix, self.train.sites)

    @cached_property
    def labels(self) -> Bools:
        return self.train.of_class(self.plan.settings.classes[1])

    @cached_property
    def usable(self) -> Bools:
        usable = informative(self.train.matrix)
        if min(self.labels.sum(), (~self.labels).sum()) < 2:
            self.notes.append("a class has fewer than two training rows, so nothing is fitted.")
            usable[:] = False
        elif not usable.any():
            self.notes.append("every feature is constant or mostly missing, so nothing is fitted.")
        return usable

    @cached_property
    def instability(self) -> Floats:
        plan, reference, stable = self.plan, self.reference, self.plan.settings.stable
        assert stable is not None and reference is not None
        if plan.instability:
            return np.pad(plan.instability(reference.regions), (0, len(plan.names) - plan.features))
        if len(set(reference.sites)) < 2:
            if self.outer:  # of two training sites, one is held out here
                return self.outer.instability
            self.notes.append("the stability filter needs reference rows from two training sites.")
            return np.full(len(plan.names), np.nan)
        found = instability(plan.registry.build(stable.metric), reference, plan.seed)
        if found.notes:
            self.notes.append(f"{stable.source}: {' '.join(found.notes)}")
        return found.values

    @cached_property
    def _combat(self) -> Any:
        from glandwise_plugins.analyses.classification.combat import ComBat

        return ComBat.fit(self.train.matrix[:, : self.plan.features], self.train.sites)

    def _candidates(self, choice: Choice, option: Option) -> Ints:
        settings, pool = self.plan.settings, self.usable
        if choice.stable and settings.stable and pool.any():
            pool = pool & (self.instability < option.below)
            if not pool.any() and not np.isnan(self.instability).all():
                limit = f"{settings.stable.source} < {option.below:g}"
                self.notes.append(f"no feature is stable ({limit}).")
        members = np.array(self.plan.feature_sets[choice.feature_set][option.patterns])
        candidates: Ints = members[pool[members]]
        if pool.any() and len(candidates) < (settings.top if settings.selectors else 1):
            kind = "stable" if choice.stable else "usable"
            count = f"only {len(candidates)}" if len(candidates) else "no"
            why = "" if choice.stable else " A constant or mostly missing feature is not usable."
            self.notes.append(f"the set '{choice.feature_set}' has {count} {kind} features.{why}")
        return candidates

    def _select(self, choice: Choice, option: Option) -> Ints:
        plan, candidates = self.plan, self._candidates(choice, option)
        if choice.selector == NONE or not len(candidates):
            return candidates
        selector = next(each for each in plan.settings.selectors if each.alias == choice.selector)
        weights = None
        if option.weight > 0:
            weights = (1 - np.clip(self.instability[candidates], 0, 1)) ** option.weight
        rows = self.matrix[:, candidates], self.labels, self.train.groups
        try:
            ranked = top_features(
                plan.registry.build(selector), *rows, plan.settings.top, plan.seed, weights
            )
        except InputError as error:
            self.notes.append(f"{selector} picks nothing: {error}")
            return candidates[:0]
        if len(ranked) < min(plan.settings.top, len(candidates)):
            self.notes.append(f"{selector} could rank only {len(ranked)} features.")
        return candidates[ranked]

    def _inner_aucs(self, choice: Choice, option: Option) -> list[float]:
        """For each inner fold and classifier: the features are chosen once for all classifiers."""
        settings = self.plan.settings
        tunes_filter = choice.stable and settings.stable and len(settings.stable.options()) > 1
        by_site = tunes_filter or not (settings.repeated or settings.holdout)
        areas = []
        for learner, matrix, labels, parts in (by_site and self._site_folds) or self._patient_folds:
            columns = learner._select(choice, option)
            for classifier in settings.classifiers:
                found = learner.predict(classifier, columns, matrix)
                areas += [auc(labels[own], found.scores[own]) if found else np.nan for own in parts]
        return areas

    @cached_property
    def _site_folds(self) -> list[InnerFold]:
        """Empty if they could give no AUC."""
        sites = self.train.sites
        splits = hold_out_sites(sites, self.train.patients, INNER_SITE_FOLDS)
        has_both = set(sites[self.labels]) & set(sites[~self.labels])
        return self._folds(splits) if len(splits) > 1 and has_both else []

    @cached_property
    def _patient_folds(self) -> list[InnerFold]:
        patients, seed = self.train.patients, self.plan.seed
        return self._folds(cross_validation(self.labels, patients, INNER_PATIENT_FOLDS, 1, seed))

    def _folds(self, splits: list[Split]) -> list[InnerFold]:
        folds = []
        for split in splits:
            learner, test = self.without(split, inner=True), self.train.take(split.test)
            parts = [test.sites == site for site in sorted(split.sites)] or [
                np.ones(len(test), bool)
            ]
            matrix = learner.prepared(test.matrix, test.sites)
            folds.append(InnerFold(learner, matrix, self.labels[split.test], parts))
        return folds

"""All that is learnt from one set of training rows. It is never given the test rows' labels."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product, zip_longest
from typing import NamedTuple

import numpy as np
import pandas as pd

from glandwise.arrays import Bools, Floats, Ints, Texts
from glandwise.errors import InputError
from glandwise.evaluation.centring import centre_sites, varies_within_sites
from glandwise.evaluation.fitting import Model, Prediction, fit_model
from glandwise.evaluation.folds import Fold, cross_validation, hold_out_sites
from glandwise.evaluation.instability import score_instability
from glandwise.evaluation.missing import find_informative_columns
from glandwise.evaluation.modelling import NONE as NONE
from glandwise.evaluation.modelling import Modelling
from glandwise.evaluation.ranking import top_features
from glandwise.evaluation.samples import Samples
from glandwise.evaluation.targets import Target
from glandwise.plugin.learning import Classifier, Selector, TrainingFold
from glandwise.plugin.reference import Reference
from glandwise.plugin.registry import Registry

INNER_SITE_FOLDS, INNER_PATIENT_FOLDS = 5, 3


class Choice(NamedTuple):
    """One way to choose features."""

    feature_set: str
    stable: bool
    within_site: bool
    selector: str


class ModelName(NamedTuple):
    """What tells the models of one analysis apart. The fields are columns of its tables."""

    feature_set: str
    stable: bool
    within_site: bool
    selector: str
    classifier: str

    @property
    def choice(self) -> Choice:
        """The fields that decide its features: all but the classifier."""
        return Choice(*self[:-1])


class Option(NamedTuple):
    """What an inner validation may choose between."""

    patterns: str
    below: float
    weight: float


class InnerFold(NamedTuple):
    learner: Learner
    test: Samples
    """With its matrix `prepared`."""
    parts: list[Bools]
    """The test rows of each measure: held-out sites are never pooled."""


@dataclass(frozen=True)
class Design:
    """What is the same in each fold."""

    registry: Registry  # first: it loads the plugin files that the rest may come from
    settings: Modelling
    target: Target
    seed: int
    names: list[str]
    """The matrix's columns: the features, then the clinical columns."""
    families: Texts
    features: int
    feature_sets: dict[str, dict[str, list[int]]]
    instability: Callable[[Texts], Floats] | None
    """Another analysis's, from the given regions."""
    bags: pd.Series[str] | None = None
    """With a `pool`: each region's image or patient."""

    def choices(self) -> Iterator[Choice]:
        filters = [False, True] if self.settings.stable else [False]
        selectors = [selector.alias for selector in self.settings.selectors] or [NONE]
        centrings = [False, True] if self.settings.within_site else [False]
        return map(Choice._make, product(self.feature_sets, filters, centrings, selectors))

    def options(self, choice: Choice) -> list[Option]:
        stable = self.settings.stable
        filters = stable.options() if stable and choice.stable else [(np.nan, np.nan)]
        return [Option(p, *each) for p in self.feature_sets[choice.feature_set] for each in filters]


@dataclass
class Learner:
    design: Design
    train: Samples
    reference: Samples | None
    """The rows from which stability may be learnt."""
    outer: Learner | None = None
    notes: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    """Why a model would not be fitted to these rows."""
    odds_factor: float = 1
    """For the training rows that were censored before a horizon."""

    def without(self, split: Fold, inner: bool = False) -> Learner:
        def training(rows: Samples) -> Samples:
            return rows.take(split.training(rows.sites, rows.patients))

        reference = None if self.reference is None else training(self.reference)
        return Learner(self.design, training(self.train), reference, self if inner else None)

    def choose(self, choice: Choice) -> tuple[Option, Ints]:
        """The best option by an inner validation, and the columns that it gives."""
        options = self.design.options(choice)
        best = options[0]
        if len(options) > 1 and self.usable.any():
            areas = np.array([self._inner_measures(choice, option) for option in options])
            # An option that fails in an inner fold, as with no stable feature, scores by chance.
            best = options[int(np.argmax(np.nan_to_num(areas, nan=0.5).sum(axis=1).round(12)))]
        return best, self._select(choice, best)

    def fit(
        self,
        classifier: Reference[Classifier],
        choice: Choice,
        columns: Ints,
        only: Bools | None = None,
    ) -> Model | None:
        """On all training rows, or `only` on some."""
        if not len(columns):
            return None
        design, train, matrix = self.design, self.train, self._matrix_for(choice)
        if only is not None:
            train, matrix = train.take(only), matrix[only]
        known = train.groups, train.sites, design.families[columns], design.seed
        fold, classes = TrainingFold(*known, design.target.ordered), len(design.target.names)
        rows = matrix, design.target.labels(train)
        try:
            model = fit_model(design.registry.build(classifier), *rows, columns, fold, classes)
        except InputError as error:
            self.refusals.append(f"The {classifier} was not fitted: {error}")
            return None
        if model is None:
            self.notes.append(f"{classifier} cannot be fitted to some of the chosen features.")
        return model and replace(model, odds_factor=self.odds_factor)

    def predict(self, model: Model | None, matrix: Floats) -> Prediction | None:
        """`matrix` comes from `prepared`."""
        found = model.predict(matrix) if model else None
        if model and found and not np.isfinite(found.scores).all():
            self.notes.append(f"classifier '{model.classifier}' gives scores that are no numbers.")
            return None
        return found

    def prepared(self, matrix: Floats, sites: Texts) -> Floats:
        """Rows as the models take them. Clinical columns are never harmonised."""
        if not len(self.train) or self._harmonizer is None:
            return matrix
        features = self._harmonizer(matrix[:, : self.design.features], sites)
        return np.hstack([features, matrix[:, self.design.features :]])

    @cached_property
    def matrix(self) -> Floats:
        return self.prepared(self.train.matrix, self.train.sites)

    @cached_property
    def _centred(self) -> Floats:
        return centre_sites(self.matrix, self.train.sites)

    def _matrix_for(self, choice: Choice) -> Floats:
        return self._centred if choice.within_site else self.matrix

    @cached_property
    def _varies_within_sites(self) -> Bools:
        return varies_within_sites(self.matrix, self.train.sites)

    @cached_property
    def usable(self) -> Bools:
        usable = find_informative_columns(self.train.matrix)
        if reason := self.design.target.why_unfit(self.train):
            self.notes.append(f"{reason}, so nothing is fitted.")
            usable[:] = False
        elif not usable.any():
            self.notes.append("every feature is constant or mostly missing, so nothing is fitted.")
        return usable

    @cached_property
    def instability(self) -> Floats:
        design, reference, stable = self.design, self.reference, self.design.settings.stable
        assert stable is not None and reference is not None
        if design.instability:
            return np.pad(
                design.instability(reference.regions), (0, len(design.names) - design.features)
            )
        if len(set(reference.sites)) < 2:
            if self.outer:  # of two training sites, one is held out here
                return self.outer.instability
            self.notes.append("the stability filter needs reference rows from two training sites.")
            return np.full(len(design.names), np.nan)
        found = score_instability(design.registry.build(stable.metric), reference, design.seed)
        if found.notes:
            self.notes.append(f"{stable.source}: {' '.join(found.notes)}")
        return found.values

    @cached_property
    def _harmonizer(self) -> Callable[[Floats, Texts], Floats] | None:
        features = self.train.matrix[:, : self.design.features]
        return self.design.settings.harmonizer(features, self.train.sites)

    def _candidates(self, choice: Choice, option: Option) -> Ints:
        settings, pool = self.design.settings, self.usable
        if choice.within_site and pool.any():
            pool = pool & self._varies_within_sites
        if choice.stable and settings.stable and pool.any():
            pool = pool & (self.instability < option.below)
            if not pool.any() and not np.isnan(self.instability).all():
                limit = f"{settings.stable.source} < {option.below:g}"
                self.notes.append(f"no feature is stable ({limit}).")
        members = np.array(self.design.feature_sets[choice.feature_set][option.patterns])
        candidates: Ints = members[pool[members]]
        if pool.any() and len(candidates) < (settings.top if settings.selectors else 1):
            kind = "stable" if choice.stable else "usable"
            count = f"only {len(candidates)}" if len(candidates) else "no"
            why = "" if choice.stable else " A constant or mostly missing feature is not usable."
            self.notes.append(f"the set '{choice.feature_set}' has {count} {kind} features.{why}")
        return candidates

    def _select(self, choice: Choice, option: Option) -> Ints:
        design, candidates = self.design, self._candidates(choice, option)
        if choice.selector == NONE or not len(candidates):
            return candidates
        selector = next(each for each in design.settings.selectors if each.alias == choice.selector)
        weights = None
        if option.weight > 0:
            weights = (1 - np.clip(self.instability[candidates], 0, 1)) ** option.weight
        try:
            matrix = self._matrix_for(choice)[:, candidates]
            ranked = self._rank(design.registry.build(selector), matrix, weights)
        except InputError as error:
            self.notes.append(f"{selector} picks nothing: {error}")
            return candidates[:0]
        if len(ranked) < min(design.settings.top, len(candidates)):
            self.notes.append(f"{selector} could rank only {len(ranked)} features.")
        return candidates[ranked]

    def _rank(self, selector: Selector, matrix: Floats, weights: Floats | None) -> Ints:
        """Of several pairs of classes, each in turn gives its best feature that is left."""
        design, train = self.design, self.train
        target, top = design.target, design.settings.top
        problems = (
            [target.labels(train)] if target.kind in selector.targets else target.contrasts(train)
        )
        rankings = [
            top_features(selector, matrix, labels, train.groups, top, design.seed, weights).tolist()
            for labels in problems
        ]
        in_turn = (
            column for rank in zip_longest(*rankings) for column in rank if column is not None
        )
        return np.array(list(dict.fromkeys(in_turn))[:top], np.int64)

    def _inner_measures(self, choice: Choice, option: Option) -> list[float]:
        """For each inner fold and classifier: the features are chosen once for all classifiers."""
        settings, target = self.design.settings, self.design.target
        tunes_filter = choice.stable and settings.stable and len(settings.stable.options()) > 1
        by_site = tunes_filter or not (settings.repeated or settings.holdout)
        areas = []
        for learner, test, parts in (by_site and self._site_folds) or self._patient_folds:
            columns = learner._select(choice, option)
            for classifier in settings.classifiers:
                found = learner.predict(learner.fit(classifier, choice, columns), test.matrix)
                areas += [
                    target.measure(test.take(own), found.take(own))[0].value if found else np.nan
                    for own in parts
                ]
        return areas

    @cached_property
    def _site_folds(self) -> list[InnerFold]:
        """Empty if no site has rows that could be compared."""
        sites, strata = self.train.sites, self.design.target.strata(self.train)
        splits = hold_out_sites(sites, self.train.patients, INNER_SITE_FOLDS)
        is_mixed = len(set(zip(sites, strata, strict=True))) > len(set(sites))
        return self._folds(splits) if len(splits) > 1 and is_mixed else []

    @cached_property
    def _patient_folds(self) -> list[InnerFold]:
        rows = self.design.target.strata(self.train), self.train.patients
        return self._folds(cross_validation(*rows, INNER_PATIENT_FOLDS, 1, self.design.seed))

    def _folds(self, splits: list[Fold]) -> list[InnerFold]:
        folds = []
        for split in splits:
            learner, test = self.without(split, inner=True), self.train.take(split.test)
            parts = [test.sites == site for site in sorted(split.sites)]
            test = replace(test, matrix=learner.prepared(test.matrix, test.sites))
            folds.append(InnerFold(learner, test, parts or [np.ones(len(test), bool)]))
        return folds

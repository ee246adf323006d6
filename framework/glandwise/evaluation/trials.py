"""The folds of one variant, and what each model says of their test rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

from glandwise.arrays import Bools, Floats
from glandwise.cohort.cohort import Variant
from glandwise.cohort.targets import CENSORED, select_rows
from glandwise.errors import InputError
from glandwise.evaluation.feature_sets import resolve_sets
from glandwise.evaluation.fitting import Prediction
from glandwise.evaluation.folds import Fold, cross_validation, hold_out_sites
from glandwise.evaluation.importance import importance_in
from glandwise.evaluation.learner import Choice, Design, Learner, ModelName, Option
from glandwise.evaluation.modelling import NONE, Modelling
from glandwise.evaluation.pooling import Pooling
from glandwise.evaluation.samples import Samples
from glandwise.evaluation.score_classes import classify_by_score
from glandwise.evaluation.study import Study
from glandwise.evaluation.uncertainty import make_probes
from glandwise.evaluation.weak_labels import bags_of, fit_with_pooling
from glandwise.messages import listing

BATCHES = 24  # of a variant's folds: each batch sends the matrix to a worker once


@dataclass
class TestedFold:
    """What each model, fitted without a fold's rows, says of them."""

    __test__ = False
    split: Fold
    rows: Samples
    """The test rows, without their features. Those that were censored early have no class."""
    chosen: dict[Choice, Option] = field(default_factory=dict)
    selected: dict[Choice, list[str]] = field(default_factory=dict)
    predictions: dict[ModelName, Prediction | None] = field(default_factory=dict)
    """None for a model that could not be fitted."""
    probed: dict[ModelName, Floats] = field(default_factory=dict)
    """Each fitted model's scores for the `probes`."""
    importance: dict[ModelName, Floats] = field(default_factory=dict)
    """In the first repeat: `importance_in` for each of the `selected` features."""
    notes: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    tiles: TestedFold | None = None
    """With a `pool`, the rows before pooling. One of them then stands for each bag in `rows`."""

    def part(self, censored: bool) -> TestedFold:
        """The fold with only the rows that were censored before a horizon, or only the others."""
        rows = self.rows.of_class(CENSORED) == censored
        found = {model: p and p.take(rows) for model, p in self.predictions.items()}
        return replace(self, rows=self.rows.take(rows), predictions=found)


@dataclass(frozen=True)
class Trials:
    learner: Learner
    """Of all rows."""
    censored: Samples
    risks: pd.DataFrame
    """The published scores, by region. They rise as the models' scores do."""
    splits: list[Fold]
    probes: Floats
    """Made-up rows. How far the folds disagree on them sets the width of intervals."""

    @classmethod
    def of(cls, settings: Modelling, study: Study, variant: Variant, notes: list[str]) -> Trials:
        design = _design(settings, study, variant)
        extra = design.names[design.features :]
        everyone = study.all_samples(settings, variant, extra)
        rows = design.target.assign(everyone.take(select_rows(study.cohort, settings)))
        rows = rows.per_patient(settings.per_patient)
        known = ~rows.of_class(CENSORED)
        risks = _risks(settings, study, rows.take(known), notes)
        if len(risks.columns) and design.target.kind == "two_classes":
            notes.append(
                "A risk score's AUC is its own. Its accuracy, sensitivity and specificity are "
                f"those of the {settings.classifiers[0]}, trained in each fold on that score alone."
            )
        scored = risks.reindex(rows.regions).notna().all(axis=1).to_numpy(bool)
        if not scored[known].all():
            notes.append(
                f"{np.sum(known & ~scored)} of {known.sum()} rows lack a risk score. They are left "
                "out for every model, so that all are compared on the same patients."
            )
        reference = everyone if design.instability else None
        if settings.stable and not design.instability:
            reference = study.reference(settings, variant, settings.stable.reference, extra)
        samples, censored = rows.take(scored & known), rows.take(scored & ~known)
        learner = Learner(design, samples, reference)
        learner.odds_factor = design.target.odds_factor(samples.joined(censored))
        probes = make_probes(samples.matrix, samples.sites, study.seed)
        return cls(learner, censored, risks, _splits(learner, censored, study, notes), probes)

    def batches(self) -> Iterator[Trials]:
        size = max(-(-len(self.splits) // BATCHES), 1)
        for start in range(0, len(self.splits), size):
            yield replace(self, splits=self.splits[start : start + size])

    def run(self) -> list[TestedFold]:
        from sklearn import config_context

        # Their checks take longer than fitting a small fold, and the inputs are known to be good.
        with config_context(assume_finite=True):
            return [self._fold(split) for split in self.splits]

    def _fold(self, split: Fold) -> TestedFold:
        learner, test = self.learner.without(split), self.learner.train.take(split.test)
        design, held = learner.design, ~split.training(self.censored.sites, self.censored.patients)
        if design.target.names and len(set(test.targets)) < 2:
            learner.notes.append("it has only one class, so it gives no AUC.")
        learner.odds_factor = design.target.odds_factor(
            learner.train.joined(self.censored.take(~held))
        )
        scored = test.joined(self.censored.take(held))
        fold = TestedFold(split, replace(scored, matrix=scored.matrix[:, :0]))
        fold.notes, fold.refusals = learner.notes, learner.refusals
        matrix = np.vstack([learner.prepared(scored.matrix, scored.sites), self.probes])
        test = replace(test, matrix=matrix[: len(test)])
        real: Bools = np.arange(len(matrix)) < len(scored)
        poolings: dict[ModelName, Pooling] = {}
        for choice in design.choices():
            option, columns = learner.choose(choice)
            if len(design.options(choice)) > 1:
                fold.chosen[choice] = option
            fold.selected[choice] = [design.names[column] for column in columns]
            for classifier in design.settings.classifiers:
                name = ModelName(*choice, classifier.alias)
                found = learner.predict(
                    model := fit_with_pooling(learner, classifier, choice, columns), matrix
                )
                if model and model.pooling:
                    poolings[name] = model.pooling
                fold.predictions[name] = found and found.take(real)
                if found:
                    fold.probed[name] = found.ranking[~real]
                if model and found and split.repeat == 0:
                    fold.importance[name] = importance_in(model, test, design.target.outcomes(test))
        for score in self.risks.columns:
            name = ModelName(score, False, False, NONE, NONE)
            fold.predictions[name] = self._predict_by_risk(score, learner, scored)
        return fold if design.bags is None else _pooled(fold, design, poolings)

    def _predict_by_risk(self, score: str, learner: Learner, rows: Samples) -> Prediction:
        """The score as published, with classes that are learnt from the training rows."""
        trained, tested = (
            self.risks[score].reindex(each.regions).to_numpy(float)
            for each in (learner.train, rows)
        )
        classes = classify_by_score(learner, trained, tested)
        return Prediction.of_scores(tested)._replace(classes=classes)


def _pooled(fold: TestedFold, design: Design, poolings: Mapping[ModelName, Pooling]) -> TestedFold:
    """A bag is positive if any tile is. A published score is the same in all its tiles."""
    bags, order = (
        bags_of(design, fold.rows),
        np.argsort(-1 * design.target.strata(fold.rows), kind="stable"),
    )
    firsts = order[np.unique(bags[order], return_index=True)[1]]
    predictions = {
        name: found
        and (poolings[name].predict(found, bags) if name in poolings else found.take(firsts))
        for name, found in fold.predictions.items()
    }
    tiles = fold if fold.split.repeat == 0 else None
    return replace(fold, rows=fold.rows.take(firsts), predictions=predictions, tiles=tiles)


def gather_notes(folds: list[TestedFold]) -> Iterator[str]:
    """Each note once, with the folds that it is about."""
    splits: dict[str, list[Fold]] = defaultdict(list)
    for fold in folds:
        for note in dict.fromkeys(fold.notes):
            splits[note].append(fold.split)
    for note, own in splits.items():
        if own[0].sites:
            names = "any site" if len(own) == len(folds) else listing(s.fold for s in own)
            yield f"With {names} held out: {note}"
        else:
            yield f"In {len(own)} of {len(folds)} folds: {note}"


def _design(settings: Modelling, study: Study, variant: Variant) -> Design:
    sets, features = resolve_sets(settings, study.cohort), study.cohort.features
    used = (name for each in sets.values() for names in each.values() for name in names)
    index = {name: n for n, name in enumerate(dict.fromkeys([*features.index, *used]))}
    columns = {
        title: {patterns: [index[name] for name in names] for patterns, names in each.items()}
        for title, each in sets.items()
    }
    source = None
    if settings.stable and (name := settings.stable.analysis):
        if (of_analysis := study.result(name).instability) is None:
            raise InputError(f"the analysis '{name}' cannot serve as a stability filter")
        source = partial(of_analysis, variant)
    families = features["family"].reindex(list(index)).fillna("clinical").to_numpy(str)
    target = settings.model_target(study.cohort)
    about = list(index), families, len(features), columns, source
    bags = study.cohort.rows[settings.pool.by] if settings.pool else None
    return Design(study.registry, settings, target, study.seed, *about, bags)


def _risks(settings: Modelling, study: Study, samples: Samples, notes: list[str]) -> pd.DataFrame:
    risks = pd.DataFrame(index=study.cohort.rows.index)
    for score in settings.risk_scores:
        risk = study.risk(score)
        notes += [f"{score.alias}: {note}" for note in risk.notes]
        risks[score.alias] = risk.values if settings.rises_with_risk() else -risk.values
        own = risks[score.alias].reindex(samples.regions).to_numpy(float)
        settings.check_risk(score.alias, samples, own)
        if np.isnan(own).all():
            notes.append(f"No patient has a {score.alias} score, so it is left out.")
            del risks[score.alias]
    return risks


def _splits(learner: Learner, censored: Samples, study: Study, notes: list[str]) -> list[Fold]:
    settings, samples, cohort = learner.design.settings, learner.train, study.cohort
    if not len(samples):
        return []
    if holdout := settings.holdout:
        held = cohort.rows[cohort.matching(holdout.column, holdout.test)]
        test, patients = np.isin(samples.regions, held["region"]), frozenset(held["patient"])
        if both := sorted(patients & set(samples.patients[~test])):
            notes.append(f"Patients in both cohorts are only tested: {listing(both)}.")
        if not test.any():
            notes.append("The test cohort has no row of either class.")
            return []
        return [Fold(0, ", ".join(holdout.test), frozenset(), patients, test)]
    if repeated := settings.repeated:
        sizes = repeated.folds, repeated.repeats
        splits = cross_validation(
            learner.design.target.strata(samples), samples.patients, *sizes, study.seed
        )
        # Censored patients are dealt out apart, so that they leave the others' folds as they are.
        others = np.setdiff1d(censored.patients, samples.patients)
        dealt = cross_validation(np.zeros(len(others), bool), others, *sizes, study.seed)
        more = {(split.repeat, split.fold): split.patients for split in dealt}
        return [
            replace(split, patients=split.patients.union(more.get((split.repeat, split.fold), ())))
            for split in splits
        ]
    splits = hold_out_sites(samples.sites, samples.patients)
    if len(splits) < 2:
        notes.append(
            "Holding out a site needs two or more sites with these classes. "
            "With one site, use `validation: cross_validation`."
        )
    return splits

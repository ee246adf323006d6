"""The folds of one variant, and what each model says of their test rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

import glandwise
from glandwise import (
    CENSORED,
    Bools,
    Floats,
    InputError,
    Prediction,
    Samples,
    Split,
    Study,
    Variant,
)
from glandwise_plugins.analyses.classification.analysis import Classification
from glandwise_plugins.analyses.classification.censoring import odds_factor
from glandwise_plugins.analyses.classification.direction import check_direction, worse_is_second
from glandwise_plugins.analyses.classification.feature_sets import resolve_sets
from glandwise_plugins.analyses.classification.learner import (
    NONE,
    Choice,
    Learner,
    ModelName,
    Option,
    Plan,
)
from glandwise_plugins.analyses.classification.uncertainty import make_probes

COPIES_IN_A_FOLD = 30  # of the feature matrix, at the peak of `sfs`
BATCHES = 24  # of a variant's folds: each batch sends the matrix to a worker once


@dataclass
class Outcome:
    split: Split
    rows: Samples
    """The test rows, without their features. Those that were censored early have no class."""
    chosen: dict[Choice, Option] = field(default_factory=dict)
    selected: dict[Choice, list[str]] = field(default_factory=dict)
    predictions: dict[ModelName, Prediction | None] = field(default_factory=dict)
    """None for a model that could not be fitted."""
    probed: dict[ModelName, Floats] = field(default_factory=dict)
    """Each fitted model's scores for the `probes`."""
    notes: list[str] = field(default_factory=list)

    def part(self, censored: bool) -> Outcome:
        rows = self.rows.of_class(CENSORED) == censored
        found = {model: p and p.take(rows) for model, p in self.predictions.items()}
        return replace(self, rows=self.rows.take(rows), predictions=found)


@dataclass(frozen=True)
class Trials:
    learner: Learner
    """Of all rows."""
    censored: Samples
    risks: pd.DataFrame
    """The published scores, by region. They rise with the second class."""
    splits: list[Split]
    times: pd.Series[float] | None
    """The follow-up by region, if the target has a horizon."""
    probes: Floats
    """Made-up rows. How far the folds disagree on them sets the width of intervals."""

    @classmethod
    def of(
        cls, settings: Classification, study: Study, variant: Variant, notes: list[str]
    ) -> Trials:
        plan = _plan(settings, study, variant)
        extra = plan.names[plan.features :]
        samples = study.samples(settings, variant, settings.classes, extra)
        risks = _risks(settings, study, samples, notes)
        scored = risks.reindex(samples.regions).notna().all(axis=1).to_numpy(bool)
        if not scored.all():
            notes.append(
                f"{np.sum(~scored)} of {len(samples)} rows lack a risk score. They are left out "
                "for every model, so that all are compared on the same patients."
            )
        samples, reference = samples.take(scored), None
        if plan.instability:
            reference = study.all_samples(settings, variant, extra)
        elif settings.stable:
            reference = study.reference(settings, variant, settings.stable.reference, extra)
        learner = Learner(plan, samples, reference)
        censored = study.samples(settings, variant, [CENSORED], extra)
        censored = censored.take(risks.reindex(censored.regions).notna().all(axis=1).to_numpy(bool))
        target = settings.target
        times = None if isinstance(target, str) else study.cohort.numbers(target.time)
        learner.odds_factor = odds_factor(samples.joined(censored), times, settings.classes[1])
        splits = _splits(learner, censored, study, notes)
        probes = make_probes(samples.matrix, samples.sites, study.seed)
        return cls(learner, censored, risks, splits, times, probes)

    def batches(self) -> Iterator[Trials]:
        size = max(-(-len(self.splits) // BATCHES), 1)
        for start in range(0, len(self.splits), size):
            yield replace(self, splits=self.splits[start : start + size])

    def run(self) -> list[Outcome]:
        from sklearn import config_context

        # Their checks take longer than fitting a small fold, and the inputs are known to be good.
        with config_context(assume_finite=True):
            return [self._fold(split) for split in self.splits]

    def _fold(self, split: Split) -> Outcome:
        learner, test = self.learner.without(split), self.learner.train.take(split.test)
        if len(set(test.targets)) < 2:
            learner.notes.append("it has only one class, so it gives no AUC.")
        test = test.joined(self.censored.take(self._censored_in(split)))
        if self.times is not None:
            rows = learner.train.joined(self.censored.take(~self._censored_in(split)))
            learner.odds_factor = odds_factor(rows, self.times, learner.plan.settings.classes[1])
        outcome = Outcome(split, replace(test, matrix=test.matrix[:, :0]), notes=learner.notes)
        plan, matrix = learner.plan, learner.prepared(test.matrix, test.sites)
        matrix = np.vstack([matrix, self.probes])
        real = np.arange(len(matrix)) < len(test)
        for choice in plan.choices():
            option, columns = learner.choose(choice)
            if len(plan.options(choice)) > 1:
                outcome.chosen[choice] = option
            outcome.selected[choice] = [plan.names[column] for column in columns]
            for classifier in plan.settings.classifiers:
                name = ModelName(*choice, classifier.alias)
                found = learner.predict(classifier, columns, matrix)
                outcome.predictions[name] = found and found.take(real)
                if found:
                    outcome.probed[name] = found.scores[~real]
        for score in self.risks.columns:
            risk: Floats = self.risks[score].reindex(test.regions).to_numpy(float)
            no_class = np.full(len(risk), np.nan)
            outcome.predictions[ModelName(score, False, NONE, NONE)] = Prediction(
                risk, no_class, no_class
            )
        return outcome

    def _censored_in(self, split: Split) -> Bools:
        return ~split.training(self.censored.sites, self.censored.patients)


def run_trials(trials: list[Trials], study: Study, notes: list[str]) -> list[list[Outcome]]:
    """Each variant's outcomes. The folds' notes are gathered."""
    tasks = [batch for each in trials for batch in each.batches()]
    memory = [COPIES_IN_A_FOLD * task.learner.train.matrix.nbytes for task in tasks]
    batches = study.workers.map(Trials.run, tasks, "Fitting classifiers", memory)
    done = (outcome for batch in batches for outcome in batch)
    outcomes = [[next(done) for _ in each.splits] for each in trials]
    for variant, own in zip(study.variants, outcomes, strict=True):
        notes += [study.about(variant, note) for note in _gathered_notes(own)]
    return outcomes


def _gathered_notes(outcomes: list[Outcome]) -> Iterator[str]:
    """Each note once, with the folds that it is about."""
    splits: dict[str, list[Split]] = defaultdict(list)
    for outcome in outcomes:
        for note in dict.fromkeys(outcome.notes):
            splits[note].append(outcome.split)
    for note, own in splits.items():
        if own[0].sites:
            names = (
                "any site" if len(own) == len(outcomes) else glandwise.listing(s.fold for s in own)
            )
            yield f"With {names} held out: {note}"
        else:
            yield f"In {len(own)} of {len(outcomes)} folds: {note}"


def _plan(settings: Classification, study: Study, variant: Variant) -> Plan:
    sets, features = resolve_sets(settings, study.cohort), list(study.cohort.features.index)
    used = (name for each in sets.values() for names in each.values() for name in names)
    index = {name: n for n, name in enumerate(dict.fromkeys([*features, *used]))}
    columns = {
        title: {patterns: [index[name] for name in names] for patterns, names in each.items()}
        for title, each in sets.items()
    }
    source = None
    if settings.stable and (name := settings.stable.analysis):
        if (of_analysis := study.result(name).instability) is None:
            raise InputError(f"the analysis '{name}' cannot serve as a stability filter")
        source = partial(of_analysis, variant)
    return Plan(study.registry, settings, study.seed, list(index), len(features), columns, source)


def _risks(
    settings: Classification, study: Study, samples: Samples, notes: list[str]
) -> pd.DataFrame:
    risks = pd.DataFrame(index=study.cohort.rows.index)
    for score in settings.risk_scores:
        risk = study.risk(score)
        notes += [f"{score.alias}: {note}" for note in risk.notes]
        risks[score.alias] = risk.values if worse_is_second(settings) else -risk.values
        own = risks[score.alias].reindex(samples.regions).to_numpy(float)
        check_direction(settings, score.alias, samples.of_class(settings.classes[1]), own)
        if np.isnan(own).all():
            notes.append(f"No patient has a {score.alias} score, so it is left out.")
            del risks[score.alias]
    return risks


def _splits(learner: Learner, censored: Samples, study: Study, notes: list[str]) -> list[Split]:
    settings, samples, cohort = learner.plan.settings, learner.train, study.cohort
    if not len(samples):
        return []
    if holdout := settings.holdout:
        held = cohort.rows[cohort.matching(holdout.column, holdout.test)]
        test, patients = np.isin(samples.regions, held["region"]), frozenset(held["patient"])
        if both := sorted(patients & set(samples.patients[~test])):
            notes.append(f"Patients in both cohorts are only tested: {glandwise.listing(both)}.")
        if not test.any():
            notes.append("The test cohort has no row of either class.")
        return [Split(0, ", ".join(holdout.test), frozenset(), patients, test)] * bool(test.any())
    if repeated := settings.repeated:
        sizes = repeated.folds, repeated.repeats
        splits = glandwise.cross_validation(learner.labels, samples.patients, *sizes, study.seed)
        # Censored patients are dealt out apart, so that they leave the others' folds as they are.
        others = np.setdiff1d(censored.patients, samples.patients)
        dealt = glandwise.cross_validation(np.zeros(len(others), bool), others, *sizes, study.seed)
        more = {(split.repeat, split.fold): split.patients for split in dealt}
        return [
            replace(split, patients=split.patients.union(more.get((split.repeat, split.fold), ())))
            for split in splits
        ]
    splits = glandwise.hold_out_sites(samples.sites, samples.patients)
    if len(splits) < 2:
        notes.append(
            "Holding out a site needs two or more sites with these classes. "
            "With one site, use `validation: cross_validation`."
        )
    return splits

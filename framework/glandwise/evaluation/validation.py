"""Validates an analysis's models for any target. Nothing learnt sees a test fold."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from glandwise.cohort.cohort import Cohort
from glandwise.cohort.targets import check_reference, read_classes, select_rows
from glandwise.errors import InputError
from glandwise.evaluation import tables
from glandwise.evaluation.feature_sets import resolve_sets
from glandwise.evaluation.final import final_choice, save_final
from glandwise.evaluation.measures import Measures
from glandwise.evaluation.modelling import Modelling
from glandwise.evaluation.modelling_parts import Pool
from glandwise.evaluation.roc_area import auc
from glandwise.evaluation.samples import Samples
from glandwise.evaluation.study import Study
from glandwise.evaluation.targets import Target
from glandwise.evaluation.trials import TestedFold, Trials, gather_notes
from glandwise.evaluation.weak_labels import bags_of
from glandwise.messages import Problems, listing
from glandwise.plugin.analysis import Range, Result

COPIES_IN_A_FOLD = 30  # of the feature matrix, at the peak of `sfs`
TELLING_SIZE = 0.2  # the distance from chance of the AUC of the number of tiles


@dataclass(frozen=True)
class Validated:
    """One variant's models, tested."""

    target: Target
    folds: list[TestedFold]
    """Each test fold, with the rows that were censored before a horizon."""
    measures: Measures
    """The measures in those folds, without the censored rows."""
    tables: dict[str, pd.DataFrame]
    """The variant's tables by name. They always have the column `within_site`."""
    values: pd.DataFrame
    """What the models were given, by region. A patient's mean stands under the largest region."""


def validate_models(settings: Modelling, study: Study, result: Result | None = None) -> Result:
    """Fit and test every model of an analysis in every variant, and save the `final` one.

    The result gains `validated`, the final model's file, and the tables `summary`, `performance`,
    `comparisons`, `predictions`, `importance`, `selected` and `frequency`.

    Args:
        settings: The analysis, usually `self`.
        study: What its `run` was given.
        result: A result to add to. By default a new one is returned.
    """
    result = result or Result()
    doubts = (text for score in settings.risk_scores for text in study.risk(score).warnings)
    result.warnings += dict.fromkeys(doubts)
    trials = {v: Trials.of(settings, study, v, result.notes) for v in study.variants}
    result.warnings += _size_warnings(trials[study.variants[0]])
    tasks = [batch for each in trials.values() for batch in each.batches()]
    memory = [COPIES_IN_A_FOLD * task.learner.train.matrix.nbytes for task in tasks]
    batches = study.workers.map(Trials.run, tasks, "Fitting models", memory)
    done = (fold for batch in batches for fold in batch)
    for variant, own in trials.items():
        folds, design = [next(done) for _ in own.splits], own.learner.design
        result.notes += [study.about(variant, note) for note in gather_notes(folds)]
        refusals = [text for fold in folds for text in fold.refusals]
        result.failures += {
            text.partition(":")[0]: study.about(variant, text) for text in refusals
        }.values()
        measures = Measures(folds, settings, design.target)
        found = tables.tabulate(folds, measures, design)
        rows = own.learner.train
        values = pd.DataFrame(rows.matrix, rows.regions, design.names, copy=False)
        result.validated[variant] = Validated(design.target, folds, measures, found, values)
    add_tables(result, study, settings, [each.tables for each in result.validated.values()])
    if settings.final:
        save_final(result, study, trials, settings.final)
    return result


def add_tables(
    result: Result, study: Study, settings: Modelling, found: list[dict[str, pd.DataFrame]]
) -> None:
    """Join the variants' tables, and add them to a result.

    Args:
        result: It is changed in place.
        study: It names the variants.
        settings: The analysis. `within_site` stays a column only if it asks for that.
        found: For each variant, its tables by name.
    """
    unused = [] if settings.within_site else ["within_site", "versus_within_site"]
    for name in found[0]:
        joined = study.tidy([each[name] for each in found])
        result.tables[name] = joined.drop(columns=unused, errors="ignore")


def count_sites(settings: Modelling, cohort: Cohort) -> int:
    """Of the rows that the analysis can use, as far as that is known before any image is read."""
    ranges = [column for column, values in settings.where.items() if isinstance(values, Range)]
    names = (cohort.rows[role].to_numpy(str) for role in ("region", "patient", "site"))
    regions, patients, sites = names
    try:
        classes, nothing = read_classes(cohort, settings).to_numpy(str), np.zeros(len(sites))
        rows = Samples(nothing, regions, patients, sites, classes, nothing)
        rows = rows.take(select_rows(cohort, settings, ranges))
        return len(set(settings.model_target(cohort).assign(rows).sites))
    except InputError:  # `check` reports it
        return len(set(sites))


def check_modelling(settings: Modelling, cohort: Cohort) -> None:
    """Raise `InputError` with all that can be known before any image is read."""
    problems = Problems()
    with problems.gather():
        check_reference(cohort, settings, settings.stable.reference if settings.stable else None)
    with problems.gather():
        resolve_sets(settings, cohort)
    with problems.gather():
        if settings.holdout:
            cohort.require(settings.holdout.column, settings.holdout.test)
    with problems.gather():
        if settings.risk_scores:
            settings.rises_with_risk()
    with problems.gather():
        if settings.final:
            final_choice(settings, settings.final, cohort)
    with problems.gather():
        kind, pool = settings.model_target(cohort).kind, settings.pool
        with problems.gather():
            if pool:
                _check_pool(settings, pool, kind, cohort)
        if unable := [each for each in settings.classifiers if kind not in each.targets]:
            raise InputError(
                *(f"the {each} does not take {kind.replace('_', ' ')}" for each in unable)
            )
    problems.raise_any()


def _check_pool(settings: Modelling, pool: Pool, kind: str, cohort: Cohort) -> None:
    if not cohort.rows[pool.by].all():
        raise InputError(f"`pool` needs the `{pool.by}` of every row")
    if pool.how == "top" and kind == "several_classes":
        raise InputError("`pool`: several classes have no highest tiles, so write `how: mean`")
    if pool.how == "mean" and kind != "time_to_event":
        rows = cohort.rows.assign(label=read_classes(cohort, settings))[
            select_rows(cohort, settings)
        ]
        classes = rows.groupby([rows[pool.by], rows["patient"]])["label"].nunique()
        if len(mixed := classes[classes > 1]):
            names = listing(mixed.index.get_level_values(0), 5)
            raise InputError(
                f"`pool`: a mean needs one class for each {pool.by}, but {names} differ"
            )


def _size_warnings(trials: Trials) -> Iterator[str]:
    design, rows = trials.learner.design, trials.learner.train
    if design.bags is not None and design.target.kind == "two_classes" and len(rows):
        bags = bags_of(design, rows)
        area = auc(
            np.bincount(bags, design.target.labels(rows)) > 0, np.bincount(bags).astype(float)
        )
        if abs(area - 0.5) > TELLING_SIZE:
            yield (
                f"The number of tiles alone tells the classes apart, with an AUC of {area:.2f}. "
                "Pooling is corrected for it, but ask whether the classes were sampled differently."
            )

"""Learns from tiles that carry only the label of their slide."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from glandwise.arrays import Bools, Floats, Ints
from glandwise.evaluation.fitting import Model
from glandwise.evaluation.folds import cross_validation
from glandwise.evaluation.learner import INNER_PATIENT_FOLDS, Choice, Design, Learner
from glandwise.evaluation.pooling import Pooling, in_top_tenth
from glandwise.evaluation.samples import Samples
from glandwise.plugin.learning import Classifier
from glandwise.plugin.reference import Reference

SUSPECT = 0.95  # the share of negative slides' tiles that a suspect tile scores above


def bags_of(design: Design, rows: Samples) -> Ints:
    """A number for each bag. Tiles of different patients or sites never share one."""
    assert design.bags is not None
    keys = [design.bags.loc[pd.Index(rows.regions)].to_numpy(), rows.patients, rows.sites]
    return np.asarray(pd.Series(rows.regions).groupby(keys, sort=False).ngroup(), np.int64)


def fit_with_pooling(
    learner: Learner, classifier: Reference[Classifier], choice: Choice, columns: Ints
) -> Model | None:
    """`Learner.fit`, and if the analysis has a `pool`, all that pooling learns.

    With `top`, most tiles of a positive slide may be negative. A first model finds the suspect
    ones, and the final model learns from those and from the negative slides.
    """
    design, train = learner.design, learner.train
    if not (pool := design.settings.pool) or not len(columns):
        return learner.fit(classifier, choice, columns)

    def fit(rows: Bools) -> Model | None:
        return learner.fit(classifier, choice, columns, rows)

    bags, used = bags_of(design, train), np.ones(len(train), bool)
    labels = design.target.labels(train) if design.target.kind == "two_classes" else None
    scores = _held_out_scores(learner, fit, used)
    if labels is not None and pool.how == "top" and scores is not None:
        negative = pd.Series(scores).where(~labels)
        limits = negative.groupby(train.sites).transform("quantile", SUSPECT)
        suspect = scores > limits.fillna(negative.quantile(SUSPECT)).to_numpy()
        used = ~labels | suspect | in_top_tenth(scores, bags)
        scores = _held_out_scores(learner, fit, used)
    model, pooling = fit(used), Pooling(pool.by, pool.how)
    if model and scores is not None:
        own = model.predict(learner.matrix).ranking
        scores = own.mean() + own.std() * scores
        pooling = pooling.fitted(scores, bags, labels, learner.odds_factor)
    elif labels is not None:
        learner.notes.append("there are too few patients to learn a cut-off for pooled scores.")
    return model and replace(model, pooling=pooling)


def _held_out_scores(
    learner: Learner, fit: Callable[[Bools], Model | None], used: Bools
) -> Floats | None:
    """Standardised, because each fold's model has a scale of its own."""
    design, train, scores = learner.design, learner.train, np.full(len(used), np.nan)
    rows = design.target.strata(train), train.patients
    for split in cross_validation(*rows, INNER_PATIENT_FOLDS, 1, design.seed):
        if design.target.why_unfit(train.take(used & ~split.test)):
            return None
        if model := fit(used & ~split.test):
            own = model.predict(learner.matrix).ranking
            scores[split.test] = (own[split.test] - own.mean()) / (own.std() or 1)
    return scores if np.isfinite(scores).all() else None

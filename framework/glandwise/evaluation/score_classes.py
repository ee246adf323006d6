"""Classes from a published risk score, which has none of its own (Lee et al. 2014, Table 6)."""

from dataclasses import replace

import numpy as np

from glandwise.arrays import Floats
from glandwise.errors import InputError
from glandwise.evaluation.fitting import fit_model
from glandwise.evaluation.learner import Learner
from glandwise.plugin.learning import TrainingFold


def classify_by_score(learner: Learner, trained: Floats, tested: Floats) -> Floats:
    """The class that the first classifier gives each `tested` score, or NaN if it cannot be fitted.

    It learns from `trained` alone, which holds the score of each of the learner's training rows.
    """
    design, train = learner.design, learner.train
    target, unknown = design.target, np.full(len(tested), np.nan)
    if target.kind != "two_classes" or target.why_unfit(train) or not np.ptp(trained):
        return unknown
    classifier = design.registry.build(design.settings.classifiers[0])
    fold = TrainingFold(train.groups, train.sites, np.array(["clinical"]), design.seed)
    try:
        model = fit_model(classifier, trained[:, None], target.labels(train), np.array([0]), fold)
    except InputError as error:
        learner.notes.append(f"a risk score has no accuracy: {error}")
        return unknown
    if model is None:
        return unknown
    return replace(model, odds_factor=learner.odds_factor).predict(tested[:, None]).classes

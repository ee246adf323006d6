"""`ridge` beside scikit-learn, and `RidgeCox` beside scikit-survival, on a simulated table.

A whole study holds out each site in turn. The peer is charged its one fit for each site, and
nothing for reading the table.
"""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import GroupKFold, LeaveOneGroupOut
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

import glandwise
from glandwise_plugins.analyses.survival_model.cox import RidgeCox
from glandwise_plugins.classifiers.ridge_model import RidgeModel
from timing import QUIET, compare_times, time_best, time_once

ROWS, FEATURES, SITES, FACTORS = 400, 1500, 20, 30


def simulate_factors(features):
    """Standardised features that share factors and shift with the site, and a hidden risk."""
    rng = np.random.default_rng(0)
    sites = np.arange(ROWS) % SITES
    factors = rng.normal(size=(ROWS, FACTORS)) + rng.normal(size=(SITES, FACTORS))[sites] / 2
    loadings = rng.normal(size=(FACTORS, features)) / np.arange(1, FACTORS + 1)[:, None] ** 0.5
    matrix = factors @ loadings + rng.normal(size=(ROWS, features))
    return (matrix - matrix.mean(axis=0)) / matrix.std(axis=0), factors[:, 1:4].sum(axis=1), sites


def time_study(matrix, analysis, **columns):
    """The seconds of `glandwise.run`, from the table's file to the results."""
    table = pd.DataFrame(columns).join(pd.DataFrame(matrix).add_prefix("f").round(6))
    table.to_csv("table.csv", index=False)
    spec = {"cohort": {"table": "table.csv"}, "analyses": [analysis]}
    return time_best(partial(glandwise.run, spec, **QUIET))


def race_classifiers(matrix, risk, sites):
    labels = risk + np.random.default_rng(1).logistic(size=ROWS) > 0
    fit = partial(RidgeModel().fit, matrix, labels, None, sites)
    one, five = time_best(fit), time_best(partial(fit, np.arange(matrix.shape[1]) % 5))
    analysis = {"classification": {"classes": [0, 1]}}
    study = time_study(matrix, analysis, site=sites, label=labels.astype(int))
    for name, folds in [("each site", LeaveOneGroupOut()), ("five folds of sites", GroupKFold())]:
        splits, peer = list(folds.split(matrix, labels, sites)), f"`LogisticRegressionCV`, {name}"
        model = LogisticRegressionCV(cv=splits, scoring="neg_log_loss", max_iter=1000)
        theirs = time_best(partial(model.fit, matrix, labels))
        yield compare_times("One fit of `ridge`", peer, theirs, one)
        yield compare_times("One fit of `ridge`, five families", peer, theirs, five)
        yield compare_times("A whole `classification`", peer, SITES * theirs, study, scaled=True)


def race_cox_models(matrix, risk, sites):
    rng = np.random.default_rng(1)
    failure, censoring = rng.exponential(np.exp(-risk / 2)), rng.exponential(size=ROWS)
    days, event = np.minimum(failure, censoring), failure < censoring
    ours = time_best(lambda: RidgeCox().fit(matrix, days, event, sites=sites))
    model, peer = CoxPHSurvivalAnalysis(alpha=matrix.shape[1]), "scikit-survival, penalty given"
    theirs = time_once(lambda: model.fit(matrix, Surv.from_arrays(event, days)))[0]
    yield compare_times("One fit of `cox`", peer, theirs, ours)
    analysis = {"survival_model": {"time": "days", "event": "died"}}
    study = time_study(matrix, analysis, site=sites, days=days, died=event.astype(int))
    yield compare_times("A whole `survival_model`", peer, SITES * theirs, study, scaled=True)


def race(options):
    table = simulate_factors(40 if options.quick else FEATURES)
    yield from race_classifiers(*table)
    yield from race_cox_models(*table)

"""`ridge` beside scikit-learn, and `RidgeCox` beside scikit-survival, on a simulated table.

scikit-survival is no dependency. Without it, its race is left out. A whole study holds out
each site in turn. The peer is charged its one fit for each site, and nothing for reading the table.
"""

import time
import warnings
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import GroupKFold, LeaveOneGroupOut
from threadpoolctl import threadpool_limits

import glandwise
from glandwise_plugins.analyses.survival_model.cox import RidgeCox
from glandwise_plugins.classifiers.ridge_model import RidgeModel

ROWS, FEATURES, SITES, FACTORS = 400, 1500, 20, 30


def simulate():
    """Standardised features that share factors and shift with the site, and a hidden risk."""
    rng = np.random.default_rng(0)
    sites = np.arange(ROWS) % SITES
    factors = rng.normal(size=(ROWS, FACTORS)) + rng.normal(size=(SITES, FACTORS))[sites] / 2
    loadings = rng.normal(size=(FACTORS, FEATURES)) / np.arange(1, FACTORS + 1)[:, None] ** 0.5
    matrix = factors @ loadings + rng.normal(size=(ROWS, FEATURES))
    return (matrix - matrix.mean(axis=0)) / matrix.std(axis=0), factors[:, 1:4].sum(axis=1), sites


def cpu_seconds(work, repeats=1):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def time_study(matrix, analysis, **columns):
    """The CPU seconds of `glandwise.run`, from the table's file to the results."""
    with TemporaryDirectory() as folder:
        table = pd.DataFrame(columns).join(pd.DataFrame(matrix).add_prefix("f").round(6))
        table.to_csv(file := Path(folder, "table.csv"), index=False)
        spec = {"cohort": {"table": file}, "analyses": [analysis]}
        return cpu_seconds(partial(glandwise.run, spec, jobs=1, progress=False), 2)


def race_classifiers(matrix, risk, sites):
    labels = risk + np.random.default_rng(1).logistic(size=ROWS) > 0
    own = {
        work: cpu_seconds(partial(RidgeModel().fit, matrix, labels, None, sites, families), 5)
        for work, families in [("ridge", None), ("ridge, five families", np.arange(FEATURES) % 5)]
    }
    study = time_study(
        matrix, {"classification": {"classes": [0, 1]}}, site=sites, label=1 * labels
    )
    for name, folds in [("each site", LeaveOneGroupOut()), ("five folds of sites", GroupKFold())]:
        splits = list(folds.split(matrix, labels, sites))
        peer = LogisticRegressionCV(cv=splits, scoring="neg_log_loss", max_iter=1000)
        took = cpu_seconds(partial(peer.fit, matrix, labels))
        yield from ((work, f"LogisticRegressionCV, {name}", took, own[work]) for work in own)
        yield "a whole `classification`", f"LogisticRegressionCV, {name}", SITES * took, study


def race_cox_models(matrix, risk, sites):
    from sksurv.linear_model import CoxPHSurvivalAnalysis
    from sksurv.util import Surv

    rng = np.random.default_rng(1)
    failure, censoring = rng.exponential(np.exp(-risk / 2)), rng.exponential(size=ROWS)
    days, event = np.minimum(failure, censoring), failure < censoring
    own = cpu_seconds(lambda: RidgeCox().fit(matrix, days, event, sites=sites), 3)
    peer = CoxPHSurvivalAnalysis(alpha=FEATURES)
    took = cpu_seconds(lambda: peer.fit(matrix, Surv.from_arrays(event, days)))
    yield "RidgeCox", "CoxPHSurvivalAnalysis, one given penalty", took, own
    analysis = {"survival_model": {"time": "days", "event": "died"}}
    study = time_study(matrix, analysis, site=sites, days=days, died=1 * event)
    yield "a whole `survival_model`", "the same", SITES * took, study


def run_races():
    """For each race: the work, the peer, and the CPU seconds of the peer and of glandwise."""
    table = simulate()
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=FutureWarning):
        return [
            *race_classifiers(*table),
            *(race_cox_models(*table) if find_spec("sksurv") else []),
        ]


if __name__ == "__main__":
    for work, peer, took, own in run_races():
        print(f"{work}: {own:.3f} s; {peer}: {took:.2f} s; {took / own:.1f}x")

"""Whole analyses beside scikit-learn, on simulated tables and all cores."""

import json
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score

import glandwise
from glandwise.evaluation import stratified_folds
from statistics_speed import FEATURES, oracles, time_peer_discriminability, time_peer_sfs
from tables import LEO_STUDY, write_table
from timing import compare_times, time_best, time_command

SITES = 4


def race_forest(repeats):
    """glandwise's time is that of the whole analysis, from the file to its intervals."""
    matrix, labels = oracles.simulated_table(80, 39)
    table = pd.DataFrame(matrix).add_prefix("f").assign(label=labels.astype(int))
    table.to_csv("forest.csv", index=False)
    validation = {"cross_validation": {"folds": 3, "repeats": repeats}}
    analysis = {"classes": [0, 1], "validation": validation, "classifiers": "random_forest"}
    spec = {"cohort": {"table": "forest.csv"}, "analyses": [{"classification": analysis}]}
    own = partial(glandwise.run, spec, jobs=2, progress=False)
    folds = oracles.splits(stratified_folds(labels, np.arange(80), 3, repeats, 0))
    forest, aucs = RandomForestClassifier(50, random_state=0), []

    def peer():
        aucs[:] = cross_val_score(forest, matrix, labels, cv=folds, scoring="roc_auc", n_jobs=2)

    times = time_best(peer, time.perf_counter), time_best(own, time.perf_counter)
    assert abs(own()["classification/summary"]["auc"][0] - np.mean(aucs)) < 0.2 / repeats**0.5
    return compare_times(f"Forest, {repeats} x 3 folds, 80 x 39, two cores", "scikit-learn", *times)


def race_leos_study(rows, repeats):
    """The peer is charged only discriminability, and one `sfs` for each held-out site."""
    write_table("table.csv", rows, FEATURES, SITES)
    spec = {"cohort": {"table": "table.csv"}, "analyses": LEO_STUDY}
    Path("leo.yaml").write_text(json.dumps(spec))
    theirs = time_peer_discriminability(rows)[0] + SITES * time_peer_sfs(rows - rows // SITES)[0]
    two = min(time_command("run leo.yaml -o out --jobs 2").seconds for _ in range(repeats))
    one = time_command("run leo.yaml -o out --jobs 1").cpu_seconds
    for cores, ours in {"one core": one, "two cores": two}.items():
        work = f"Leo's study, {rows} x {FEATURES}, {cores}"
        yield compare_times(work, "scikit-learn's two slowest steps, one core", theirs, ours, True)


def race(options):
    yield race_forest(5 if options.quick else 100)
    yield from race_leos_study(80, 1) if options.quick else race_leos_study(400, 2)

"""PI, discriminability, sfs and mrmr beside scipy, scikit-learn and pymrmr, on simulated tables."""

import sys
from functools import partial
from importlib.util import find_spec
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import cross_val_score

import glandwise
from glandwise.evaluation import stratified_folds
from glandwise_plugins.analyses.discriminability.single_feature_auc import cross_validated_auc
from glandwise_plugins.classifiers.qda import Qda
from glandwise_plugins.selectors.mrmr import Mrmr
from glandwise_plugins.selectors.pymrmr import PyMrmr
from glandwise_plugins.selectors.sfs import ForwardSelection
from glandwise_plugins.stability.pi import PreparationInstability
from timing import Race, seconds

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from statistics_oracles import lda_auc, simulated_table, splits, standardised

FEATURES = 242


def timed_once(work):
    results = []
    return seconds(lambda: results.append(work()), repeats=1), results[0]


def scipy_pi(matrix, samples):
    """One call for each pair of sites, over all draws and features."""
    draws = [
        matrix[sample.rows[np.nonzero(sample.drawn.T)[1].reshape(sample.drawn.shape[1], -1)]]
        for sample in samples
    ]
    tests = (mannwhitneyu(a, b, axis=1, nan_policy="omit") for a, b in combinations(draws, 2))
    return np.mean([test.pvalue < 0.05 for test in tests], axis=(0, 1))


def race_pi(sizes, peer_draws, ties=False, missing=False):
    sites = np.repeat([f"site {site}" for site in range(len(sizes))], sizes)
    matrix, _ = simulated_table(len(sites), FEATURES)
    rng = np.random.default_rng(0)
    if ties:  # from 5 to 500 distinct values a feature
        matrix = np.round(matrix * np.geomspace(0.5, 60, FEATURES))
    part = PreparationInstability(draws=peer_draws)
    peer, expected = timed_once(lambda: scipy_pi(matrix, part.samples(sites, 0)))
    np.testing.assert_allclose(part.score(matrix, sites, 0).values, expected)
    if missing:  # scipy keeps its time on the full table: it is far slower once it omits NaN
        matrix[rng.random(matrix.shape) < 0.1] = np.nan
        expected = scipy_pi(matrix[:, ::40], part.samples(sites, 0))
        np.testing.assert_allclose(part.score(matrix[:, ::40], sites, 0).values, expected)
    own = partial(PreparationInstability().score, matrix, sites, 0)
    work = (
        f"`pi`, {len(sites)} x {FEATURES}, {len(sizes)} sites{', ties' * ties}{', NaN' * missing}"
    )
    return Race(work, "scipy", peer * 1000 / peer_draws, own, 100, extrapolated=True)


def race_discriminability(rows):
    matrix, labels = simulated_table(rows, FEATURES)
    sites = [
        (matrix[site], labels[site], stratified_folds(labels[site], site, 3, 100, 0))
        for site in np.split(np.arange(rows), 4)
    ]
    peer, expected = timed_once(lambda: [lda_auc(x[:, 0], y, folds) for x, y, folds in sites])
    np.testing.assert_allclose([cross_validated_auc(*site)[0] for site in sites], expected)

    def own():
        return [cross_validated_auc(*site) for site in sites]

    work = f"Discriminability, {rows} x {FEATURES}, 4 sites"
    return Race(work, "scikit-learn", peer * FEATURES, own, 1000, extrapolated=True)


def race_sfs(rows, peer_features=8, top=5):
    matrix, labels = simulated_table(rows, FEATURES)
    groups, part = np.arange(rows), matrix[:, :peer_features]
    folds = splits(stratified_folds(labels, groups, 3, 10, 0))
    selector = SequentialFeatureSelector(
        standardised(Qda()), n_features_to_select=top, scoring="roc_auc", cv=folds
    )
    peer = seconds(lambda: selector.fit(part, labels), repeats=1)
    picked = ForwardSelection().rank(part, labels, groups, top, 0)
    assert sorted(picked) == selector.get_support(indices=True).tolist()
    own = partial(ForwardSelection().rank, matrix, labels, groups, top, 0)
    peer *= np.sum(FEATURES - np.arange(top)) / np.sum(peer_features - np.arange(top))
    work = f"`sfs`, {top} of {FEATURES}, {rows} rows"
    return Race(work, "scikit-learn", peer, own, 500, extrapolated=True)


def race_mrmr(rows):
    task = (*simulated_table(rows, FEATURES), np.arange(rows), 5, 0)
    assert Mrmr().rank(*task) == PyMrmr().rank(*task)
    peer, own = seconds(lambda: PyMrmr().rank(*task)), partial(Mrmr().rank, *task)
    return Race(f"`mrmr`, 5 of {FEATURES}, {rows} rows", "pymrmr", peer, own, 20)


def race_forest(folder):
    """Both on two cores. Ours is the whole analysis, from the file to its intervals."""
    matrix, labels = simulated_table(80, 39)
    file = Path(folder, "table.csv")
    pd.DataFrame(matrix).add_prefix("f").assign(label=labels.astype(int)).to_csv(file, index=False)
    analysis = {"classes": [0, 1], "validation": "cross_validation", "classifiers": "random_forest"}
    spec = {"cohort": {"table": file}, "analyses": [{"classification": analysis}]}
    own = partial(glandwise.run, spec, jobs=2, progress=False)
    folds = splits(stratified_folds(labels, np.arange(80), 3, 100, 0))
    forest, aucs = RandomForestClassifier(50, random_state=0), []

    def peer():
        aucs[:] = cross_val_score(forest, matrix, labels, cv=folds, scoring="roc_auc", n_jobs=2)

    theirs = seconds(peer, 2)
    assert abs(own()["classification/summary"]["auc"][0] - np.mean(aucs)) < 0.02
    return Race("Forest, 100 x 3 folds, 80 x 39, two cores", "scikit-learn", theirs, own, 2)


if __name__ == "__main__":
    print(race_pi([100] * 4, 50))
    print(race_pi([100] * 4, 50, ties=True, missing=True))
    print(race_pi([1000] * 4, 5))
    print(race_pi(np.geomspace(12, 90, 20).astype(int), 5, ties=True, missing=True))
    for race in (race_discriminability, race_sfs, *[race_mrmr] * bool(find_spec("pymrmr"))):
        print(race(400), race(4000), sep="\n", flush=True)
    with TemporaryDirectory() as folder:
        print(race_forest(folder))

"""PI, discriminability, sfs and mrmr beside scipy, scikit-learn and pymrmr, on simulated tables."""

import sys
from importlib.util import find_spec
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.stats import mannwhitneyu
from sklearn.feature_selection import SequentialFeatureSelector

from glandwise import stratified_folds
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
    own = seconds(lambda: PreparationInstability().score(matrix, sites, 0))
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
    own = seconds(lambda: [cross_validated_auc(*site) for site in sites])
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
    own = seconds(lambda: ForwardSelection().rank(matrix, labels, groups, top, 0))
    peer *= np.sum(FEATURES - np.arange(top)) / np.sum(peer_features - np.arange(top))
    work = f"`sfs`, {top} of {FEATURES}, {rows} rows"
    return Race(work, "scikit-learn", peer, own, 500, extrapolated=True)


def race_mrmr(rows):
    task = (*simulated_table(rows, FEATURES), np.arange(rows), 5, 0)
    assert Mrmr().rank(*task) == PyMrmr().rank(*task)
    peer, own = seconds(lambda: PyMrmr().rank(*task)), seconds(lambda: Mrmr().rank(*task), 10)
    return Race(f"`mrmr`, 5 of {FEATURES}, {rows} rows", "pymrmr", peer, own, 20)


if __name__ == "__main__":
    uneven = np.geomspace(12, 90, 20).astype(int)
    print(race_pi([20] * 4, 100))
    print(race_pi([100] * 4, 50))
    print(race_pi([100] * 4, 50, ties=True))
    print(race_pi([100] * 4, 50, ties=True, missing=True))
    print(race_pi([1000] * 4, 5))
    print(race_pi(uneven, 5))
    print(race_pi(uneven, 5, ties=True, missing=True))
    for rows in (80, 400, 4000):
        print(race_discriminability(rows))
        print(race_sfs(rows))
        print(race_mrmr(rows) if find_spec("pymrmr") else "pymrmr is not installed")

"""PI, discriminability, sfs and mrmr beside scipy, scikit-learn and pymrmr, on simulated tables."""

import runpy
from functools import partial
from importlib.util import find_spec
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from scipy.stats import mannwhitneyu
from sklearn.feature_selection import SequentialFeatureSelector

from glandwise.evaluation import stratified_folds
from glandwise_plugins.analyses.discriminability.single_feature_auc import cross_validated_auc
from glandwise_plugins.classifiers.qda import Qda
from glandwise_plugins.selectors.mrmr import Mrmr
from glandwise_plugins.selectors.pymrmr import PyMrmr
from glandwise_plugins.selectors.sfs import ForwardSelection
from glandwise_plugins.stability.pi import PreparationInstability
from timing import compare_times, leave_out, time_best, time_once

ORACLES = Path(__file__).resolve().parents[1] / "tests" / "statistics_oracles.py"
oracles = SimpleNamespace(**runpy.run_path(str(ORACLES)))
FEATURES, TOP, PEER_FEATURES = 242, 5, 8


def scipy_pi(matrix, samples):
    """One call for each pair of sites, over all draws and features."""
    draws = [
        matrix[sample.rows[np.nonzero(sample.drawn.T)[1].reshape(sample.drawn.shape[1], -1)]]
        for sample in samples
    ]
    tests = (mannwhitneyu(a, b, axis=1, nan_policy="omit") for a, b in combinations(draws, 2))
    return np.mean([test.pvalue < 0.05 for test in tests], axis=(0, 1))


def race_pi(sizes, peer_draws, untidy=False):
    sites = np.repeat([f"site {site}" for site in range(len(sizes))], sizes)
    matrix, _ = oracles.simulated_table(len(sites), FEATURES)
    rng = np.random.default_rng(0)
    if untidy:  # from 5 to 500 distinct values a feature
        matrix = np.round(matrix * np.geomspace(0.5, 60, FEATURES))
    part = PreparationInstability(draws=peer_draws)
    peer, expected = time_once(lambda: scipy_pi(matrix, part.samples(sites, 0)))
    np.testing.assert_allclose(part.score(matrix, sites, 0).values, expected)
    if untidy:  # scipy keeps its time on the full table: it is far slower once it omits NaN
        matrix[rng.random(matrix.shape) < 0.1] = np.nan
        expected = scipy_pi(matrix[:, ::40], part.samples(sites, 0))
        np.testing.assert_allclose(part.score(matrix[:, ::40], sites, 0).values, expected)
    own = partial(PreparationInstability().score, matrix, sites, 0)
    work = f"`pi`, {len(sites):,} x {FEATURES}, {len(sizes)} sites"
    if untidy:
        work += ", ties, NaN"
    return compare_times(work, "scipy", peer * 1000 / peer_draws, time_best(own), scaled=True)


def split_into_sites(rows):
    matrix, labels = oracles.simulated_table(rows, FEATURES)
    return [
        (matrix[site], labels[site], stratified_folds(labels[site], site, 3, 100, 0))
        for site in np.split(np.arange(rows), 4)
    ]


def time_peer_discriminability(rows):
    """scikit-learn's seconds, scaled from one feature, and that feature's AUC at each site."""
    sites = split_into_sites(rows)
    seconds, aucs = time_once(lambda: [oracles.lda_auc(x[:, 0], y, folds) for x, y, folds in sites])
    return seconds * FEATURES, aucs


def race_discriminability(rows):
    sites, (peer, expected) = split_into_sites(rows), time_peer_discriminability(rows)

    def own():
        return [cross_validated_auc(*site) for site in sites]

    np.testing.assert_allclose([aucs[0] for aucs in own()], expected)
    work = f"Discriminability, {rows:,} x {FEATURES}, 4 sites"
    return compare_times(work, "scikit-learn", peer, time_best(own), scaled=True)


def time_peer_sfs(rows):
    """scikit-learn's seconds, scaled by the candidates, and what it picks of a few features."""
    matrix, labels = oracles.simulated_table(rows, FEATURES)
    folds = oracles.splits(stratified_folds(labels, np.arange(rows), 3, 10, 0))
    selector = SequentialFeatureSelector(
        oracles.standardised(Qda()), n_features_to_select=TOP, scoring="roc_auc", cv=folds
    )
    seconds = time_once(lambda: selector.fit(matrix[:, :PEER_FEATURES], labels))[0]
    scale = np.sum(FEATURES - np.arange(TOP)) / np.sum(PEER_FEATURES - np.arange(TOP))
    return seconds * scale, selector.get_support(indices=True).tolist()


def race_sfs(rows):
    matrix, labels = oracles.simulated_table(rows, FEATURES)
    (peer, expected), task = time_peer_sfs(rows), (labels, np.arange(rows), TOP, 0)
    assert sorted(ForwardSelection().rank(matrix[:, :PEER_FEATURES], *task)) == expected
    own = time_best(partial(ForwardSelection().rank, matrix, *task))
    work = f"`sfs`, {TOP} of {FEATURES}, {rows:,} rows"
    return compare_times(work, "scikit-learn", peer, own, scaled=True)


def race_mrmr(rows):
    work = f"`mrmr`, {TOP} of {FEATURES}, {rows:,} rows"
    if not find_spec("pymrmr"):
        return leave_out(work, "pymrmr", "not installed")
    task = (*oracles.simulated_table(rows, FEATURES), np.arange(rows), TOP, 0)
    peer, own = partial(PyMrmr().rank, *task), partial(Mrmr().rank, *task)
    assert own() == peer()
    return compare_times(work, "pymrmr", time_best(peer), time_best(own))


def race(options):
    for case in options.sizes(
        ([20] * 4, 50),
        ([100] * 4, 50),
        ([100] * 4, 50, True),
        ([1000] * 4, 5),
        (np.geomspace(12, 90, 20).astype(int), 5, True),
    ):
        yield race_pi(*case)
    for each in (race_discriminability, race_sfs, race_mrmr):
        yield from map(each, options.sizes(80, 400, 4000))

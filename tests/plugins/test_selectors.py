import subprocess
import sys

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.stats import mannwhitneyu
from sklearn.base import clone
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.metrics import mutual_info_score, roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from glandwise import InputError, SelectTop
from glandwise.evaluation import stratified_folds
from glandwise_plugins.classifiers.lda import Lda
from glandwise_plugins.classifiers.qda import Qda
from glandwise_plugins.selectors.growing_qda import Columns, GrowingQda, add_feature
from glandwise_plugins.selectors.mrmr import Mrmr
from glandwise_plugins.selectors.pymrmr import PyMrmr
from glandwise_plugins.selectors.roc import Roc
from glandwise_plugins.selectors.sfs import ForwardSelection
from glandwise_plugins.selectors.wilcoxon import Wilcoxon
from statistics_oracles import simulated_table, splits, standardised, three_states

SELECTORS = [ForwardSelection(), Wilcoxon(), Roc(), Mrmr(), Mrmr(criterion="miq")]


def ranked(selector, matrix, labels, top=5, groups=None):
    return SelectTop(selector, top).fit(matrix, labels, groups).ranked_.tolist()


@pytest.fixture
def pymrmr():
    return pytest.importorskip("pymrmr")


@pytest.mark.parametrize("selector", SELECTORS)
def test_selectors_work_in_a_pipeline(selector):
    rng = np.random.default_rng(0)
    matrix, labels = rng.normal(size=(120, 30)), np.arange(120) % 2
    matrix[:, 17] += 3 * labels
    matrix[:, 0] = 1
    pipeline = clone(make_pipeline(SelectTop(selector, top=2), Lda().estimator(0)))
    assert cross_val_score(pipeline, matrix, labels, scoring="roc_auc").mean() > 0.9
    assert pipeline.fit(matrix, labels)[0].ranked_[0] == 17


@pytest.mark.parametrize("selector", SELECTORS)
def test_a_tie_goes_to_the_earlier_column(selector):
    matrix, labels = simulated_table(90, 12)
    best = matrix[:, ranked(selector, matrix, labels, top=1)]
    for copies in ([best, -best, 3 * best + 1], [3 * best + 1, -best, best]):
        assert ranked(selector, np.hstack([*copies, matrix]), labels, top=1) == [0]


@pytest.mark.parametrize("selector", SELECTORS)
def test_units_change_nothing(selector):
    matrix, labels = simulated_table(90, 12)
    rescaled = (matrix + np.tile([0, 1e7], 6)) * np.geomspace(1e-250, 1e250, 12)
    assert ranked(selector, rescaled, labels, 12) == ranked(selector, matrix, labels, 12)


def tied_and_missing():
    matrix, labels = simulated_table(80, 30)
    matrix[:, ::2] = matrix[:, ::2].round()
    matrix[np.random.default_rng(1).random(matrix.shape) < np.linspace(0, 0.3, 30)] = np.nan
    return matrix, labels


def test_wilcoxon_ranks_as_scipys_p():
    matrix, labels = tied_and_missing()
    p = mannwhitneyu(matrix[labels], matrix[~labels], nan_policy="omit").pvalue
    assert ranked(Wilcoxon(), matrix, labels, 30) == np.argsort(p, kind="stable").tolist()


def test_roc_ranks_as_scikit_learns_auc():
    matrix, labels = tied_and_missing()
    aucs = np.array([roc_auc_score(labels[~np.isnan(x)], x[~np.isnan(x)]) for x in matrix.T])
    expected = np.argsort(-np.abs(aucs - 0.5).round(12), kind="stable")
    assert ranked(Roc(), matrix, labels, 30) == expected.tolist()


@pytest.mark.parametrize("selector", [Wilcoxon(), Roc()])
def test_a_feature_that_one_class_lacks_is_not_ranked(selector):
    matrix, labels = simulated_table(40, 3)
    matrix[labels, 1] = np.nan
    assert sorted(ranked(selector, matrix, labels)) == [0, 2]
    assert ranked(selector, matrix[:, [1]], labels) == []


def plain_mrmr(matrix, labels, criterion, top):
    states = three_states(matrix).T
    relevance = np.array([mutual_info_score(x, labels) for x in states]) / np.log(2)
    picked, shared = [np.argmax(relevance)], []
    while len(picked) < top:
        shared.append([mutual_info_score(x, states[picked[-1]]) / np.log(2) for x in states])
        redundancy = np.mean(shared, axis=0)
        merit = relevance - redundancy if criterion == "mid" else relevance / (redundancy + 0.0001)
        merit[picked] = -np.inf
        picked.append(np.argmax(merit))
    return picked


@pytest.mark.parametrize("criterion", ["mid", "miq"])
def test_mrmr_agrees_with_a_plain_version(criterion):
    matrix, labels = simulated_table(300, 40)
    matrix[:, ::3] = np.exp(matrix[:, ::3])  # these have no low state
    expected = plain_mrmr(matrix, labels, criterion, 8)
    assert ranked(Mrmr(criterion=criterion), matrix, labels, 8) == expected


@pytest.mark.parametrize("criterion", ["mid", "miq"])
@pytest.mark.parametrize("seed", range(4))
def test_mrmr_picks_what_pymrmr_picks(pymrmr, criterion, seed):
    matrix, labels = simulated_table(300, 60, seed)
    matrix /= 1000  # pymrmr on its own would truncate these to 0
    expected = ranked(PyMrmr(criterion=criterion), matrix, labels, 8)
    assert ranked(Mrmr(criterion=criterion), matrix, labels, 8) == expected


def test_pymrmr_never_gives_the_label(pymrmr):
    matrix, labels = simulated_table(50, 3)
    assert sorted(PyMrmr().rank(matrix, labels, np.arange(50), 6, 0)) == [0, 1, 2]


def test_pymrmr_prints_nothing_and_swallows_nothing_else(pymrmr):
    script = """
import numpy as np
from glandwise_plugins.selectors.pymrmr import PyMrmr
print("before")
PyMrmr().rank(np.eye(6), np.arange(6) < 3, np.arange(6), 2, 0)
print("after")
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("before\nafter\n", "")


def test_without_pymrmr_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pymrmr", None)
    with pytest.raises(ValidationError, match="--no-build-isolation pymrmr"):
        PyMrmr()
    with pytest.raises(InputError, match="--no-build-isolation pymrmr"):
        ranked(PyMrmr.model_construct(), *simulated_table(20, 3))


def awkward_table():
    matrix, labels = simulated_table(90, 10, seed=2)
    matrix[:, 1] = matrix[:, 0]
    matrix[:, 2] *= 1e-9
    matrix[:, 3] = 1e12 * matrix[:, 3] + 1e15
    matrix[:, 4] = np.exp(2.5 * matrix[:, 4])  # any wider, and rounding orders its small values
    matrix[:, 5] = np.arange(90) == 0  # constant in training when row 0 is tested
    matrix[:, 6] = matrix[:, 6].round()
    matrix[labels, 7] = 0.5
    return matrix, labels


@pytest.mark.parametrize("picked", [[], [6], [0, 1, 4], [7, 5, 3, 2, 0]])
@pytest.mark.parametrize("regularization", [0.001, 0.3])
def test_each_candidates_auc_is_that_of_a_refitted_qda(picked, regularization):
    matrix, labels = awkward_table()
    qda = make_pipeline(StandardScaler(), QuadraticDiscriminantAnalysis(reg_param=regularization))
    left = [column for column in range(10) if column not in picked]
    for test in (np.arange(90) % 3 == 0, np.arange(90) % 3 == 1):
        columns = Columns.of(matrix)
        model = GrowingQda(columns, labels, test, regularization)
        for column in picked:
            add_feature([model], columns, column)
        expected = []
        for column in left:
            x = matrix[:, [*picked, column]]
            x[:, np.ptp(x[~test], axis=0) == 0] = 0  # it cancels, but rounding would break ties
            scores = qda.fit(x[~test], labels[~test]).decision_function(x[test])
            expected.append(roc_auc_score(labels[test], scores))
        np.testing.assert_allclose(model.candidate_aucs(np.array(left)), expected)


@pytest.mark.parametrize(
    ("table", "groups"),
    [(simulated_table(90, 8), np.arange(90) // 3), (awkward_table(), np.arange(90))],
)
def test_sfs_agrees_with_scikit_learn_on_the_same_folds(table, groups):
    folds = splits(stratified_folds(table[1], groups, 3, 2, 0))
    picked = ranked(ForwardSelection(repeats=2), *table, 4, groups)
    for top in (1, 4):
        peer = SequentialFeatureSelector(
            standardised(Qda()), n_features_to_select=top, scoring="roc_auc", cv=folds
        )
        assert sorted(picked[:top]) == peer.fit(*table).get_support(indices=True).tolist()


def test_sfs_picks_the_same_when_it_takes_the_features_in_blocks(monkeypatch):
    whole = ranked(ForwardSelection(repeats=2), *awkward_table(), 6)
    monkeypatch.setattr("glandwise_plugins.selectors.growing_qda.BLOCK_BYTES", 2000)
    assert ranked(ForwardSelection(repeats=2), *awkward_table(), 6) == whole


def test_sfs_finds_a_pair_that_works_only_together():
    rng = np.random.default_rng(0)
    matrix, labels = rng.normal(size=(200, 20)), np.arange(200) % 2 == 0
    matrix[:, 11] = matrix[:, 4] + 0.1 * matrix[:, 11] + labels
    matrix[:, 0] = np.where(np.arange(200) == 0, 1e200, matrix[:, 0])
    matrix[:, 1] = np.where(np.arange(200) == 1, 2, np.where(labels, 0.1 + 0.2, 0.3))
    assert ranked(ForwardSelection(), matrix, labels, 2) == [11, 4]


def test_sfs_takes_more_features_than_a_class_of_three_has_rows():
    matrix, labels = simulated_table(30, 8)[0], np.arange(30) < 3
    matrix[labels, 5] += 50
    picked = ranked(ForwardSelection(), matrix, labels, 8)
    assert (picked[0], sorted(picked)) == (5, list(range(8)))


@pytest.mark.parametrize(("rows", "patients"), [(1, 1), (2, 2), (5, 1)])
def test_sfs_says_when_a_class_is_too_small(rows, patients):
    groups = np.arange(30) // (rows // patients)
    with pytest.raises(InputError, match=f"{patients} positive patients"):
        ranked(ForwardSelection(), simulated_table(30, 8)[0], np.arange(30) < rows, groups=groups)

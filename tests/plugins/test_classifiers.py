import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.metrics import roc_auc_score

from glandwise import InputError
from glandwise_plugins.classifiers.lda import Lda
from glandwise_plugins.classifiers.logistic import Logistic
from glandwise_plugins.classifiers.qda import Qda
from glandwise_plugins.classifiers.random_forest import RandomForest
from glandwise_plugins.classifiers.ridge import Ridge
from glandwise_plugins.classifiers.svm import Svm
from statistics_oracles import simulated_table, standardised

CLASSIFIERS = [Lda(), Qda(), Svm(), Svm(kernel="rbf"), RandomForest(), Logistic(), Ridge()]
FOLD = SimpleNamespace(seed=0)


def scores(model, matrix):
    if hasattr(model, "decision_function"):
        return model.decision_function(matrix)
    return model.predict_proba(matrix)[:, 1]


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_more_features_than_rows_with_duplicates_and_constants(classifier):
    matrix, labels = simulated_table(160, 242)
    matrix[labels, :100] += 1.5
    matrix[:, 100:120], matrix[:, 120:130] = matrix[:, :20], 7
    model = clone(standardised(classifier)).fit(matrix[:60], labels[:60])
    model = pickle.loads(pickle.dumps(model))
    assert roc_auc_score(labels[60:], scores(model, matrix[60:])) > 0.9


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_a_feature_that_is_constant_within_each_class_separates_them(classifier):
    labels = np.arange(20) < 8
    model = standardised(classifier).fit(labels[:, None] * 1.0, labels)
    assert model.predict([[0.0], [1.0]]).tolist() == [False, True]


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_constant_features_give_one_finite_score(classifier):
    model = standardised(classifier).fit(np.ones((20, 3)), np.arange(20) < 8)
    assert np.ptp(scores(model, np.ones((4, 3)))) == 0


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_several_classes_are_told_apart(classifier):
    labels = np.arange(240) % 4
    matrix = np.random.default_rng(0).normal(size=(240, 5)) + 4 * np.eye(5)[labels]
    model = classifier.estimator(0).fit(matrix[:120], labels[:120])
    assert np.mean(model.predict(matrix[120:]) == labels[120:]) > 0.9
    score = getattr(model, "predict_proba", None) or model.decision_function
    assert score(matrix).shape == (240, 4)
    np.testing.assert_array_equal(score(matrix).argmax(axis=1), model.predict(matrix))


@pytest.mark.parametrize(("kind", "rows", "most"), [(Lda, 60, 30), (Qda, 20, 10)])
def test_a_covariance_of_too_many_features_is_refused(kind, rows, most):
    matrix, labels = np.random.default_rng(0).normal(size=(60, most + 1)), np.arange(60) < 20
    with pytest.raises(InputError, match=f"{most + 1} features to {rows} .* most {most}.*`ridge`"):
        kind().fit(matrix, labels, FOLD)
    few = slice(17, 23)  # the papers' five features are fitted to any cohort
    for plugin, part, own in [
        (kind(), matrix[:, :most], labels),
        (kind(), matrix[few, :5], labels[few]),
        (kind(regularization=0.1), matrix, labels),
    ]:
        expected = scores(plugin.estimator(0).fit(part, own), part)
        np.testing.assert_array_equal(scores(plugin.fit(part, own, FOLD), part), expected)


def test_qda_refuses_a_class_of_one_row():
    with pytest.raises(InputError, match="two training rows of each class"):
        Qda().fit(np.arange(5.0)[:, None], np.array([0, 0, 1, 1, 2]), FOLD)


def test_qda_is_scikit_learns_with_reg_param():
    matrix, labels = simulated_table(200, 6)
    own = Qda(regularization=0.2).estimator(0).fit(matrix, labels)
    peer = QuadraticDiscriminantAnalysis(reg_param=0.2).fit(matrix, labels)
    np.testing.assert_allclose(scores(own, matrix), scores(peer, matrix))


def test_lda_is_close_to_the_unregularised_one():
    matrix, labels = simulated_table(200, 6)
    own = standardised(Lda()).fit(matrix, labels)
    peer = LinearDiscriminantAnalysis().fit(matrix, labels)
    np.testing.assert_allclose(scores(own, matrix), scores(peer, matrix), atol=0.01)


def test_the_forest_follows_its_seed():
    matrix, labels = simulated_table(60, 6)
    a, same, other = (
        scores(RandomForest(trees=5).estimator(seed).fit(matrix, labels), matrix).tolist()
        for seed in (2**40, 2**40, 1)
    )
    assert a == same != other


@pytest.mark.parametrize(("seed", "leaf"), [(0, 1), (1, 1), (2, 4)])
def test_the_forest_is_scikit_learns(seed, leaf):
    from sklearn.ensemble import RandomForestClassifier

    rng = np.random.default_rng(seed)
    matrix, new = rng.normal(size=(2, 60, 9)).round(1)
    labels = matrix[:, 0] + rng.normal(size=60) > 0.5
    own = RandomForest(min_leaf_rows=leaf).estimator(seed).fit(matrix, labels)
    peer = RandomForestClassifier(50, min_samples_leaf=leaf, random_state=seed).fit(matrix, labels)
    np.testing.assert_allclose(own.predict_proba(new), peer.predict_proba(new), atol=1e-12)
    np.testing.assert_array_equal(own.predict(new), peer.predict(new))

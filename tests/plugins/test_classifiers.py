import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.metrics import roc_auc_score

from glandwise_plugins.classifiers.lda import Lda
from glandwise_plugins.classifiers.logistic import Logistic
from glandwise_plugins.classifiers.qda import Qda
from glandwise_plugins.classifiers.random_forest import RandomForest
from glandwise_plugins.classifiers.svm import Svm
from statistics_oracles import simulated_table, standardised

CLASSIFIERS = [Lda(), Qda(), Svm(), Svm(kernel="rbf"), RandomForest(), Logistic()]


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

"""The estimator behind `ridge`."""

from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_X_y

from glandwise import Floats, InputError
from glandwise_plugins.classifiers.calibration import calibrate
from glandwise_plugins.classifiers.least_squares import Regression
from glandwise_plugins.classifiers.normal_scores import NormalScores
from glandwise_plugins.classifiers.training_rows import TrainingRows


class RidgeModel(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Ridge regression of the class on normal scores, calibrated on held-out rows.

    With `penalty=None` an inner validation chooses it. If `adaptive`, a feature that is tied to the
    class is penalised less. `ordered` classes are learnt as the steps between them.
    """

    def __init__(
        self, penalty: float | None = None, adaptive: bool = True, ordered: bool = False
    ) -> None:
        self.penalty, self.adaptive, self.ordered = penalty, adaptive, ordered

    def fit(
        self, X: Floats, y: Any, patients: Any = None, sites: Any = None, families: Any = None
    ) -> Self:
        """`patients` and `sites` have a name for each row, and `families` one for each column."""
        X, y = check_X_y(X, y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        count, rows = len(self.classes_), TrainingRows.of(len(X), patients, sites)
        if count < 2:
            raise InputError("`ridge` needs training rows of at least two classes.")
        layout = np.eye(count)  # a row for each target, with its value for each class
        if self.ordered or count == 2:  # a target for each step: does the class lie beyond it?
            layout = np.triu(np.ones((count - 1, count)), 1)

        self.normal_scores_ = NormalScores.fit(X)
        scores = self.normal_scores_.transform(X)
        problem = Regression.of(scores, layout.T[labels], rows, families, self.adaptive)
        folds = rows.inner_folds(scores, labels)
        self.penalty_, held_out = problem.choose_penalty(folds, self.penalty)
        coefficients = problem.solve(np.array([self.penalty_]))[0]
        sd = problem.measure_spread(coefficients)
        slopes, intercepts = calibrate(held_out / sd, labels, rows.weights, layout)
        self.means_, self.intercept_ = problem.means, _contrast(intercepts)
        self.coef_ = _contrast(coefficients / sd * slopes @ layout)
        return self

    def decision_function(self, X: Floats) -> Floats:
        """The log odds of the second class; or for several, logits of shape (rows, classes)."""
        # Not a matrix product, whose rounding depends on the row: equal rows stay exactly tied.
        logits: Floats = np.einsum("ij,j...->i...", self._centre(X), self.coef_) + self.intercept_
        return logits

    def contributions(self, X: Floats) -> Floats:
        """Each feature's part of `decision_function`, beyond `intercept_`.

        The shape is (rows, features), or (rows, features, classes) for several classes.
        """
        parts: Floats = np.einsum("ij,j...->ij...", self._centre(X), self.coef_)
        return parts

    def predict_proba(self, X: Floats) -> Floats:
        """Of shape (rows, classes), in the order of `classes_`."""
        logits = self.decision_function(X)
        return softmax(np.outer(logits, [0, 1]) if logits.ndim == 1 else logits, axis=1)

    def predict(self, X: Floats) -> Any:
        """The likeliest class; or if they are ordered, the median class."""
        probabilities = self.predict_proba(X)
        if self.ordered:
            return self.classes_[np.argmax(probabilities.cumsum(axis=1) >= 0.5, axis=1)]
        return self.classes_[probabilities.argmax(axis=1)]

    def _centre(self, X: Floats) -> Floats:
        centred: Floats = self.normal_scores_.transform(check_array(X)) - self.means_
        return centred


def _contrast(logits: Floats) -> Floats:
    """Along the last axis: the second of two less the first, or each of several less their mean."""
    if logits.shape[-1] == 2:
        return np.asarray(logits[..., 1] - logits[..., 0])
    return np.asarray(logits - logits.mean(axis=-1, keepdims=True))

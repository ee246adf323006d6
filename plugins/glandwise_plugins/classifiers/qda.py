"""Quadratic discriminant analysis."""

from typing import Any

import numpy as np

from glandwise import Bools, Classifier, Floats, InputError, Ints
from glandwise.plugin import TrainingFold
from glandwise_plugins.classifiers.covariance import (
    LIGHT,
    TRUSTED,
    Regularization,
    RidgeCovariance,
    check_rows,
)


class Qda(Classifier):
    """Quadratic discriminant analysis: each class has its own covariance."""

    name = "qda"
    long_name = "quadratic discriminant analysis"
    targets = ("two_classes", "several_classes")
    trusted_types = TRUSTED
    regularization: Regularization = LIGHT

    def estimator(self, seed: int) -> Any:
        from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

        covariance = RidgeCovariance(self.regularization)
        return QuadraticDiscriminantAnalysis(solver="eigen", covariance_estimator=covariance, tol=0)

    def fit(self, inputs: Floats, labels: Bools | Ints, fold: TrainingFold) -> Any:
        """The fitted estimator. Raises `InputError` if a class has too few rows."""
        fewest = int(np.unique(labels, return_counts=True)[1].min())
        if fewest < 2:
            raise InputError("`qda` needs two training rows of each class, but a class has one.")
        kind = "training rows of the smallest class"
        check_rows(self.name, inputs.shape[1], fewest, kind, self.regularization)
        return self.estimator(fold.seed).fit(inputs, labels)

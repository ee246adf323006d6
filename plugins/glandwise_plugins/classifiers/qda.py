"""Quadratic discriminant analysis."""

from typing import Any

from glandwise import Classifier
from glandwise_plugins.classifiers.covariance import LIGHT, TRUSTED, Regularization, RidgeCovariance


class Qda(Classifier):
    """Quadratic discriminant analysis: each class has its own covariance."""

    name = "qda"
    long_name = "quadratic discriminant analysis"
    trusted_types = TRUSTED
    regularization: Regularization = LIGHT

    def estimator(self, seed: int) -> Any:
        from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

        covariance = RidgeCovariance(self.regularization)
        return QuadraticDiscriminantAnalysis(solver="eigen", covariance_estimator=covariance, tol=0)

"""Linear discriminant analysis."""

from typing import Any

from glandwise import Classifier
from glandwise_plugins.classifiers.covariance import LIGHT, TRUSTED, Regularization, RidgeCovariance


class Lda(Classifier):
    """Linear discriminant analysis: the classes share one covariance."""

    name = "lda"
    long_name = "linear discriminant analysis"
    trusted_types = TRUSTED
    regularization: Regularization = LIGHT

    def estimator(self, seed: int) -> Any:
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        covariance = RidgeCovariance(self.regularization)
        return LinearDiscriminantAnalysis(solver="lsqr", covariance_estimator=covariance)

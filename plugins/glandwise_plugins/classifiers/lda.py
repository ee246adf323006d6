"""Linear discriminant analysis."""

from typing import Any

from glandwise import Bools, Classifier, Floats, Ints
from glandwise.plugin import TrainingFold
from glandwise_plugins.classifiers.covariance import (
    LIGHT,
    TRUSTED,
    Regularization,
    RidgeCovariance,
    check_rows,
)


class Lda(Classifier):
    """Linear discriminant analysis: the classes share one covariance."""

    name = "lda"
    long_name = "linear discriminant analysis"
    targets = ("two_classes", "several_classes")
    trusted_types = TRUSTED
    regularization: Regularization = LIGHT

    def estimator(self, seed: int) -> Any:
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        covariance = RidgeCovariance(self.regularization)
        return LinearDiscriminantAnalysis(solver="lsqr", covariance_estimator=covariance)

    def fit(self, inputs: Floats, labels: Bools | Ints, fold: TrainingFold) -> Any:
        """The fitted estimator. Raises `InputError` if there are too few rows for the features."""
        check_rows(self.name, inputs.shape[1], len(inputs), "training rows", self.regularization)
        return self.estimator(fold.seed).fit(inputs, labels)

"""A penalised linear model on normal scores."""

from typing import Any

from pydantic import Field

from glandwise import Bools, Classifier, Floats, Ints
from glandwise.plugin import TrainingFold


class Ridge(Classifier):
    """Ridge regression on normal scores, for any number of features and classes.

    Each fold chooses the penalty and calibrates the probabilities on its own training rows.
    """

    name = "ridge"
    long_name = "ridge regression on rank-normalised features"
    targets = ("two_classes", "several_classes")
    trusted_types = (
        "glandwise_plugins.classifiers.normal_scores.NormalScores",
        "glandwise_plugins.classifiers.ridge_model.RidgeModel",
    )
    penalty: float | None = Field(
        None,
        ge=1e-4,
        le=1e4,
        description="The assumed ratio of noise to signal. Default: chosen by an inner validation.",
    )
    adaptive: bool = Field(
        True, description="Penalise features and families less if they are tied to the class."
    )

    def estimator(self, seed: int) -> Any:
        from glandwise_plugins.classifiers.ridge_model import RidgeModel

        return RidgeModel(self.penalty, self.adaptive)

    def fit(self, inputs: Floats, labels: Bools | Ints, fold: TrainingFold) -> Any:
        """The fitted estimator, whose inner validation keeps patients and sites whole."""
        model = self.estimator(fold.seed).set_params(ordered=fold.ordered)
        return model.fit(inputs, labels, fold.patients, fold.sites, fold.families)

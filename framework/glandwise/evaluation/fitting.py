"""Fitting inside a fold. Nothing here is given the test rows until it is fitted."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from glandwise.arrays import Bools, Floats, Ints
from glandwise.errors import blame
from glandwise.plugin.learning import Classifier


class Prediction(NamedTuple):
    """One entry a row. NaN where there is none."""

    scores: Floats
    """They rise with the positive class."""
    classes: Floats
    """1 for the positive class, and 0 for the negative."""
    probabilities: Floats

    def take(self, rows: Bools) -> "Prediction":
        return Prediction(*(part[rows] for part in self))


@dataclass(frozen=True)
class Model:
    """An estimator behind imputation by the training median, and standardisation."""

    classifier: str
    columns: Ints
    medians: Floats
    means: Floats
    scales: Floats
    estimator: Any
    odds_factor: float = 1
    """Corrects the probabilities, where the training rows had too many of one class."""

    def inputs(self, matrix: Floats) -> Floats:
        chosen = matrix[:, self.columns]
        return (np.where(np.isnan(chosen), self.medians, chosen) - self.means) / self.scales

    def predict(self, matrix: Floats) -> Prediction:
        inputs, estimator = self.inputs(matrix), self.estimator
        with blame(f"classifier '{self.classifier}'"):
            probabilities = np.full(len(inputs), np.nan)
            if hasattr(estimator, "predict_proba"):
                probabilities = estimator.predict_proba(inputs)[:, 1]
            # Probabilities round to exactly 0 and 1 far from the boundary, which would tie there.
            decides = hasattr(estimator, "decision_function")
            scores = estimator.decision_function(inputs) if decides else probabilities
            classes = estimator.predict(inputs)
            if self.odds_factor != 1 and hasattr(estimator, "predict_proba"):
                raised = self.odds_factor * probabilities
                probabilities = raised / (raised + 1 - probabilities)
                classes = probabilities > 0.5
            parts = scores, classes, probabilities
            return Prediction(*(np.asarray(part, float) for part in parts))


def fit_model(
    classifier: Classifier, matrix: Floats, labels: Bools, columns: Ints, seed: int
) -> Model | None:
    """None if the numbers admit no fit, such as a singular covariance."""
    chosen = matrix[:, columns]
    missing = np.isnan(chosen)
    medians = np.nanmedian(chosen, axis=0) if missing.any() else np.median(chosen, axis=0)
    filled = np.where(missing, medians, chosen)
    scales = np.where(np.ptp(filled, axis=0) > 0, filled.std(axis=0), 1)
    with blame(f"classifier '{classifier.name}'"):
        estimator = classifier.estimator(seed)
        model = Model(classifier.name, columns, medians, filled.mean(axis=0), scales, estimator)
        try:
            estimator.fit(model.inputs(matrix), labels.copy())
        except np.linalg.LinAlgError:
            return None
    return model

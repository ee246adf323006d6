"""Fitting inside a fold. Nothing here is given the test rows until it is fitted."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from glandwise.arrays import Bools, Floats, Ints
from glandwise.errors import blame
from glandwise.plugin.learning import Classifier


@dataclass(frozen=True)
class Model:
    """A classifier behind imputation by the training median, and standardisation."""

    classifier: Classifier
    columns: Ints
    pipeline: Any

    def predict(self, matrix: Floats) -> tuple[Floats, Bools]:
        """Scores that rise with the positive class, and the predicted classes."""
        inputs = matrix[:, self.columns]
        with blame(f"classifier '{self.classifier.name}'"):
            # Probabilities round to exactly 0 and 1 far from the boundary, which would tie there.
            if hasattr(self.pipeline, "decision_function"):
                scores = self.pipeline.decision_function(inputs)
            else:
                scores = self.pipeline.predict_proba(inputs)[:, 1]
            return np.asarray(scores, float), np.asarray(self.pipeline.predict(inputs), bool)


def fit_model(
    classifier: Classifier, matrix: Floats, labels: Bools, columns: Ints, seed: int
) -> Model | None:
    """None if the numbers admit no fit, such as a singular covariance."""
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    with blame(f"classifier '{classifier.name}'"):
        steps = SimpleImputer(strategy="median"), StandardScaler(), classifier.estimator(seed)
        try:
            return Model(classifier, columns, make_pipeline(*steps).fit(matrix[:, columns], labels))
        except np.linalg.LinAlgError:
            return None

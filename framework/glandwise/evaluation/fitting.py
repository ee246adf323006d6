"""Fitting inside a fold. Nothing here is given the test rows until it is fitted."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glandwise.arrays import Bools, Floats, Ints
from glandwise.errors import blame
from glandwise.plugin.learning import Classifier, TrainingFold

if TYPE_CHECKING:
    from glandwise.evaluation.pooling import Pooling

PROBED_CELLS = 4_000_000  # of the made-up rows that a model scores at once


class Prediction(NamedTuple):
    """What a model says of some rows. A value that it cannot give is NaN."""

    scores: Floats
    """They rise with the positive class or the hazard. Several classes have a column each."""
    classes: Floats
    """The number of the class, from 0."""
    probabilities: Floats
    """Of the positive class, or a column for each of several."""

    @classmethod
    def of_scores(cls, scores: Floats) -> Prediction:
        """A prediction that has scores, but no classes or probabilities."""
        return cls(scores, *np.full((2, len(scores)), np.nan))

    def take(self, rows: Bools | Ints) -> Prediction:
        """The prediction for some rows, chosen by flags or by indices."""
        return Prediction(*(part[rows] for part in self))

    @property
    def ranking(self) -> Floats:
        """One score for each row. For several classes, it rises towards the later ones."""
        return (
            self.scores if self.scores.ndim == 1 else self.scores @ np.arange(self.scores.shape[1])
        )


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
    classes: int = 2
    """How many there are, or 0 for the time to an event."""
    pooling: Pooling | None = None
    """How the scores of a slide's tiles become one."""

    def inputs(self, matrix: Floats) -> Floats:
        chosen = matrix[:, self.columns]
        return (np.where(np.isnan(chosen), self.medians, chosen) - self.means) / self.scales

    def predict(self, matrix: Floats) -> Prediction:
        inputs, estimator = self.inputs(matrix), self.estimator
        with blame(f"classifier '{self.classifier}'"):
            if not self.classes:
                return Prediction.of_scores(self._decide(inputs))
            classes = np.asarray(estimator.predict(inputs), float)
            chances = np.full((len(inputs), self.classes), np.nan)
            if has_chances := hasattr(estimator, "predict_proba"):
                chances = self._by_class(estimator.predict_proba(inputs))
            if self.classes > 2:
                return Prediction(
                    chances if has_chances else self._decide(inputs), classes, chances
                )
            probabilities = chances[:, 1]
            if self.odds_factor != 1 and has_chances:
                raised = self.odds_factor * probabilities
                probabilities = raised / (raised + 1 - probabilities)
                classes = (probabilities > 0.5).astype(float)
            return Prediction(self._decide(inputs), classes, probabilities)

    def contributions(self, matrix: Floats) -> Floats:
        """How far each feature moves each row's score, of shape (rows, features, scores).

        For a model that is no sum, this is the change from putting the feature at its median.
        """
        inputs, estimator = self.inputs(matrix), self.estimator
        with blame(f"classifier '{self.classifier}'"):
            if hasattr(estimator, "contributions"):
                parts = estimator.contributions(inputs)
            elif self.classes == 2 and hasattr(estimator, "coef_"):
                parts = inputs * np.ravel(estimator.coef_)
            else:
                return self._changes(inputs)
        if self.classes > 2:
            return self._by_class(parts if parts.ndim == 3 else parts[..., None] * [-1, 1])
        return np.asarray(parts, float)[..., None]

    @property
    def is_additive(self) -> bool:
        """Whether `contributions` costs no more than a prediction."""
        linear = self.classes == 2 and hasattr(self.estimator, "coef_")
        return linear or hasattr(self.estimator, "contributions")

    def _changes(self, inputs: Floats) -> Floats:
        rows, width = inputs.shape
        usual, whole = (self.medians - self.means) / self.scales, self._decide(inputs)
        changes = []
        for part in np.array_split(
            np.arange(width), min(inputs.size * width // PROBED_CELLS + 1, width)
        ):
            probes = np.repeat(inputs[:, None], len(part), axis=1)
            probes[:, np.arange(len(part)), part] = usual[part]
            without = self._decide(probes.reshape(-1, width)).reshape(rows, len(part), -1)
            changes.append(whole.reshape(rows, 1, -1) - without)
        return np.concatenate(changes, axis=1)

    def _decide(self, inputs: Floats) -> Floats:
        """Probabilities round to exactly 0 and 1 far from the boundary, which would tie there."""
        estimator = self.estimator
        if not self.classes:
            return np.asarray(estimator.predict(inputs), float)
        if hasattr(estimator, "decision_function"):
            scores = np.asarray(estimator.decision_function(inputs), float)
            if self.classes == 2:
                return scores
            scores = scores if scores.ndim == 2 else np.outer(scores, [-1, 1])
            return self._by_class(scores)
        if not hasattr(estimator, "predict_proba"):
            return np.full(len(inputs), np.nan)
        chances = self._by_class(estimator.predict_proba(inputs))
        return chances[:, 1] if self.classes == 2 else chances

    def _by_class(self, values: Floats) -> Floats:
        """With a last axis for every class, also for any that the training rows lacked."""
        if values.shape[-1] == self.classes:
            return np.asarray(values, float)
        full = np.zeros((*values.shape[:-1], self.classes))
        full[..., self.estimator.classes_] = values
        return full


def fit_model(
    classifier: Classifier,
    matrix: Floats,
    labels: NDArray[Any],
    columns: Ints,
    fold: TrainingFold,
    classes: int = 2,
) -> Model | None:
    """None if the numbers admit no fit, such as a singular covariance."""
    chosen = matrix[:, columns]
    missing = np.isnan(chosen)
    medians = np.median(chosen, axis=0)
    if (gappy := missing.any(axis=0)).any():
        medians[gappy] = np.nanmedian(chosen[:, gappy], axis=0)
    filled = np.where(missing, medians, chosen)
    scales = np.where(np.ptp(filled, axis=0) > 0, filled.std(axis=0), 1)
    model = Model(classifier.name, columns, medians, filled.mean(axis=0), scales, None, 1, classes)
    with blame(f"classifier '{classifier.name}'"):
        try:
            return replace(
                model, estimator=classifier.fit(model.inputs(matrix), labels.copy(), fold)
            )
        except np.linalg.LinAlgError:
            return None

"""Ridge regression with a penalty for each feature, and the choice of its overall strength."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from glandwise import Bools, Floats, Ints
from glandwise_plugins.classifiers.family_weights import weigh_families
from glandwise_plugins.classifiers.normal_equations import Equations, form_equations
from glandwise_plugins.classifiers.training_rows import TrainingRows, number_names

PENALTIES = 10 ** np.arange(-1.5, 1.6, 0.5)
USUAL_PENALTY, DECADES = 2.0, 0.75  # the centre and sd of the prior
PRIOR_EVIDENCE = 2.0  # added to a feature's z^2 against the targets, for its prior variance
MOST_FAMILIES = 30  # each needs a matrix of rows by rows
ROUNDING = 1e-20  # a smaller sum of squares is noise


@dataclass(frozen=True)
class Regression:
    """Targets of shape (rows, targets), to be predicted from scores of shape (rows, features)."""

    scores: Floats
    targets: Floats
    rows: TrainingRows
    families: Ints | None
    """Each feature's family, numbered from 0. With None, all features have the same penalty."""

    @classmethod
    def of(
        cls, scores: Floats, targets: Floats, rows: TrainingRows, families: Any, adaptive: bool
    ) -> Self:
        """From any names of families. Without names, all features are one family."""
        numbers = number_names(families, scores.shape[1], "families")
        return cls(scores, targets, rows, numbers if adaptive else None)

    def take(self, rows: Bools) -> Self:
        """The same problem on some of the rows."""
        scores, targets = self.scores[rows], self.targets[rows]
        return replace(self, scores=scores, targets=targets, rows=self.rows.take(rows))

    @property
    def means(self) -> Floats:
        """The scores of the average patient."""
        means: Floats = self.rows.weights @ self.scores / self.rows.weights.sum()
        return means

    def prepare(self) -> tuple[Equations, Floats, Floats]:
        """The equations of the centred scores, their families' weights, and each feature's scale.

        A larger scale is a smaller penalty. The scaled features' variances add up to 1, so a
        penalty is the ratio of noise to signal, whatever the number of rows and features.
        """
        design = self.rows.centre(self.scores)
        targets = self.rows.centre(self.targets)
        variances = np.einsum("ij,ij->j", design, design) / self.rows.weights.sum()
        priors = 1.0 * (variances > ROUNDING)
        if self.families is not None:
            noise = variances * np.sum(targets**2) + ROUNDING
            priors *= PRIOR_EVIDENCE + np.sum((targets.T @ design) ** 2, axis=0) / noise
        scales = np.sqrt(priors / max(priors @ variances, ROUNDING))
        design *= scales
        families = np.zeros(len(scales), np.int64) if self.families is None else self.families
        sizes = np.bincount(families, scales**2 * variances).astype(float)
        if not 1 < np.count_nonzero(sizes) <= MOST_FAMILIES:
            return form_equations(design, targets, np.zeros_like(families)), np.ones(1), scales
        equations = form_equations(design, targets, families)
        weights = weigh_families(equations, sizes, USUAL_PENALTY)
        return equations, weights, scales * np.sqrt(weights)[families]

    def solve(self, penalties: Floats) -> Floats:
        """The scores' coefficients, of shape (penalties, features, targets)."""
        equations, weights, scales = self.prepare()
        found = scales[:, None] * equations.solve(weights, penalties)
        return np.array(np.hsplit(found, len(penalties)))

    def measure_spread(self, coefficients: Floats) -> float:
        """The sd of the rows' own predictions, or 1 if they do not vary."""
        predictions = self.scores @ coefficients - self.means @ coefficients
        variance = np.mean(np.average(predictions**2, axis=0, weights=self.rows.weights))
        return float(np.sqrt(variance)) if variance > ROUNDING else 1.0

    def choose_penalty(self, folds: list[Bools], fixed: float | None) -> tuple[float, Floats]:
        """The penalty, unless it is `fixed`, and the predictions that it gives for held-out rows.

        The best penalty of a small cohort is mostly luck. So each is weighted by the likelihood of
        its predictions and by a prior, and the one nearest to their weighted mean is taken.
        """
        penalties = PENALTIES if fixed is None else np.array([fixed])
        predictions = np.zeros((len(penalties), *self.targets.shape))
        for test in folds:
            train = self.take(~test)
            predictions[:, test] = (self.scores[test] - train.means) @ train.solve(penalties)
        decades = np.log10(penalties / USUAL_PENALTY)
        weights = softmax(self._log_likelihoods(predictions) - (decades / DECADES) ** 2 / 2)
        best = np.abs(decades - weights @ decades).argmin()
        return float(penalties[best]), predictions[best]

    def _log_likelihoods(self, predictions: Floats) -> Floats:
        """Of the targets, given each penalty's predictions at their best positive scale."""
        targets = self.rows.centre(self.targets).ravel()
        centred = np.array([self.rows.centre(each).ravel() for each in predictions])
        squares = np.sum(centred**2, axis=1) * (targets @ targets) + ROUNDING
        unexplained = 1 - np.maximum(centred @ targets, 0) ** 2 / squares
        likelihoods: Floats = -self.rows.weights.sum() / 2 * np.log(np.maximum(unexplained, 1e-6))
        return likelihoods

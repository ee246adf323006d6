"""One score for a bag of tiles, such as a slide."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from glandwise.arrays import Bools, Floats, Ints
from glandwise.evaluation.fitting import Prediction

TENTH = 10
TOP_OF_MANY = 1.754983  # the mean of the highest tenth of a standard normal distribution


@dataclass(frozen=True)
class Pooling:
    by: Literal["image", "patient"] = "image"
    how: Literal["top", "mean"] = "top"
    usual_excess: float = 0
    """Of a bag's score over its mean. It stands in where a bag has only one tile."""
    calibration: tuple[float, float] | None = None
    """The slope and intercept that give the log odds of the positive class."""

    def scores(self, tiles: Floats, bags: Ints) -> Floats:
        """`bags` numbers each tile's bag, from 0 and without gaps."""
        if self.how == "mean":
            return _means(tiles, bags)
        return _means(tiles, bags) + np.nan_to_num(_excess(tiles, bags), nan=self.usual_excess)

    def predict(self, tiles: Prediction, bags: Ints) -> Prediction:
        if tiles.scores.ndim > 1:
            scores = _means(tiles.scores, bags)
            return Prediction(
                scores, scores.argmax(axis=1) * 1.0, _means(tiles.probabilities, bags)
            )
        scores = self.scores(tiles.scores, bags)
        if self.calibration is None:
            return Prediction.of_scores(scores)
        chances = expit(np.polyval(self.calibration, scores))
        return Prediction(scores, (chances > 0.5).astype(float), chances)

    def fitted(self, tiles: Floats, bags: Ints, labels: Bools | None, odds: float) -> Self:
        """From the held-out scores of training tiles, and their labels if there are two classes."""
        from sklearn.linear_model import LogisticRegression

        excess = _excess(tiles, bags)
        pooling = replace(self, usual_excess=float(np.nanmean(excess)) if np.any(excess > 0) else 0)
        if labels is None or labels.all() or not labels.any():
            return pooling
        scores, positive = pooling.scores(tiles, bags), _means(labels.astype(float), bags) > 0
        centre, scale = scores.mean(), scores.std() or 1
        line = LogisticRegression(C=10).fit((scores[:, None] - centre) / scale, positive)
        slope = max(line.coef_.item(), 0) / scale
        intercept = line.intercept_.item() - slope * centre + np.log(odds)
        return replace(pooling, calibration=(float(slope), float(intercept)))


def in_top_tenth(tiles: Floats, bags: Ints) -> Bools:
    """Every bag has at least one such tile."""
    ranks = pd.Series(tiles).groupby(bags).rank(method="first", ascending=False).to_numpy()
    return np.asarray(ranks <= -(-np.bincount(bags) // TENTH)[bags])


def _excess(tiles: Floats, bags: Ints) -> Floats:
    """How far each bag's highest tenth lies above its mean. It is NaN for a single tile.

    The highest of a few tiles is lower than the highest tenth of many, so the plain excess would
    tell the size of a slide. It is scaled by what normal scores give (Blom 1958).
    """
    top, counts = in_top_tenth(tiles, bags), np.bincount(bags)
    ranks = pd.Series(bags[top]).groupby(bags[top]).cumcount().to_numpy() + 1
    expected = _means(-ndtri((ranks - 0.375) / (counts[bags[top]] + 0.25)), bags[top])
    excess = _means(tiles[top], bags[top]) - _means(tiles, bags)
    return np.asarray(excess * TOP_OF_MANY / np.where(counts > 1, expected, np.nan))


def _means(values: Floats, bags: Ints) -> Floats:
    means = pd.DataFrame(values).groupby(bags).mean().to_numpy()
    return means if values.ndim > 1 else means[:, 0]

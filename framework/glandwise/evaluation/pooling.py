"""One score for a bag of tiles, such as a slide."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, Self

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from glandwise.arrays import Bools, Floats, Ints
from glandwise.evaluation.fitting import Prediction

TENTH = 10
SIZES, LEAST_BAGS = 8, 5
TOP_OF_MANY = 1.754983  # the mean of the highest tenth of a standard normal distribution


@dataclass(frozen=True)
class Pooling:
    by: Literal["image", "patient"] = "image"
    how: Literal["top", "mean"] = "top"
    shortfalls: tuple[tuple[int, float], ...] = ((1, 0),)
    """Numbers of tiles, each with how much lower such a bag scores than a large one."""
    calibration: tuple[float, float] | None = None
    """The slope and intercept that give the log odds of the positive class."""

    def scores(self, tiles: Floats, bags: Ints) -> Floats:
        """`bags` numbers each tile's bag, from 0 and without gaps."""
        if self.how == "mean":
            return _means(tiles, bags)
        sizes, shortfalls = np.transpose(self.shortfalls)
        return _top(tiles, bags) + np.interp(np.log(np.bincount(bags)), np.log(sizes), shortfalls)

    def predict(self, tiles: Prediction, bags: Ints) -> Prediction:
        if tiles.scores.ndim > 1:
            scores = _means(tiles.scores, bags)
            return Prediction(
                scores, scores.argmax(axis=1).astype(float), _means(tiles.probabilities, bags)
            )
        scores = self.scores(tiles.scores, bags)
        if self.calibration is None:
            return Prediction.of_scores(scores)
        chances = np.asarray(expit(np.polyval(self.calibration, scores)), float)
        return Prediction(scores, (chances > 0.5).astype(float), chances)

    def fitted(self, tiles: Floats, bags: Ints, labels: Bools | None, odds: float) -> Self:
        """From the held-out scores of training tiles, and their labels if there are two classes."""
        from sklearn.linear_model import LogisticRegression

        pooling = replace(self, shortfalls=_shortfalls(tiles, bags, labels))
        if labels is None or labels.all() or not labels.any():
            return pooling
        scores, positive = pooling.scores(tiles, bags), _means(labels.astype(float), bags) > 0
        centre, scale = scores.mean(), scores.std() or 1
        line = LogisticRegression(alpha=0.1).fit((scores[:, None] - centre) / scale, positive)
        slope = max(line.coef_.item(), 0) / scale
        intercept = line.intercept_.item() - slope * centre + np.log(odds)
        return replace(pooling, calibration=(float(slope), float(intercept)))


def in_top_tenth(tiles: Floats, bags: Ints) -> Bools:
    """Every bag has at least one such tile."""
    ranks = pd.Series(tiles).groupby(bags).rank(method="first", ascending=False).to_numpy()
    return np.asarray(ranks <= -(-np.bincount(bags) // TENTH)[bags])


def _top(tiles: Floats, bags: Ints) -> Floats:
    """The mean of each bag's highest tenth.

    The highest of a few tiles is lower than the highest tenth of many, so the plain mean would tell
    the size of a slide. Its excess over the bag's mean is scaled by normal scores (Blom 1958).
    """
    top, counts = in_top_tenth(tiles, bags), np.bincount(bags)
    ranks = pd.Series(bags[top]).groupby(bags[top]).cumcount().to_numpy() + 1
    expected = _means(-ndtri((ranks - 0.375) / (counts[bags[top]] + 0.25)), bags[top])
    means, scales = _means(tiles, bags), TOP_OF_MANY / np.where(counts > 1, expected, 1)
    return np.asarray(means + (_means(tiles[top], bags[top]) - means) * scales)


def _shortfalls(tiles: Floats, bags: Ints, labels: Bools | None) -> tuple[tuple[int, float], ...]:
    """Neighbouring tiles are alike, so a small slide scores lower than even normal scores say.

    By how much is measured on runs of tiles within larger bags: negative ones, if there are enough.
    """
    counts = np.bincount(bags)
    places = pd.Series(bags).groupby(bags).cumcount().to_numpy()
    is_negative = np.ones(len(counts), bool) if labels is None else np.bincount(bags, labels) == 0

    def mean_score(size: int, among: Bools) -> float:
        used = among[bags] & (places < counts[bags] // size * size)
        keys = bags[used] * counts.max() + places[used] // size
        firsts, runs = np.unique(keys, return_index=True, return_inverse=True)[1:]
        owners = np.unique(bags[used][firsts], return_inverse=True)[1]
        return float(_means(_top(tiles[used], runs), owners).mean())

    largest = np.quantile(counts, 0.9, method="lower")
    sizes, steps = sorted({*np.rint(np.geomspace(1, largest, SIZES)).astype(int).tolist()}), [0.0]
    for larger, smaller in pairwise(sizes[::-1]):
        among = counts >= larger
        among &= is_negative if np.sum(among & is_negative) >= LEAST_BAGS else True
        steps.append(steps[-1] + mean_score(larger, among) - mean_score(smaller, among))
    return tuple(zip(sizes, steps[::-1], strict=True))


def _means(values: Floats, bags: Ints) -> Floats:
    means = pd.DataFrame(values).groupby(bags).mean().to_numpy()
    return means if values.ndim > 1 else means[:, 0]

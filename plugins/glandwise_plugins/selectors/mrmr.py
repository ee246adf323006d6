"""Minimum redundancy, maximum relevance (Peng, Long and Ding 2005)."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from glandwise import Bools, Floats, Ints, Selector
from glandwise_plugins.selectors.ranking import best_column
from glandwise_plugins.selectors.scaling import unit_scaled

Criterion = Annotated[
    Literal["mid", "miq"],
    Field(description="Relevance minus redundancy (mid), or relevance over redundancy (miq)."),
]


class Mrmr(Selector):
    """Features that say much about the class and little about those already picked.

    Both are measured as mutual information, on features cut into three states.
    """

    name = "mrmr"
    long_name = "minimum redundancy maximum relevance"
    criterion: Criterion = "mid"

    def rank(self, matrix: Floats, labels: Bools, groups: Ints, top: int, seed: int) -> list[int]:
        states = three_states(matrix).T
        indicators = (states[:, None] == np.arange(3)[:, None]).astype(float, order="C")
        relevance = mutual_information(indicators, np.array([~labels, labels], float))
        picked, shared = [best_column(relevance, [])], np.zeros(len(states))
        while len(picked) < top:
            shared += mutual_information(indicators, indicators[picked[-1]])
            picked.append(best_column(self._merit(relevance, shared / len(picked)), picked))
        return picked

    def _merit(self, relevance: Floats, redundancy: Floats) -> Floats:
        if self.criterion == "mid":
            return relevance - redundancy
        return relevance / (redundancy + 0.0001)


def three_states(matrix: Floats) -> Ints:
    """0 below a column's mean - sd, 2 above its mean + sd, and 1 from one to the other."""
    scaled = unit_scaled(matrix)
    mean, sd = scaled.mean(axis=0), scaled.std(axis=0, ddof=1)
    states: Ints = np.add(scaled >= mean - sd, scaled > mean + sd, dtype=np.int64)
    return states


def mutual_information(features: Floats, other: Floats) -> Floats:
    """In bits, from 0/1 indicators of shape (features, states, rows) and (states, rows)."""
    rows = other.shape[1]
    joint = (features.reshape(-1, rows) @ other.T).reshape(len(features), -1, len(other))
    by_chance = joint.sum(axis=2, keepdims=True) * other.sum(axis=1) / rows
    ratios = np.divide(joint, by_chance, out=np.ones_like(joint), where=joint > 0)
    bits: Floats = np.sum(joint * np.log2(ratios), axis=(1, 2)) / rows
    return bits

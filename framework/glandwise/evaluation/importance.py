"""Which features carry a model on rows that it has not seen."""

import numpy as np

from glandwise.arrays import Floats, Texts
from glandwise.evaluation.fitting import Model
from glandwise.evaluation.samples import Samples

MOST_WORK = 10_000_000  # rows times features squared, for a model that is no sum
LEAST_ROWS = 12


def importance_in(model: Model, rows: Samples, outcomes: Floats) -> Floats:
    """For each of the model's features: its importance, then its slope on each score.

    A feature's importance is its part of the correlation, within sites, between the scores and
    the outcome. The parts add up, so features that say the same share their credit, and noise
    that the model has learnt gets none.
    """
    if not model.is_additive:
        step = len(rows) // max(MOST_WORK // len(model.columns) ** 2, LEAST_ROWS) + 1
        some = np.argsort(outcomes @ np.arange(1, outcomes.shape[1] + 1), kind="stable")[::step]
        rows, outcomes = rows.take(some), outcomes[some]
    parts = _within(model.contributions(rows.matrix), rows.sites)
    inputs, outcomes = _within(model.inputs(rows.matrix), rows.sites), _within(outcomes, rows.sites)
    spread = np.sqrt(np.sum(parts.sum(axis=1) ** 2) * np.sum(outcomes**2))
    importance = np.einsum("rfs,rs->f", parts, outcomes) / (spread or np.nan)
    return np.column_stack([importance, np.einsum("rfs,rf->fs", parts, inputs) / len(rows)])


def _within(values: Floats, sites: Texts) -> Floats:
    centred = np.array(values)
    for own in sites == np.unique(sites)[:, None]:
        centred[own] -= centred[own].mean(axis=0)
    return centred

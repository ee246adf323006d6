"""Calls a selector, with or without weights, and holds it to its contract."""

import numpy as np

from glandwise.arrays import Bools, Floats, Ints
from glandwise.errors import PluginError, blame
from glandwise.evaluation.missing import fill_with_medians, find_informative_columns
from glandwise.plugin.learning import Selector

COPIES = 4  # shuffled in different ways, so that the luck of one shuffle matters little


def top_features(
    selector: Selector,
    matrix: Floats,
    labels: Bools,
    groups: Ints,
    top: int,
    seed: int,
    weights: Floats | None = None,
) -> Ints:
    """Up to `top` columns, the best first. Constant and mostly missing ones are never among them.

    A feature with a weight under 1 looks that much weaker to the selector: see `weakened`.
    """
    candidates = np.flatnonzero(find_informative_columns(matrix))
    matrix, top = matrix[:, candidates], min(top, len(candidates))
    if not top:
        return candidates
    if not selector.handles_missing:
        matrix = fill_with_medians(matrix)
    if weights is not None and np.any(weights[candidates] < 1):
        matrix = weaken_features(matrix, weights[candidates], np.random.default_rng(seed))
        labels, groups = np.tile(labels, COPIES), np.tile(groups, COPIES)
    with blame(culprit := f"selector '{selector.name}'"):
        own = np.ascontiguousarray(matrix), labels.copy(), groups.copy()
        ranked = list(selector.rank(*own, top, seed))[:top]
    if len(set(ranked) & set(range(len(candidates)))) != len(ranked):
        raise PluginError(f"{culprit} must rank distinct columns, but gave {ranked}")
    return candidates.take(np.array(ranked, int))


def weaken_features(matrix: Floats, weights: Floats, rng: np.random.Generator) -> Floats:
    """Copies of the rows, where each feature keeps its own value in a share of them, its weight.

    Elsewhere it takes another row's. Its distribution stays, and its AUC's distance from 0.5
    shrinks by the weight, whichever selector looks at it.
    """
    own = np.tile(matrix, (COPIES, 1))
    others = matrix[np.concatenate([rng.permutation(len(matrix)) for _ in range(COPIES)])]
    lots = (rng.random(len(matrix)) + np.arange(COPIES)[:, None] / COPIES) % 1
    return np.where(lots.reshape(-1, 1) < weights, own, others)

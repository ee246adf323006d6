"""Applies a stability metric to reference rows."""

import numpy as np

from glandwise.errors import PluginError, blame
from glandwise.evaluation.missing import known_mean
from glandwise.evaluation.samples import Samples
from glandwise.plugin.learning import Instability, StabilityMetric


def score_instability(metric: StabilityMetric, samples: Samples, seed: int) -> Instability:
    """Compare the sites within each class, and average the classes' scores.

    Args:
        metric: The plugin that compares sites.
        samples: One row for each patient. Rows without a class may be any mix of classes, so they
            count only if no row has one.
        seed: For the metric's random numbers.
    """
    classes = np.unique(samples.targets).tolist()
    if not classes:
        nothing = np.full(samples.matrix.shape[1], np.nan)
        return Instability(nothing, notes=["There are no reference rows."])
    if len(classes) == 1:
        return _checked(metric, samples, seed)
    parts = {
        name: _checked(metric, samples.take(samples.targets == name), seed)
        for name in classes
        if name
    }
    notes = ["Rows without a class are left out."] if "" in classes else []
    notes += [f"Within '{name}': {note}" for name, part in parts.items() for note in part.notes]
    return _averaged(list(parts.values()), notes)


def _averaged(parts: list[Instability], notes: list[str]) -> Instability:
    values, worst = [part.values for part in parts], None
    if all(part.worst_sites is not None for part in parts):
        named = np.array([part.worst_sites for part in parts])
        highest = np.nan_to_num(values, nan=-np.inf).argmax(axis=0)
        worst = named[highest, np.arange(len(highest))].tolist()
    pairs = {
        pair: known_mean([part.pairs[pair] for part in parts if pair in part.pairs])
        for pair in sorted({pair for part in parts for pair in part.pairs})
    }
    return Instability(known_mean(values), worst, notes, pairs)


def _checked(metric: StabilityMetric, samples: Samples, seed: int) -> Instability:
    with blame(culprit := f"stability metric '{metric.name}'"):
        found = metric.score(samples.matrix.copy(), samples.sites.copy(), seed)
    if not isinstance(found, Instability) or any(
        np.shape(values) != samples.matrix.shape[1:]
        for values in (found.values, *found.pairs.values())
    ):
        raise PluginError(f"{culprit} must give an Instability with one value a feature")
    return found

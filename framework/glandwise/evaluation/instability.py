"""Applies a stability metric to reference rows."""

import numpy as np

from glandwise.errors import PluginError, blame
from glandwise.evaluation.samples import Samples
from glandwise.plugin.learning import Instability, StabilityMetric


def instability(metric: StabilityMetric, samples: Samples, seed: int) -> Instability:
    """Sites are compared within each class, and the classes' scores are averaged."""
    count, classes = samples.matrix.shape[1], np.unique(samples.targets)
    if not len(classes):
        return Instability(np.full(count, np.nan), notes=["There are no reference rows."])
    parts = [_checked(metric, samples.take(samples.targets == name), seed) for name in classes]
    if len(parts) == 1:
        return parts[0]
    values = np.ma.masked_invalid([part.values for part in parts])
    worst = None
    if all(part.worst_sites is not None for part in parts):
        named = np.array([part.worst_sites for part in parts])
        worst = named[values.filled(-np.inf).argmax(axis=0), np.arange(count)].tolist()
    notes = [
        f"Within '{name}': {note}"
        for name, p in zip(classes, parts, strict=True)
        for note in p.notes
    ]
    return Instability(values.mean(axis=0).filled(np.nan), worst, notes)


def _checked(metric: StabilityMetric, samples: Samples, seed: int) -> Instability:
    with blame(culprit := f"stability metric '{metric.name}'"):
        found = metric.score(np.ascontiguousarray(samples.matrix), samples.sites, seed)
    if not isinstance(found, Instability) or np.shape(found.values) != samples.matrix.shape[1:]:
        raise PluginError(f"{culprit} must give an Instability with one value a feature")
    return found

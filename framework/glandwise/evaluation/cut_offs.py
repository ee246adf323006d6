"""Whether a model's predicted classes hold at the sites that it never saw."""

from collections.abc import Iterator

import numpy as np

from glandwise.arrays import Floats, Ints
from glandwise.evaluation.learner import ModelName
from glandwise.evaluation.measures import Measures
from glandwise.messages import listing

GOOD_AUC, LOPSIDED = 0.7, 0.4
LEAST_TESTED, LEAST_OF_A_CLASS = 20, 5


def cut_off_cautions(measures: Measures, model: ModelName) -> Iterator[str]:
    """Sentences on the held-out sites at which `model` calls far too many regions one class.

    They name only sites at which, by the `measures`, it ranks well.
    """
    names = measures.target.names
    if measures.settings.repeated or not names:
        return
    judged, favoured, sites = 0, [], []
    for number in measures.folds(model):
        fold, auc = measures.tested[number], measures.of_fold(model, number)[0]
        labels, found = measures.target.labels(fold.rows).astype(np.int64), fold.predictions[model]
        is_mixed = np.sum(np.bincount(labels) >= LEAST_OF_A_CLASS) >= 2
        if found and is_mixed and len(labels) >= LEAST_TESTED:
            judged += 1
            if auc >= GOOD_AUC and (lean := _find_lean(labels, found.classes, names)):
                favoured.append(lean[0])
                sites.append(f"{fold.split.fold} ({lean[1]}, AUC {auc:.2f})")
    if len(sites) == judged > 1 and len(set(favoured)) == 1:
        yield (
            f"At every site the cut-off favours '{favoured[0]}', as it does if that class is the "
            f"commonest: {listing(sites, 3)}. The scores rank regions well, so choose a cut-off "
            "that suits your purpose."
        )
    elif sites:
        yield (
            f"The cut-off does not carry to {listing(sites, 3)}. The scores rank regions well, but "
            "at a new site the predicted classes need a cut-off of its own."
        )


def _find_lean(labels: Ints, said: Floats, names: tuple[str, ...]) -> tuple[str, str] | None:
    """The class that is called too often, if any, and the evidence."""
    if len(names) == 2:
        specificity, sensitivity = (np.mean(said[labels == n] == n) for n in range(2))
        evidence = f"sensitivity {sensitivity:.2f}, specificity {specificity:.2f}"
        is_lopsided = abs(sensitivity - specificity) > LOPSIDED
        return (names[int(sensitivity > specificity)], evidence) if is_lopsided else None
    called, true = (np.mean(e[:, None] == np.arange(len(names)), axis=0) for e in (said, labels))
    most = int(np.argmax(called - true))
    evidence = f"{called[most]:.0%} are called '{names[most]}' and {true[most]:.0%} are so"
    return (names[most], evidence) if np.maximum(called - true, 0).sum() > LOPSIDED else None

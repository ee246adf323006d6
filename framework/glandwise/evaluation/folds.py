"""Ways to split rows. No patient is ever on both sides."""

from dataclasses import dataclass

import numpy as np

from glandwise.arrays import Bools, Ints, Texts


@dataclass(frozen=True)
class Split:
    """Masks over a dataset's rows. A row may be in neither."""

    repeat: int
    fold: str
    train: Bools
    test: Bools


def stratified_folds(labels: Bools, groups: Ints, folds: int, repeats: int, seed: int) -> Ints:
    """The test fold of each row in each repeat, of shape (repeats, rows).

    Groups stay whole. Those with only negatives, with both classes and with only positives are
    shuffled and dealt out in that order, so each class is spread as evenly as groups allow.
    """
    _, group = np.unique(groups, return_inverse=True)
    positives, rows = np.bincount(group, labels), np.bincount(group)
    stratum = (positives > 0).astype(int) + (positives == rows)
    lots = np.random.default_rng(seed).random((repeats, len(rows)))
    places = np.argsort(np.argsort(stratum + lots, axis=1), axis=1)
    return np.ascontiguousarray((places % folds)[:, group], np.int64)


def hold_out_sites(sites: Texts, patients: Texts, tested: Bools) -> list[Split]:
    """One split for each site with `tested` rows. Its patients' rows elsewhere do not train."""
    return [
        Split(0, str(site), ~np.isin(patients, patients[sites == site]), tested & (sites == site))
        for site in np.unique(sites[tested])
    ]

"""Ways to split rows. No patient is ever on both sides."""

from dataclasses import dataclass

import numpy as np

from glandwise.arrays import Bools, Ints, Texts


@dataclass(frozen=True)
class Fold:
    """The rows that are tested, and the sites and patients that nothing may learn from."""

    repeat: int
    fold: str
    sites: frozenset[str]
    patients: frozenset[str]
    test: Bools

    def training(self, sites: Texts, patients: Texts) -> Bools:
        """Which of any rows, reference rows included, may be learnt from."""
        return ~(np.isin(sites, list(self.sites)) | np.isin(patients, list(self.patients)))


def stratified_folds(
    labels: Bools | Ints, groups: Ints, folds: int, repeats: int, seed: int
) -> Ints:
    """Number the test fold of each row in each repeat, in an array of shape (repeats, rows).

    Groups with only negatives, with both classes and with only positives are shuffled and dealt out
    in that order, so each class is spread as evenly as the groups allow.

    Args:
        labels: The class of each row, as booleans or numbers from 0.
        groups: A number for each row's patient. A group stays whole.
        folds: How many folds there are in a repeat.
        repeats: How often the groups are shuffled.
        seed: For the shuffling.
    """
    _, group = np.unique(groups, return_inverse=True)
    stratum = class_mix(labels, group)
    lots = np.random.default_rng(seed).random((repeats, len(stratum)))
    places = np.argsort(np.argsort(stratum + lots, axis=1), axis=1)
    return np.ascontiguousarray((places % folds)[:, group], np.int64)


def class_mix(labels: Bools | Ints, groups: Ints) -> Ints:
    """For groups numbered from 0: the sum of each one's lowest and highest class.

    Of two classes, that is 0 with only negatives, 1 with both and 2 with only positives.
    """
    count = groups.max(initial=-1) + 1
    lowest, highest = np.full(count, np.iinfo(np.int64).max), np.zeros(count, np.int64)
    np.minimum.at(lowest, groups, labels)
    np.maximum.at(highest, groups, labels)
    return np.asarray(lowest + highest)


def hold_out_sites(sites: Texts, patients: Texts, most: int | None = None) -> list[Fold]:
    """One split for each site; or with `most`, that many splits over which sites are dealt."""
    names = np.unique(sites)
    count = min(most or len(names), len(names))
    splits = []
    for held in (names[first::count].tolist() for first in range(count)):
        test = np.isin(sites, held)
        splits.append(Fold(0, ", ".join(held), frozenset(held), frozenset(patients[test]), test))
    return splits


def cross_validation(
    labels: Bools | Ints, patients: Texts, folds: int, repeats: int, seed: int
) -> list[Fold]:
    """Repeated and stratified, by patient. Repeats and folds are numbered from 0."""
    places = stratified_folds(
        labels, np.unique(patients, return_inverse=True)[1], folds, repeats, seed
    )
    return [
        Fold(repeat, str(fold), frozenset(), frozenset(patients[row == fold]), row == fold)
        for repeat, row in enumerate(places)
        for fold in np.unique(row)
    ]

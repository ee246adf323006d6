"""Who the training rows belong to: their weights, their sites' means and the inner folds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from glandwise import Bools, Floats, Ints

SITE_WORTH = 20  # patients
FOLDS = 5
PATIENTS_A_FOLD = 3
LARGEST_FOLD = 0.75  # of the patients: holding out more would leave too few to learn from


@dataclass(frozen=True)
class TrainingRows:
    """Each row's patient and site, numbered from 0."""

    patients: Ints
    sites: Ints

    @classmethod
    def of(cls, count: int, patients: Any = None, sites: Any = None) -> Self:
        """From any names. Without them each row is a patient, and all are from one site."""
        return cls(
            np.arange(count) if patients is None else number_names(patients, count, "patients"),
            number_names(sites, count, "sites"),
        )

    def take(self, rows: Bools) -> Self:
        """Some of the rows, numbered anew."""
        return self.of(int(rows.sum()), self.patients[rows], self.sites[rows])

    @cached_property
    def weights(self) -> Floats:
        """Each patient counts once, however many rows they have."""
        return 1 / np.bincount(self.patients)[self.patients]

    def centre(self, values: Floats) -> Floats:
        """Values of shape (rows, columns), ready for least squares with a random effect of site.

        A site's mean is worth at most `SITE_WORTH` patients, so most of it is taken from a large
        site's rows and little from a small one's. Rows are then scaled by their weights' roots.
        """
        sizes = np.bincount(self.sites, self.weights)
        means = self._members @ values / sizes[:, None]
        kept = SITE_WORTH / (SITE_WORTH + sizes)
        overall = np.average(means, axis=0, weights=sizes / (SITE_WORTH + sizes))
        centred: Floats = (means - np.sqrt(kept)[:, None] * (means - overall))[self.sites]
        np.subtract(values, centred, out=centred)
        centred *= np.sqrt(self.weights)[:, None]
        return centred

    def inner_folds(self, scores: Floats, strata: Ints) -> list[Bools]:
        """The test rows of each fold: whole sites if they allow it, and always whole patients."""
        homes = np.zeros(self.patients.max() + 1, np.int64)
        np.maximum.at(homes, self.patients, self.sites)
        folds = _deal_sites(homes)[self.patients]
        if not self._can_validate(folds, strata):
            folds = self._deal_patients(homes, scores, strata)[self.patients]
        return [folds == fold for fold in np.unique(folds)] if folds.any() else []

    @cached_property
    def _members(self) -> Any:
        """The rows' weights, of shape (sites, rows)."""
        return sparse.csr_array((self.weights, (self.sites, np.arange(len(self.sites)))))

    def _can_validate(self, folds: Ints, strata: Ints) -> bool:
        """Whether each fold leaves enough patients, and some of every stratum."""
        sizes = np.bincount(folds, self.weights).round(6)
        spread = all(np.ptp(folds[strata == stratum]) for stratum in np.unique(strata))
        return spread and bool(sizes.max() <= LARGEST_FOLD * sizes.sum())

    def _deal_patients(self, homes: Ints, scores: Floats, strata: Ints) -> Ints:
        """In turn, by stratum and site. Their values, not their names or order, settle the rest."""
        lots = scores @ np.random.default_rng(0).normal(size=scores.shape[1])
        keys = [np.bincount(self.patients, self.weights * key).round(9) for key in (lots, strata)]
        places = np.argsort(np.lexsort((keys[0], homes, keys[1])))
        return places % min(max(len(homes) // PATIENTS_A_FOLD, 2), FOLDS)


def number_names(names: Any, count: int, what: str) -> Ints:
    """Number `count` names from 0 in sorted order. Without names, all are 0."""
    if names is None:
        return np.zeros(count, np.int64)
    if len(names) != count:
        raise ValueError(f"expected {count} {what}, but got {len(names)}")
    return np.unique(np.asarray(names), return_inverse=True)[1]


def _deal_sites(homes: Ints) -> Ints:
    """Each patient's fold. The largest site that is left goes to the smallest fold."""
    sizes, filled = np.bincount(homes), np.zeros(FOLDS)
    folds = np.zeros(len(sizes), np.int64)
    for site in np.argsort(-sizes, kind="stable"):
        folds[site] = filled.argmin()
        filled[folds[site]] += sizes[site]
    return folds[homes]

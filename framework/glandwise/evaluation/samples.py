"""Rows of one variant as plain arrays, ready to learn from."""

from dataclasses import dataclass, fields, replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from glandwise.arrays import Bools, Floats, Ints, Texts
from glandwise.cohort.text import key


@dataclass(frozen=True)
class Samples:
    """Rows of one variant as plain arrays, each with one entry for each row."""

    matrix: Floats
    """Of shape (rows, features), in the order of `cohort.features`. It may hold NaN."""
    regions: Texts
    patients: Texts
    sites: Texts
    targets: Texts
    """The class, as a matching key: see `of_class`."""
    areas: Floats
    """Each region's area in um^2, or NaN."""

    def __len__(self) -> int:
        return len(self.matrix)

    @property
    def groups(self) -> Ints:
        """A number for each patient."""
        return np.unique(self.patients, return_inverse=True)[1].astype(np.int64)

    def of_class(self, name: str) -> Bools:
        """Flag the rows of a class, whatever the case and spacing of its name."""
        matches: Bools = self.targets == key(name)
        return matches

    def take(self, rows: Bools | Ints) -> Self:
        """Some of the rows, chosen by one flag for each or by their indices."""
        return replace(self, **{part.name: getattr(self, part.name)[rows] for part in fields(self)})

    def joined(self, *others: Self) -> Self:
        """These rows, followed by those of the others."""
        parts = {
            part.name: np.concatenate([getattr(each, part.name) for each in (self, *others)])
            for part in fields(self)
        }
        return replace(self, **parts)

    def per_patient(self, how: Literal["all", "largest", "mean"]) -> Self:
        """One row for each patient, site and class. Without areas, `largest` is the mean."""
        units = pd.DataFrame({"patient": self.patients, "site": self.sites, "class": self.targets})
        unit = units.groupby(list(units), sort=False).ngroup().to_numpy()
        if how == "all" or len(set(unit)) == len(self):
            return self
        by_size = np.argsort(-np.nan_to_num(self.areas), kind="stable")
        largest = self.take(by_size[np.unique(unit[by_size], return_index=True)[1]])
        unmeasured = np.bincount(unit, np.isnan(self.areas)) > 0
        means = pd.DataFrame(self.matrix).groupby(unit).mean().to_numpy()
        averaged = unmeasured | (how == "mean")
        return replace(largest, matrix=np.where(averaged[:, None], means, largest.matrix))

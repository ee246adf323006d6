"""How sure a measure is: standard errors that fit the validation, intervals and tests."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from glandwise.arrays import Bools, Floats, Ints
from glandwise.evaluation.folds import class_mix

DRAWS = 2_000
NO_SPREAD = 1e-12


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float
    """The standard error."""
    freedom: float = math.inf
    """Its degrees of freedom."""

    def interval(self, cases: int) -> tuple[float, float]:
        """95 %, for a share: Wilson's, at the sample size that has this standard error.

        A share of 0 or 1 has no spread, and is taken to rest on that many `cases`.
        """
        from scipy.special import stdtrit

        share, z = self.value, float(stdtrit(self.freedom, 0.975))
        if math.isnan(share + self.error + z):
            return math.nan, math.nan
        size = share * (1 - share) / self.error**2 if self.error > NO_SPREAD else cases
        middle, scale = share + z**2 / (2 * size), 1 + z**2 / size
        reach = z * math.sqrt(share * (1 - share) / size + (z / (2 * size)) ** 2)
        low, high = (middle - reach) / scale, (middle + reach) / scale
        return min(max(low, 0), share), max(min(high, 1), share)

    def p(self) -> float:
        """Two-sided, for a difference against 0. NaN if a difference has no spread."""
        from scipy.special import stdtr

        if self.error < NO_SPREAD:
            return 1.0 if abs(self.value) < NO_SPREAD else math.nan
        return float(2 * stdtr(self.freedom, -abs(self.value) / self.error))


def estimate_over_folds(values: Floats, folds: int) -> Estimate:
    """The mean over the test folds of a cross-validation, which share their training rows.

    Nadeau and Bengio's correction adds the ratio of test to training rows to 1 / n.
    """
    count = len(values)
    variance = np.var(values, ddof=1) if count > 1 else math.nan
    return Estimate(values.mean(), math.sqrt(variance * (1 / count + 1 / (folds - 1))), count - 1)


def bootstrap_weights(labels: Bools, groups: Ints, rng: np.random.Generator) -> Floats:
    """How often each row is in each draw, of shape (draws, rows).

    Patients are drawn whole, and among those with the same classes, so no draw lacks a class.
    """
    stratum = class_mix(labels, groups)
    counts = np.zeros((DRAWS, len(stratum)))
    for members in (np.flatnonzero(stratum == kind) for kind in np.unique(stratum)):
        size = len(members)
        counts[:, members] = rng.multinomial(size, np.full(size, 1 / size), DRAWS)
    return counts[:, groups]


def adjust_by_holm(p: Floats) -> Floats:
    """Adjust the p-values in `p` for their number, by Holm's method. A NaN is no test.

    >>> adjust_by_holm(np.array([0.01, np.nan, 0.04])).tolist()
    [0.02, nan, 0.04]
    """
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def with_intervals(table: pd.DataFrame, name: str) -> list[str | None]:
    """Write the column `name` of `table` as text, with `NAME_low` and `NAME_high`.

    >>> with_intervals(pd.DataFrame({"auc": [0.812], "auc_low": 0.75, "auc_high": 0.86}), "auc")
    ['0.81 (0.75 to 0.86)']
    """
    digits = 0 if name.endswith("_um") else 2

    def written(value: float, low: float, high: float) -> str | None:
        if pd.isna(value):
            return None
        interval = f" ({low:.{digits}f} to {high:.{digits}f})" if pd.notna(low) else ""
        return f"{value:.{digits}f}{interval}"

    rows = table.reindex(columns=[name, f"{name}_low", f"{name}_high"])
    return [written(*row) for row in rows.itertuples(index=False)]

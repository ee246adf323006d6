"""Each patient's risk and group. No outcome is read here."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from glandwise import Floats

BY_CLASS, PUBLISHED_GROUPS = "predicted class", "published groups"
FAR_OUT = 3  # interquartile ranges beyond a quartile: Tukey's outer fence


@dataclass(frozen=True)
class Predictor:
    name: str
    source: str
    """What a patient without a risk is said to lack."""
    risk: pd.Series[float]
    """By patient, for those who have one. Higher is worse."""
    group: pd.Series[str] | None = None
    """None until `on` cuts at the median."""
    order: tuple[str, ...] = ()
    """The groups, from the lowest risk up."""
    cut_off: str = ""
    is_model: bool = False
    """A model or a column, of which only the order counts; otherwise a published score."""
    descriptive: bool = False
    """Whether each patient's outcome helped to train the models that scored the others."""
    label: str = ""
    """What a sentence calls it, as in "the model recurrence"."""
    plural: str = ""
    """What a sentence calls it and its like, as in "published scores"."""

    def on(self, strata: pd.Series[int]) -> Predictor:
        """For these patients only, in their order."""
        risk = self.risk.loc[strata.index]
        ranked = normal_scores(risk, [strata]).fillna(0)
        own = replace(self, risk=ranked if self.is_model else risk)
        if self.group is not None:
            return replace(own, group=self.group.loc[strata.index])
        cut = "its site's median" if strata.nunique() > 1 else "the median"
        if strata.nunique() == 1 and not self.is_model:
            cut += f", {risk.median():.3g}"
        return own._split(ranked > 0, cut)  # by rank, so that a column of 0 and 1 has two groups

    def cut_at(self, threshold: float) -> Predictor:
        return self._split(self.risk > threshold, f"{threshold:.3g}")

    @property
    def covariate(self) -> Floats:
        """For a Cox model. A published chance p enters as log(-log(1 - p)), a log hazard:
        on the wrong scale it would fit badly, and anything like it would seem to add to it."""
        risk = np.array(self.risk, float)
        if self.is_model:
            return risk
        if ((risk > 0) & (risk <= 1)).all():
            risk = np.log(-np.log1p(-np.minimum(risk, np.nextafter(1, 0))))
        low, high = np.percentile(risk, [25, 75])
        reach = FAR_OUT * (high - low) or np.inf
        return np.asarray(np.clip(risk, low - reach, high + reach))

    def _split(self, high: pd.Series[bool], cut: str) -> Predictor:
        group = high.map({False: "low", True: "high"})
        return replace(self, group=group, order=("low", "high"), cut_off=f"high is above {cut}")


def normal_scores(values: pd.Series[float], within: Sequence[Any]) -> pd.Series[float]:
    """Ranks as quantiles of a standard normal. A value that is alone in its group has none."""
    grouped = values.groupby(list(within))
    count = grouped.transform("count")
    return pd.Series(ndtri((grouped.rank() - 0.5) / count), values.index).where(count > 1)

"""What a model predicts. The target gives the validation its rows, strata and measures."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from glandwise.arrays import Bools, Floats, Ints
from glandwise.cohort.targets import CENSORED
from glandwise.cohort.text import key
from glandwise.evaluation import uncertainty
from glandwise.evaluation.censoring import odds_factor
from glandwise.evaluation.fitting import Prediction
from glandwise.evaluation.samples import Samples
from glandwise.evaluation.uncertainty import UNDEFINED, Measured
from glandwise.plugin.learning import TargetKind

Class = str | Sequence[str]
"""A label, or several that count as one class."""


class Target(ABC):
    """What a model predicts. It gives the validation its rows, strata and measures."""

    kind: ClassVar[TargetKind]
    measures: ClassVar[tuple[str, ...]]
    """The names of its measures. The first decides wherever models are chosen or compared."""
    names: tuple[str, ...] = ()
    """The names of its classes, if it has any."""
    ordered = False

    @abstractmethod
    def assign(self, rows: Samples) -> Samples:
        """The usable rows, with their class in `targets`. Censored ones are only tested."""

    @abstractmethod
    def labels(self, rows: Samples) -> NDArray[Any]:
        """What a model is fitted to."""

    @abstractmethod
    def outcomes(self, rows: Samples) -> Floats:
        """Numbers that good scores go with, of shape (rows, scores)."""

    @abstractmethod
    def measure(self, rows: Samples, found: Prediction, odds: float = 1) -> list[Measured]:
        """Compute each of `measures` in one test fold. `odds` is the fold's `odds_factor`."""

    @abstractmethod
    def columns(self, rows: Samples, found: Prediction) -> dict[str, NDArray[Any]]:
        """The columns of the table of predictions, by name."""

    def strata(self, rows: Samples) -> Bools | Ints:
        """What folds spread evenly."""
        return self.labels(rows)

    def contrasts(self, rows: Samples) -> list[Bools]:
        """The target as pairs of classes, for a selector that takes nothing else."""
        return [self.outcomes(rows)[:, 0] > 0]

    def why_unfit(self, rows: Samples) -> str | None:
        """Why nothing can be learnt from these rows, if so."""
        if np.sum(np.bincount(self.strata(rows)) >= 2) < 2:
            return "a class has fewer than two training rows"
        return None

    def odds_factor(self, rows: Samples) -> float:
        """The true odds of the positive class over those in the rows that are not `CENSORED`."""
        return 1

    def patients(self, rows: Samples) -> list[int]:
        """How many patients each measure rests on."""
        return [len(set(rows.patients))] * len(self.measures)


def name_class(labels: Sequence[str]) -> str:
    """Such as "g4+g5". Gleason scores have a plus of their own."""
    return (" or " if "+" in "".join(labels) else "+").join(labels)


class _Classes(Target):
    def __init__(self, classes: Sequence[Class]) -> None:
        self.groups = [[each] if isinstance(each, str) else list(each) for each in classes]
        self.names = tuple(map(name_class, self.groups))

    def assign(self, rows: Samples) -> Samples:
        keys = {
            key(label): key(name)
            for name, own in zip(self.names, self.groups, strict=True)
            for label in own
        }
        found = pd.Series(rows.targets).map(keys | {CENSORED: CENSORED})
        return replace(rows, targets=found.fillna("").to_numpy(str)).take(found.notna().to_numpy())

    def numbers(self, rows: Samples) -> Ints:
        """The number of each row's class, from 0."""
        return np.asarray(np.argmax([rows.of_class(name) for name in self.names], axis=0), np.int64)

    def columns(self, rows: Samples, found: Prediction) -> dict[str, NDArray[Any]]:
        label = np.where(rows.of_class(CENSORED), "", np.take(self.names, self.numbers(rows)))
        return {"label": label, **prediction_columns(self.names, self.ordered, found)}


class TwoClasses(_Classes):
    """A target of two `classes`: the negative, then the positive.

    A class is a label, or a list of labels that count as one. For an outcome at a horizon, `times`
    is the follow-up by region.
    """

    kind = "two_classes"
    measures = ("auc", "accuracy", "sensitivity", "specificity")

    def __init__(self, classes: Sequence[Class], times: "pd.Series[float] | None" = None) -> None:
        super().__init__(classes)
        self.times = times

    def labels(self, rows: Samples) -> Bools:
        return rows.of_class(self.names[1])

    def outcomes(self, rows: Samples) -> Floats:
        return self.labels(rows)[:, None].astype(float)

    def measure(self, rows: Samples, found: Prediction, odds: float = 1) -> list[Measured]:
        labels, groups = self.labels(rows), rows.groups
        right = 1 - np.abs(found.classes - labels)  # NaN where no class was predicted
        everyone = np.where(labels, odds, 1.0)
        shares = (uncertainty.measure_share(right, r, groups) for r in (everyone, labels, ~labels))
        return [uncertainty.measure_auc(labels, found.scores, groups), *shares]

    def odds_factor(self, rows: Samples) -> float:
        return odds_factor(rows, self.times, self.names[1])

    def patients(self, rows: Samples) -> list[int]:
        labels = self.labels(rows)
        positives, negatives = (len(set(rows.patients[side])) for side in (labels, ~labels))
        return [min(positives, negatives), len(set(rows.patients)), positives, negatives]


class SeveralClasses(_Classes):
    """A target of three or more `classes`, each a label or a list of labels.

    If they are `ordered`, as grades are, a near miss costs less than a far one.
    """

    kind = "several_classes"
    measures = ("auc", "accuracy", "kappa")

    def __init__(self, classes: Sequence[Class], ordered: bool = False) -> None:
        super().__init__(classes)
        self.ordered = ordered

    def labels(self, rows: Samples) -> Ints:
        return self.numbers(rows)

    def outcomes(self, rows: Samples) -> Floats:
        return np.eye(len(self.names))[self.numbers(rows)]

    def contrasts(self, rows: Samples) -> list[Bools]:
        labels = self.numbers(rows)
        present = np.unique(labels)
        return (
            [labels >= n for n in present[1:]] if self.ordered else [labels == n for n in present]
        )

    def measure(self, rows: Samples, found: Prediction, odds: float = 1) -> list[Measured]:
        labels, said, groups = self.numbers(rows), found.classes.astype(np.int64), rows.groups
        return [
            uncertainty.measure_mean_auc(labels, found.scores, groups),
            uncertainty.measure_share((labels == said) * 1.0, np.ones(len(labels)), groups),
            uncertainty.measure_kappa(labels, said, self.ordered, groups),
        ]


@dataclass(frozen=True, eq=False)
class TimeToEvent(Target):
    """A target of survival. Only patients of one site are compared with each other.

    `events` and `times` are by region and NaN where unknown, as `read_follow_up` gives them.
    """

    kind = "time_to_event"
    measures = ("c_index",)
    events: "pd.Series[float]"
    times: "pd.Series[float]"

    def assign(self, rows: Samples) -> Samples:
        time, event = self.labels(rows).T
        return replace(rows, targets=np.where(event == 1, "1", "0")).take(~np.isnan(time + event))

    def labels(self, rows: Samples) -> Floats:
        places = self.times.index.get_indexer(pd.Index(rows.regions))
        return np.column_stack([self.times.to_numpy()[places], self.events.to_numpy()[places]])

    def strata(self, rows: Samples) -> Bools:
        return rows.of_class("1")

    def outcomes(self, rows: Samples) -> Floats:
        """Martingale residuals: each row's event, less those expected at its site by its time."""
        time, event = self.labels(rows).T
        residuals = event.copy()
        for own in rows.sites == np.unique(rows.sites)[:, None]:
            places = np.unique(time[own], return_inverse=True)[1]
            at_risk = np.bincount(places)[::-1].cumsum()[::-1]
            residuals[own] -= (np.bincount(places, event[own]) / at_risk).cumsum()[places]
        return np.asarray(residuals[:, None])

    def why_unfit(self, rows: Samples) -> str | None:
        enough = np.sum(self.outcomes(rows) > 0) >= 2
        return None if enough else "fewer than two training rows have an early event"

    def measure(self, rows: Samples, found: Prediction, odds: float = 1) -> list[Measured]:
        time, event = self.labels(rows).T
        right, pairs = uncertainty.count_concordant(time, event == 1, rows.sites, found.scores)
        if not pairs.any():
            return [UNDEFINED]
        value = float(right.sum() / pairs.sum())
        terms = (right - value * pairs) / (pairs.sum() / 2)
        return [uncertainty.measure_by_terms(value, terms, rows.groups)]

    def patients(self, rows: Samples) -> list[int]:
        return [len(set(rows.patients[self.strata(rows)]))]

    def columns(self, rows: Samples, found: Prediction) -> dict[str, NDArray[Any]]:
        time, event = self.labels(rows).T
        return {"time": time, "event": event.astype(int), "score": found.scores}


def prediction_columns(
    names: Sequence[str], ordered: bool, found: Prediction
) -> dict[str, NDArray[Any]]:
    """`score`, `prediction` and `probability`, and for several classes each one's probability.

    Their `score` is the expected class number if they are ordered, and else the prediction's own.
    """
    if not names:
        return {"score": found.scores, "relative_hazard": np.exp(found.scores)}
    numbers = np.nan_to_num(found.classes, nan=len(names)).astype(int)
    said = np.take([*names, ""], numbers)
    if len(names) == 2:
        return {"score": found.scores, "prediction": said, "probability": found.probabilities}
    own = np.arange(len(numbers)), numbers
    each = {f"probability_{name}": found.probabilities[:, n] for n, name in enumerate(names)}
    score = found.ranking if ordered else found.scores[own]
    return {"score": score, "prediction": said, "probability": found.probabilities[own], **each}

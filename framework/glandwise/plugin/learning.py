"""The kinds of plugin that learn from a feature matrix, of shape (rows, features)."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from glandwise.plugin.base import Plugin

if TYPE_CHECKING:
    from glandwise.arrays import Bools, Floats, Ints, Texts
    from glandwise.cohort.cohort import Cohort

TargetKind = Literal["two_classes", "several_classes", "time_to_event"]
"""Labels are booleans, class numbers from 0, or two columns that hold the time and the event."""


@dataclass(frozen=True)
class Instability:
    """What a stability metric found."""

    values: Floats
    """One score for each feature. Higher is worse, and NaN is no score."""
    worst_sites: Sequence[str] | None = None
    """For each feature, the site that differs most, or "" where there is no score."""
    notes: Sequence[str] = ()
    """Sentences for the report, such as which sites were left out."""
    pairs: Mapping[tuple[str, str], Floats] = field(default_factory=dict)
    """For two sites, in sorted order: each feature's score from those two alone."""


class StabilityMetric(Plugin):
    """Scores how much each feature depends on the site."""

    kind = "stability_metric"

    @abstractmethod
    def score(self, matrix: Floats, sites: Texts, seed: int) -> Instability:
        """Score each feature on rows that share one label, with one row for each patient.

        Args:
            matrix: The features, of shape (rows, features). It may hold NaN.
            sites: The site of each row.
            seed: For any random numbers.
        """


class Selector(Plugin):
    """Ranks features by their worth for telling two classes apart."""

    kind = "selector"
    handles_missing: ClassVar[bool] = False
    """If not, missing values arrive as the median of their feature."""
    targets: ClassVar[tuple[TargetKind, ...]] = ("two_classes",)
    """Those whose labels it takes. Any other reaches it as one or more pairs of classes."""

    @abstractmethod
    def rank(self, matrix: Floats, labels: Bools, groups: Ints, top: int, seed: int) -> list[int]:
        """Return the column numbers of up to `top` features, the best first.

        Args:
            matrix: The features, of shape (rows, features). No column is constant.
            labels: True for each positive row. Both classes occur.
            groups: A number for each row's patient. A patient must stay on one side of any split.
            top: How many to pick. It is at most the number of columns.
            seed: For any random numbers.
        """


@dataclass(frozen=True)
class TrainingFold:
    """What is known about the rows that a model is fitted to."""

    patients: Ints
    """A number for each row's patient."""
    sites: Texts
    """The site of each row."""
    families: Texts
    """The feature family of each column."""
    seed: int
    ordered: bool = False
    """Whether several classes are in order, as grades are."""


class Classifier(Plugin):
    """Names a scikit-learn classifier, or a model of the time to an event."""

    kind = "classifier"
    targets: ClassVar[tuple[TargetKind, ...]] = ("two_classes",)
    """Those that it can learn. For `time_to_event`, the estimator's `predict` gives log hazards."""
    trusted_types: ClassVar[tuple[str, ...]] = ()
    """The classes in a fitted estimator that a model file may hold, beyond those skops trusts."""

    @abstractmethod
    def estimator(self, seed: int) -> Any:
        """A new, unfitted estimator. It gets standardised features without missing values."""

    def fit(self, inputs: Floats, labels: Any, fold: TrainingFold) -> Any:
        """Return a fitted estimator. Raise `InputError` if these rows cannot bear the model.

        Args:
            inputs: Standardised features without missing values, of shape (rows, features).
            labels: Booleans for two classes, class numbers from 0 for several, or two columns that
                hold the time and the event.
            fold: The rows' patients and sites, for a model that tunes itself.
        """
        (estimator := self.estimator(fold.seed)).fit(inputs, labels)
        return estimator


@dataclass(frozen=True)
class Risk:
    """What a risk score gives, with one entry for each row of the cohort."""

    values: Floats
    """Higher is worse. NaN where an input is missing."""
    groups: Sequence[str] | None = None
    """The published risk group, or "" where there is no score."""
    notes: Sequence[str] = ()
    """Sentences for the report, such as which inputs are out of range."""
    warnings: Sequence[str] = ()
    """Reasons to distrust the inputs."""


class RiskScore(Plugin):
    """A published formula over clinical columns. It is never fitted."""

    kind = "risk_score"

    @abstractmethod
    def score(self, cohort: Cohort) -> Risk:
        """Compute the score for each row of the cohort.

        Read columns with `cohort.numbers`, `flags` and `texts`. Raise `InputError` if one is absent
        or wrong: this also runs before any image is read.
        """

"""The one scikit-learn adapter for all selectors, and the stability filter as a transformer."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from glandwise.arrays import Bools, Floats
from glandwise.cohort.text import key
from glandwise.evaluation.instability import score_instability
from glandwise.evaluation.ranking import top_features
from glandwise.evaluation.samples import Samples
from glandwise.plugin.learning import Selector, StabilityMetric
from glandwise.plugin.reference import Choice, build_plugin


class _Keeper(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    def _checked(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None
    ) -> tuple[Floats, Any, Any]:
        matrix, target = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan")
        patients = np.arange(len(matrix)) if groups is None else np.asarray(groups)
        return matrix, target, np.unique(patients, return_inverse=True)[1].astype(np.int64)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags


class SelectTop(_Keeper):
    """A scikit-learn transformer that keeps the best features by a selector.

    Constant and mostly missing features are never kept. After fitting, `ranked_` holds the chosen
    columns, the best first.

    Args:
        selector: A plugin, or its name with any parameters as in a spec.
        top: How many features to keep.
        seed: For the selector's random numbers.
    """

    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    def __init__(self, selector: Selector | Choice = "sfs", top: int = 5, seed: int = 0) -> None:
        self.selector, self.top, self.seed = selector, top, seed

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Rank the columns of `X`, of shape (rows, features), by the two classes in `y`.

        `groups` names each row's patient, who then stays on one side of any split.
        """
        matrix, target, patients = self._checked(X, y, groups)
        classes = np.unique(target)
        if len(classes) != 2:
            raise ValueError(f"selection needs two classes, but y has {len(classes)} class(es)")
        selector, labels = build_plugin(Selector.kind, self.selector), target == classes[1]
        self.ranked_ = top_features(selector, matrix, labels, patients, self.top, self.seed)
        return self

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.ranked_)


class KeepStable(_Keeper):
    """A scikit-learn transformer that keeps the features that depend little on the site.

    After fitting, `instability_` holds the metric's value for each feature.

    Args:
        metric: A stability metric, or its name with any parameters as in a spec.
        below: A feature is kept if its instability is below this.
        reference: Sites are compared on the rows whose `y` is this; by default within each class.
        seed: For the metric's random numbers.
    """

    __metadata_request__fit = {"sites": True, "groups": True}  # noqa: RUF012

    def __init__(
        self,
        metric: StabilityMetric | Choice = "pi",
        below: float = 0.25,
        reference: object = None,
        seed: int = 0,
    ) -> None:
        self.metric, self.below, self.reference, self.seed = metric, below, reference, seed

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sites: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Score the columns of `X`, of shape (rows, features), given the classes in `y`.

        `sites` names each row's site, and `groups` its patient, whose rows are averaged.
        """
        if sites is None:
            raise ValueError(
                "KeepStable needs `sites`. In cross-validation, turn on scikit-learn's "
                "`enable_metadata_routing` and pass params={'sites': ..., 'groups': ...}."
            )
        matrix, target, patients = self._checked(X, y, groups)
        names, classes = patients.astype(str), np.array([key(str(value)) for value in target])
        areas = np.full(len(matrix), np.nan)
        samples = Samples(matrix, names, names, np.asarray(sites, str), classes, areas)
        if self.reference is not None:
            samples = samples.take(samples.of_class(str(self.reference)))
        if len(set(samples.sites)) < 2:
            raise ValueError("KeepStable needs reference rows from two or more sites")
        metric = build_plugin(StabilityMetric.kind, self.metric)
        self.instability_ = score_instability(metric, samples.per_patient("mean"), self.seed).values
        return self

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return self.instability_ < self.below

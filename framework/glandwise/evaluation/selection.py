"""The one scikit-learn adapter for all selectors."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from glandwise.arrays import Bools
from glandwise.errors import PluginError, blame
from glandwise.evaluation.missing import informative, median_filled
from glandwise.plugin.learning import Selector


class SelectTop(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps a selector's `top` features. Constant and mostly missing ones are never kept.

    After fitting, `ranked_` holds their columns, the best first.
    """

    def __init__(self, selector: Selector, top: int = 5, seed: int = 0) -> None:
        self.selector, self.top, self.seed = selector, top, seed

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Rank on two classes. `groups` names each row's patient, to keep them on one side."""
        matrix, target = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan")
        classes = np.unique(target)
        if len(classes) != 2:
            raise ValueError(f"selection needs two classes, but y has {len(classes)}")
        patients = np.arange(len(matrix)) if groups is None else np.asarray(groups)
        patients = np.unique(patients, return_inverse=True)[1].astype(np.int64)
        candidates = np.flatnonzero(informative(matrix))
        matrix, top = matrix[:, candidates], min(self.top, len(candidates))
        if not self.selector.handles_missing:
            matrix = median_filled(matrix)
        ranked: list[int] = []
        if top:
            with blame(culprit := f"selector '{self.selector.name}'"):
                matrix, labels = np.ascontiguousarray(matrix), target == classes[1]
                ranked = list(self.selector.rank(matrix, labels, patients, top, self.seed))[:top]
            if len(set(ranked) & set(range(len(candidates)))) != len(ranked):
                raise PluginError(f"{culprit} must rank distinct columns, but gave {ranked}")
        self.ranked_ = candidates[np.array(ranked, int)]
        return self

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.ranked_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags

"""scikit-learn's random forest, without its overhead for each tree."""

from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.tree import DecisionTreeClassifier

from glandwise import Floats

LEAF = -1


class Forest(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Grows the trees that `RandomForestClassifier` grows from the same seed.

    They are kept as plain arrays: scikit-learn's own follow indices unchecked, so a damaged
    model file could crash the process.
    """

    def __init__(self, trees: int = 50, min_leaf_rows: int = 1, seed: int = 0) -> None:
        self.trees, self.min_leaf_rows, self.seed = trees, min_leaf_rows, seed

    def fit(self, X: Floats, y: Any) -> Self:
        matrix, rows = np.asfortranarray(X, np.float32), len(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        rng = np.random.RandomState(self.seed)
        grower = DecisionTreeClassifier(
            max_features="sqrt", min_samples_leaf=self.min_leaf_rows, random_state=rng
        )
        grown = []
        with config_context(skip_parameter_validation=True):
            for seed in rng.randint(np.iinfo(np.int32).max, size=self.trees):
                rng.seed(seed)
                drawn = np.bincount(rng.randint(0, rows, rows), minlength=rows)
                rng.seed(seed)
                grown.append(
                    grower.fit(matrix, labels, drawn.astype(float), check_input=False).tree_
                )
        self.roots_ = np.cumsum([0, *(tree.node_count for tree in grown[:-1])])
        self.depth_ = max(tree.max_depth for tree in grown)
        self.features_ = np.concatenate([tree.feature for tree in grown]).clip(0)
        self.thresholds_ = np.concatenate([tree.threshold for tree in grown])
        self.shares_ = np.concatenate([tree.value[:, 0] for tree in grown])
        children = np.hstack([[tree.children_left, tree.children_right] for tree in grown])
        offsets = np.repeat(self.roots_, [tree.node_count for tree in grown])
        self.children_ = np.where(children == LEAF, np.arange(len(offsets)), children + offsets)
        return self

    def predict_proba(self, X: Floats) -> Floats:
        # `take` on flat arrays is far quicker than indexing by pairs, and checks its indices too.
        values, rows = np.asarray(X, np.float32).ravel("F"), np.arange(len(X))
        starts, children = self.features_ * len(X), self.children_.ravel("F")
        nodes = np.repeat(self.roots_[:, None], len(X), axis=1)
        for _ in range(min(self.depth_, len(self.features_))):
            right = values.take(starts.take(nodes) + rows) > self.thresholds_.take(nodes)
            nodes = children.take(2 * nodes + right)
        shares: Floats = self.shares_.take(nodes, axis=0).mean(axis=0)
        return shares

    def predict(self, X: Floats) -> Any:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

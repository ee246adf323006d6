"""Sequential forward selection, as Leo et al. 2018 use it."""

import numpy as np
from pydantic import Field

from glandwise import Bools, Floats, InputError, Ints, Selector
from glandwise.evaluation import stratified_folds
from glandwise_plugins.classifiers.covariance import LIGHT, Regularization
from glandwise_plugins.selectors.growing_qda import Columns, GrowingQda, add_feature, average_aucs
from glandwise_plugins.selectors.ranking import best_column


class ForwardSelection(Selector):
    """Adds, one at a time, the feature that gives QDA the highest cross-validated AUC."""

    name = "sfs"
    long_name = "sequential forward selection"
    folds: int = Field(3, ge=2, le=100, description="Folds of the inner cross-validation.")
    repeats: int = Field(10, ge=1, le=1000, description="Repeats of the inner cross-validation.")
    regularization: Regularization = LIGHT

    def rank(self, matrix: Floats, labels: Bools, groups: Ints, top: int, seed: int) -> list[int]:
        columns = Columns.of(matrix)
        models = [
            GrowingQda(columns, labels, test, self.regularization)
            for test in self._test_folds(labels, groups, seed)
        ]
        picked: list[int] = []
        for _ in range(top):
            if picked:
                add_feature(models, columns, picked[-1])
            picked.append(best_column(average_aucs(models, columns), picked))
        return picked

    def _test_folds(self, labels: Bools, groups: Ints, seed: int) -> list[Bools]:
        """Masks of the folds that test both classes and leave two rows of each to train on."""
        repeats = stratified_folds(labels, groups, self.folds, self.repeats, seed)
        classes = (~labels, labels)
        usable = [
            test
            for test in (repeat == fold for repeat in repeats for fold in range(self.folds))
            if all(np.any(rows & test) and np.sum(rows & ~test) >= 2 for rows in classes)
        ]
        if not usable:
            negative, positive = (len(np.unique(groups[rows])) for rows in classes)
            raise InputError(
                f"sfs cannot cross-validate on {negative} negative and {positive} positive "
                f"patients: none of its {self.folds} folds tests both classes and leaves two rows "
                "of each to train on. Use a selector without folds, such as 'wilcoxon'."
            )
        return usable

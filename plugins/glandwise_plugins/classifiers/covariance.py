"""The regularised covariance of `lda`, `qda` and the `sfs` selector."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from glandwise import Floats

LIGHT = 0.001
TRUSTED = (f"{__name__}.RidgeCovariance",)
Regularization = Annotated[
    float,
    Field(
        ge=1e-8,
        le=1,
        description="r in (1 - r) S + r I, which replaces each class's covariance S of "
        "standardised features.",
    ),
]


@dataclass
class RidgeCovariance:
    """A `covariance_estimator` for scikit-learn that has full rank, whatever the rows.

    QDA's own `reg_param` is the same, but refuses a class with fewer rows than features, and its
    `shrinkage` refuses a class in which all features are constant.
    """

    regularization: float

    def fit(self, matrix: Floats) -> Self:
        centred = matrix - matrix.mean(axis=0)
        ridge = self.regularization * np.eye(matrix.shape[1])
        self.covariance_ = (1 - self.regularization) * (centred.T @ centred) / len(matrix) + ridge
        return self

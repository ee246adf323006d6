"""The regularised covariance of `lda`, `qda` and the `sfs` selector."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from glandwise import Floats, InputError

LIGHT = 0.001
STRONG = 0.1  # from here on the regularisation, and not the rows, keeps a covariance steady
PAPERS_FEATURES = 5  # Leo et al. fit these to any cohort
ROWS_A_FEATURE = 2  # with fewer, the noise of a covariance costs over half of the signal
TRUSTED = (f"{__name__}.RidgeCovariance",)
Regularization = Annotated[
    float,
    Field(
        ge=1e-8,
        le=1,
        description="r in (1 - r) S + r I, which replaces each class's covariance S of "
        "standardised features. From 0.1 on, there may be more features than the rows bear alone.",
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


def check_rows(name: str, features: int, rows: int, kind: str, regularization: float) -> None:
    """Refuse a covariance of more features than its rows, of the given `kind`, can bear."""
    most = max(rows // ROWS_A_FEATURE, PAPERS_FEATURES)
    if features > most and regularization < STRONG:
        raise InputError(
            f"`{name}` cannot fit {features:,} features to {rows:,} {kind}, which bear at most "
            f"{most:,}. Choose fewer with `selectors` and `top`, or use the classifier `ridge`, "
            "which takes any number."
        )

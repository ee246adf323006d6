"""Logistic regression."""

from typing import Any

from pydantic import Field

from glandwise import Classifier


class Logistic(Classifier):
    """Logistic regression with a ridge penalty."""

    name = "logistic"
    long_name = "logistic regression"
    targets = ("two_classes", "several_classes")
    c: float = Field(1, gt=0, le=1e6, description="The inverse of the penalty's strength.")

    def estimator(self, seed: int) -> Any:
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(alpha=1 / self.c, max_iter=10_000)

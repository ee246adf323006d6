"""The support vector machine."""

from typing import Any, Literal

from pydantic import Field

from glandwise import Classifier


class Svm(Classifier):
    """A support vector machine. Its score is a signed margin, not a probability."""

    name = "svm"
    long_name = "a support vector machine"
    targets = ("two_classes", "several_classes")
    kernel: Literal["linear", "rbf"] = Field("linear", description="The kernel function.")
    c: float = Field(1, gt=0, le=1e4, description="The cost of errors: lower regularises more.")

    def estimator(self, seed: int) -> Any:
        from sklearn.svm import SVC

        return SVC(kernel=self.kernel, C=self.c, break_ties=True)  # of several classes' votes

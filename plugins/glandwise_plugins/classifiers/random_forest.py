"""The random forest."""

from typing import Any

from pydantic import Field

from glandwise import Classifier


class RandomForest(Classifier):
    """A random forest. Its score is the trees' mean probability of the positive class."""

    name = "random_forest"
    long_name = "a random forest"
    targets = ("two_classes", "several_classes")
    trusted_types = ("glandwise_plugins.classifiers.forest.Forest",)
    trees: int = Field(50, ge=1, le=100_000, description="The number of trees.")
    min_leaf_rows: int = Field(1, ge=1, description="The fewest training rows in a leaf.")

    def estimator(self, seed: int) -> Any:
        from glandwise_plugins.classifiers.forest import Forest

        return Forest(self.trees, self.min_leaf_rows, seed % 2**32)  # numpy takes no larger seed

"""A classifier for glandwise."""

from typing import Any

from pydantic import Field

from glandwise import Classifier, Plugin, hookimpl


class MyPlugin(Classifier):
    """Ridge regression on the class."""

    name = "my_plugin"
    alpha: float = Field(1, gt=0, description="The strength of the penalty.")

    def estimator(self, seed: int) -> Any:
        from sklearn.linear_model import RidgeClassifier  # here, so that listing plugins is quick

        return RidgeClassifier(self.alpha, random_state=seed)


@hookimpl
def glandwise_plugins() -> list[type[Plugin]]:
    return [MyPlugin]

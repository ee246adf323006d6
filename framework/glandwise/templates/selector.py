"""A feature selector for glandwise."""

import numpy as np

from glandwise import Bools, Floats, Ints, Plugin, Selector, hookimpl


class MyPlugin(Selector):
    """Ranks features by the gap between the classes' means, in standard deviations."""

    name = "my_plugin"

    def rank(self, matrix: Floats, labels: Bools, groups: Ints, top: int, seed: int) -> list[int]:
        gaps = np.abs(matrix[labels].mean(0) - matrix[~labels].mean(0)) / matrix.std(0)
        return [int(column) for column in np.argsort(-gaps, kind="stable")[:top]]


@hookimpl
def glandwise_plugins() -> list[type[Plugin]]:
    return [MyPlugin]

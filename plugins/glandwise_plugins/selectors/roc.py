"""Selection by the area under the ROC curve."""

from glandwise import Bools, Floats, Ints, Selector
from glandwise_plugins.selectors.mann_whitney import mann_whitney
from glandwise_plugins.selectors.ranking import best_columns


class Roc(Selector):
    """The features whose own AUC lies farthest from 0.5.

    Missing values are left out.
    """

    name = "roc"
    long_name = "single-feature AUC"
    handles_missing = True

    def rank(self, matrix: Floats, labels: Bools, groups: Ints, top: int, seed: int) -> list[int]:
        u = mann_whitney(matrix, labels)
        return best_columns(u.excess / u.pairs, top)

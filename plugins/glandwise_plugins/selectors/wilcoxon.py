"""Selection by the Wilcoxon rank-sum test."""

import numpy as np

from glandwise import Bools, Floats, Ints, Selector
from glandwise_plugins.selectors.mann_whitney import mann_whitney
from glandwise_plugins.selectors.ranking import best_columns


class Wilcoxon(Selector):
    """The features with the largest abs(z) in a rank-sum test between the classes.

    z is corrected for ties and continuity. Missing values are left out.
    """

    name = "wilcoxon"
    long_name = "the Wilcoxon rank-sum statistic"
    handles_missing = True

    def rank(self, matrix: Floats, labels: Bools, groups: Ints, top: int, seed: int) -> list[int]:
        u = mann_whitney(matrix, labels)
        return best_columns(np.maximum(u.excess - 0.5, 0) / u.sd, top)

"""From scores to an order, with one rule for ties."""

from collections.abc import Sequence

import numpy as np

from glandwise import Floats

TIED = 1e-10  # scores as close as this differ only by rounding


def best_column(scores: Floats, picked: Sequence[int]) -> int:
    """The column with the highest score that is not yet picked. A tie goes to the earlier one."""
    left = scores.copy()
    left[list(picked)] = np.nan
    highest = np.nanmax(left)
    return int(np.argmax(left >= highest - TIED * max(1, abs(highest))))


def best_columns(scores: Floats, top: int) -> list[int]:
    """Up to `top` columns, the best first. One whose score is NaN is never picked."""
    picked: list[int] = []
    for _ in range(min(top, int(np.sum(~np.isnan(scores))))):
        picked.append(best_column(scores, picked))
    return picked

"""The loop behind AUCs: one walk up a column's sorted values serves all groups and draws."""

import numpy as np

from glandwise.arrays import Floats, Ints
from glandwise.compiled import kernel


@kernel
def walk_columns(
    columns: Floats, order: Ints, groups: Ints, count: int, weights: Floats
) -> tuple[Floats, Floats, Floats]:
    """Twice the wins, the sizes and the ties of `count_wins`.

    `order` sorts each row of `columns`, with NaN last. `weights` has the shape (rows, draws).
    """
    draws = weights.shape[1]
    wins = np.zeros((len(columns), count * (count - 1) // 2, draws))
    sizes, ties = np.zeros((len(columns), count, draws)), np.zeros(len(columns))
    for column in range(len(columns)):
        start, end = 0, columns.shape[1]
        while start < end and not np.isnan(columns[column, order[column, start]]):
            value, stop = columns[column, order[column, start]], start + 1
            while stop < end and columns[column, order[column, stop]] == value:
                stop += 1
            ties[column] += float(stop - start) ** 3 - (stop - start)
            # Rivals are counted before a run of ties and after it, so that a tie counts half.
            for counted in range(2):
                for place in range(start, stop):
                    row = order[column, place]
                    first = groups[row] * (groups[row] - 1) // 2
                    for rival in range(groups[row]):
                        for draw in range(draws):
                            beaten = sizes[column, rival, draw]
                            wins[column, first + rival, draw] += weights[row, draw] * beaten
                for place in range(start, start if counted else stop):
                    row = order[column, place]
                    group = groups[row]
                    for draw in range(draws):
                        sizes[column, group, draw] += weights[row, draw]
            start = stop
    return wins, sizes, ties

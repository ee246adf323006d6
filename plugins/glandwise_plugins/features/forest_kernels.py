"""A spanning forest. On a tile's few glands, scipy spends far longer on its sparse matrices."""

import numpy as np

from glandwise import Bools, Ints
from glandwise.compiled import kernel


@kernel
def grow_forest(count: int, first: Ints, second: Ints) -> tuple[Ints, Bools]:
    """Join points by edges in turn. Gives the lowest point of each one's tree, and the edges that
    joined two trees."""
    roots, joins = np.arange(count), np.zeros(len(first), np.bool_)
    for edge in range(len(first)):
        one, other = _find_root(roots, first[edge]), _find_root(roots, second[edge])
        roots[max(one, other)], joins[edge] = min(one, other), one != other
    for point in range(count):
        roots[point] = roots[roots[point]]
    return roots, joins


@kernel
def _find_root(roots: Ints, point: int) -> int:
    while roots[point] != point:
        roots[point] = roots[roots[point]]
        point = roots[point]
    return point

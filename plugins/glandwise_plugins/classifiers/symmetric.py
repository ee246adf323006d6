"""Symmetric matrices as flat arrays of one triangle, in LAPACK's rectangular full packed format.

Sums of them touch half the memory, and LAPACK forms and inverts them faster than square ones.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.linalg import lapack

from glandwise import Floats


class Symmetric:
    """The algebra of packed matrices with `size` rows."""

    def __init__(self, size: int) -> None:
        self.size = size
        marks = lapack.dtrttf(np.diag(np.arange(1.0, size + 1)).T)[0]
        places = np.flatnonzero(marks > 0)
        self.diagonal = places[marks[places].argsort()]

    def multiply_rows(self, parts: Iterable[Floats], count: int = 1) -> Floats:
        """`part @ part.T` for each of `count` parts."""
        multiply: Any = lapack.dsfrk  # its stub has the arguments in another order
        products = np.zeros((count, self.size * (self.size + 1) // 2))
        for part, out in zip(parts, products, strict=True):
            given, turned = (part.T, "T") if part.flags.c_contiguous else (part, "N")  # no copy
            out[:] = multiply(*part.shape, 1, given, 0, out, trans=turned, overwrite_c=True)
        return products

    def sum_products(self, matrices: Floats, other: Floats) -> Floats:
        """For each of `matrices`, the sum of all its elements times those of `other`."""
        on_diagonal: Floats = matrices[:, self.diagonal] @ other[self.diagonal]
        return np.asarray(2 * (matrices @ other) - on_diagonal)

    def factorise(self, matrix: Floats, shift: Floats | float) -> Floats:
        """The Cholesky factor of the matrix with `shift` added to its diagonal."""
        shifted = matrix.copy()
        shifted[self.diagonal] += shift
        factor, failure = lapack.dpftrf(self.size, shifted, overwrite_a=True)
        if failure:
            raise np.linalg.LinAlgError("the matrix is not positive definite")
        return np.asarray(factor)

    def solve(self, factor: Floats, right: Floats) -> Floats:
        return np.asarray(lapack.dpftrs(self.size, factor, right)[0])

    def invert(self, factor: Floats) -> Floats:
        return np.asarray(lapack.dpftri(self.size, factor)[0])

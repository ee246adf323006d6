"""Features of any magnitude, brought to where their squares neither overflow nor vanish."""

import numpy as np

from glandwise import Floats


def unit_scaled(matrix: Floats) -> Floats:
    """Each column scaled to within -1 and 1 by a power of two, which rounds nothing."""
    _, exponents = np.frexp(np.abs(matrix).max(axis=0))
    scaled: Floats = np.ldexp(matrix, -exponents)
    return scaled

"""How much each family adds to the others, judged by the evidence of a Bayesian linear model."""

import numpy as np

from glandwise import Floats
from glandwise_plugins.classifiers.normal_equations import Equations

STEPS, STRIDE = 4, 1.5  # a stride of 2 would swing back and forth
PRIOR_DEGREES = 2  # of freedom, which speak for leaving a family's weight as it is


def weigh_families(equations: Equations, sizes: Floats, penalty: float) -> Floats:
    """A factor on each family's prior variance. The weighted sum of their `sizes` is kept.

    These are MacKay's updates. A family gains weight if its coefficients are large for the degrees
    of freedom that it uses, and so loses weight if it only repeats what a better one says.
    """
    weights = np.ones(len(sizes))
    for _ in range(STEPS):
        squares, degrees = equations.measure_families(weights, penalty)
        if not squares.sum() > 0:
            break
        earned = squares / squares.sum() * degrees.sum()
        weights *= ((earned + PRIOR_DEGREES) / (degrees + PRIOR_DEGREES)) ** STRIDE
        weights *= sizes.sum() / (weights @ sizes)
    return weights

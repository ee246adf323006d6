"""How much each family adds to the others, judged by the evidence of a Bayesian linear model."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cholesky, lapack

from glandwise import Floats, Ints

MOST_FAMILIES = 30  # each needs a matrix of rows by rows
STEPS, STRIDE = 4, 1.5  # a stride of 2 would swing back and forth
PRIOR_DEGREES = 2  # of freedom, which speak for leaving a family's weight as it is

Fit = Callable[[Floats], tuple[Floats, Floats]]
"""From the families' weights to their squared coefficients and their degrees of freedom."""


def weigh_families(design: Floats, targets: Floats, families: Ints, penalty: float) -> Floats:
    """A factor on each feature's prior variance, which is the same throughout a family.

    These are MacKay's updates. A family gains weight if its coefficients are large for the degrees
    of freedom that it uses, and so loses weight if it only repeats what a better one says.
    """
    weights = np.ones(families.max() + 1)
    sizes = np.bincount(families, np.einsum("ij,ij->j", design, design))
    if not 1 < np.count_nonzero(sizes) <= MOST_FAMILIES:
        return weights[families]
    prepare = _prepare_by_rows if len(design) < len(families) else _prepare_by_features
    fit = prepare(design, targets, families, penalty)
    for _ in range(STEPS):
        squares, degrees = fit(weights)
        if not squares.sum() > 0:
            break
        earned = squares / squares.sum() * degrees.sum()
        weights *= ((earned + PRIOR_DEGREES) / (degrees + PRIOR_DEGREES)) ** STRIDE
        weights *= sizes.sum() / (weights @ sizes)
    return weights[families]


def _prepare_by_rows(design: Floats, targets: Floats, families: Ints, penalty: float) -> Fit:
    parts = (design.compress(families == family, axis=1) for family in range(families.max() + 1))
    grams, ridge = np.array([part @ part.T for part in parts]), penalty * np.eye(len(design))

    def fit(weights: Floats) -> tuple[Floats, Floats]:
        inverse = _invert(np.tensordot(weights, grams, 1) + ridge)
        dual = inverse @ targets
        squares = np.sum(grams @ dual * dual, axis=(1, 2))
        return weights * squares, weights * np.tensordot(grams, inverse)

    return fit


def _prepare_by_features(design: Floats, targets: Floats, families: Ints, penalty: float) -> Fit:
    gram, right = design.T @ design, design.T @ targets
    members = families == np.arange(families.max() + 1)[:, None]

    def fit(weights: Floats) -> tuple[Floats, Floats]:
        penalties = penalty / weights[families]
        inverse = _invert(gram + np.diag(penalties))
        squares = np.sum((inverse @ right) ** 2, axis=1) / weights[families]
        degrees = 1 - penalties * inverse.diagonal()
        return members @ squares, members @ degrees

    return fit


def _invert(matrix: Floats) -> Floats:
    """Of a positive definite matrix, in a third of the work of `np.linalg.inv`."""
    half = lapack.dpotri(cholesky(matrix.T, overwrite_a=True, check_finite=False))[0]
    inverse: Floats = half + half.T
    np.fill_diagonal(inverse, half.diagonal())
    return inverse

"""The equations of a ridge regression, in whichever of their two forms is smaller.

Each family's features are scaled by the root of its weight. The large products are formed at most
once, and then serve all weights and penalties.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glandwise import Floats, Ints
from glandwise_plugins.classifiers.symmetric import Symmetric


@dataclass(frozen=True)
class ByFeatures:
    """An equation for each feature."""

    design: Floats
    targets: Floats
    families: Ints

    def solve(self, weights: Floats, penalties: Floats) -> Floats:
        """The scaled features' coefficients: a column for each target of each penalty."""
        algebra, gram, right = self._products
        own = weights[self.families]
        found = [algebra.solve(algebra.factorise(gram, each / own), right) for each in penalties]
        coefficients: Floats = np.hstack(found) / np.sqrt(own)[:, None]
        return coefficients

    def measure_families(self, weights: Floats, penalty: float) -> tuple[Floats, Floats]:
        """Each family's sum of squared coefficients, and its degrees of freedom."""
        algebra, gram, right = self._products
        factor = algebra.factorise(gram, penalties := penalty / weights[self.families])
        squares = np.sum(algebra.solve(factor, right) ** 2, axis=1)
        degrees = 1 - penalties * algebra.invert(factor)[algebra.diagonal]
        members = self.families == np.arange(len(weights))[:, None]
        return members @ squares / weights, members @ degrees

    @cached_property
    def _products(self) -> tuple[Symmetric, Floats, Floats]:
        algebra = Symmetric(len(self.families))
        return algebra, algebra.multiply_rows([self.design.T])[0], self.design.T @ self.targets


@dataclass(frozen=True)
class ByRows:
    """An equation for each row. Its methods give what those of `ByFeatures` give."""

    design: Floats
    targets: Floats
    families: Ints

    def solve(self, weights: Floats, penalties: Floats) -> Floats:
        algebra, grams = self._products
        gram = weights @ grams
        duals = [algebra.solve(algebra.factorise(gram, each), self.targets) for each in penalties]
        coefficients: Floats = np.hstack(duals).T @ self.design * np.sqrt(weights)[self.families]
        return coefficients.T

    def measure_families(self, weights: Floats, penalty: float) -> tuple[Floats, Floats]:
        algebra, grams = self._products
        factor = algebra.factorise(weights @ grams, penalty)
        duals = algebra.multiply_rows([algebra.solve(factor, self.targets)])[0]
        squares = algebra.sum_products(grams, duals)
        return weights * squares, weights * algebra.sum_products(grams, algebra.invert(factor))

    @cached_property
    def _products(self) -> tuple[Symmetric, Floats]:
        algebra, count = Symmetric(len(self.design)), int(self.families.max()) + 1
        members = (np.flatnonzero(self.families == family) for family in range(count))
        parts = (self.design.take(own, axis=1) for own in members) if count > 1 else [self.design]
        return algebra, algebra.multiply_rows(parts, count)


Equations = ByFeatures | ByRows


def form_equations(design: Floats, targets: Floats, families: Ints) -> Equations:
    return (ByRows if len(design) < len(families) else ByFeatures)(design, targets, families)

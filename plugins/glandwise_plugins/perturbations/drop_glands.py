"""The experiment of Leo et al. 2018, Figure 1."""

from typing import Annotated

import numpy as np
from pydantic import Field

from glandwise import Glands, OneOrMore, Perturbation


class DropGlands(Perturbation):
    """Removes random glands, as a segmenter that misses some would."""

    name = "drop_glands"
    long_name = "random removal of glands"
    unit = "% of glands removed"
    strengths: OneOrMore[Annotated[float, Field(ge=0, le=100)]] = Field(
        list(range(21)), min_length=1, description="The shares of glands to remove, in %."
    )
    draws: int = Field(10, ge=1, le=1000, description="Random repeats at each strength.")

    def disturb_glands(self, glands: Glands, strength: float, rng: np.random.Generator) -> Glands:
        # Rounding at random keeps the mean share right, even where 1 % is less than a gland.
        count = int(len(glands) * strength / 100 + rng.random())
        return glands.select(rng.permutation(len(glands)) >= count) if count else glands

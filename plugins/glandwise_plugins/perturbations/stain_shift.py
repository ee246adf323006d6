"""Another batch of dye, or another time in it."""

from typing import Annotated

import numpy as np
from pydantic import Field

from glandwise import Floats, OneOrMore, Perturbation, Tissue
from glandwise_plugins.normalizers.colours import SAMPLE, glass_colour
from glandwise_plugins.normalizers.recolouring import LEVELS, Recolouring, glass_tables, power_table

# Ruifrok and Johnston's optical densities of haematoxylin and eosin, as columns.
STAINS = np.array([[0.65, 0.07], [0.70, 0.99], [0.29, 0.11]])


class StainShift(Perturbation):
    """Makes haematoxylin and eosin each stronger or weaker, and changes their hues.

    Glass keeps its colour.
    """

    name = "stain_shift"
    long_name = "shifts of the stains"
    unit = "% change of each stain"
    strengths: OneOrMore[Annotated[float, Field(ge=0, le=200)]] = Field(
        [10, 20, 40],
        min_length=1,
        description="Each stain's amount is multiplied or divided, at random, by 1 + this / 100.",
    )
    draws: int = Field(2, ge=1, le=1000, description="Random repeats at each strength.")
    hue_degrees: float = Field(
        0.15,
        ge=0,
        le=0.45,
        description="How far each stain's optical density turns, in a random direction, for each "
        "% of strength.",
    )

    def disturb_tissue(self, tissue: Tissue, strength: float, rng: np.random.Generator) -> Tissue:
        from glandwise_plugins.normalizers.recolouring_kernels import restain

        if not strength:
            return tissue
        gains = (1 + strength / 100) ** rng.choice([-1, 1], 2)
        shifted = gains * tilted(STAINS, np.radians(self.hue_degrees * strength), rng)
        # What the two stains do not explain stays as it is.
        density_map = np.eye(3) + (shifted - STAINS) @ np.linalg.pinv(STAINS)
        glass = glass_colour(tissue.sample(SAMPLE))
        power = power_table(np.maximum(LEVELS, 1) / glass, density_map, glass)
        return tissue.recoloured(Recolouring(restain, (*glass_tables(glass, glass), power)))


def tilted(columns: Floats, angle: float, rng: np.random.Generator) -> Floats:
    """Each column turned by an angle, in a random direction."""
    aside = np.cross(columns, rng.standard_normal(columns.shape), axis=0)
    aside *= np.linalg.norm(columns, axis=0) / np.linalg.norm(aside, axis=0)
    turned: Floats = np.cos(angle) * columns + np.sin(angle) * aside
    return turned

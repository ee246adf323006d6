"""A perturbation for glandwise."""

import numpy as np
from pydantic import Field

from glandwise import OneOrMore, Perturbation, Plugin, Tissue, hookimpl


class MyPlugin(Perturbation):
    """Dims the picture, as a weaker lamp would."""

    name = "my_plugin"
    unit = "share of the light lost"
    strengths: OneOrMore[float] = Field([0.05, 0.1, 0.2], description="Each is tried.")

    def disturb_tissue(self, tissue: Tissue, strength: float, rng: np.random.Generator) -> Tissue:
        return tissue.recoloured(lambda rgb: np.clip(rgb * (1 - strength), 0, 255).astype(np.uint8))


@hookimpl
def glandwise_plugins() -> list[type[Plugin]]:
    return [MyPlugin]

"""A scan that is out of focus."""

from typing import Annotated

import numpy as np
from pydantic import Field

from glandwise import Bools, Bytes, Floats, Ints, OneOrMore, Perturbation, Tissue
from glandwise.tissue import Slide
from glandwise_plugins.perturbations.derived import Filtered


class Blur(Perturbation):
    """Blurs the scan with a Gaussian, as poorer focus or a thicker section would."""

    name = "blur"
    long_name = "Gaussian blur"
    unit = "sigma, um"
    strengths: OneOrMore[Annotated[float, Field(ge=0, le=50)]] = Field(
        [0.5, 1, 2], min_length=1, description="The Gaussian's sigma, in um."
    )

    def disturb_tissue(self, tissue: Tissue, strength: float, rng: np.random.Generator) -> Tissue:
        return Blurred(tissue.slide, strength).under(tissue) if strength else tissue


class Blurred(Filtered):
    def __init__(self, slide: Slide, sigma_um: float) -> None:
        super().__init__(slide)
        self._weights = [
            [gaussian(sigma) for sigma in sigma_um / self.source_pixel(level)]
            for level in range(len(self.sizes))
        ]

    def widen(self, level: int, start: Ints, stop: Ints) -> tuple[Ints, Ints]:
        reach = np.array([len(weights) // 2 for weights in self._weights[level]])
        return start - reach, stop + reach

    def filter(self, level: int, rgb: Bytes, scanned: Bools | None) -> Bytes:
        import cv2

        def smooth(image: Bytes) -> np.typing.NDArray[np.float32]:
            across, down = self._weights[level]
            edge = cv2.BORDER_REFLECT
            return np.asarray(cv2.sepFilter2D(image, cv2.CV_32F, across, down, borderType=edge))

        means = smooth(rgb if scanned is None else rgb * scanned[..., None])
        if scanned is not None:  # what was not scanned has no colour to spread
            means /= np.maximum(smooth(scanned.astype(np.uint8)), 1e-9)[..., None]
        return np.asarray(cv2.convertScaleAbs(means), np.uint8)


def gaussian(sigma: float) -> Floats:
    """The discrete Gaussian. A sampled one has too little variance when sigma is under a pixel."""
    from scipy.special import ive

    if sigma**2 <= 1 / 3:  # thinner tails would be lost in rounding to 8 bits
        return np.array([sigma**2 / 2, 1 - sigma**2, sigma**2 / 2])
    reach = int(4 * sigma) + 2
    weights = ive(np.arange(-reach, reach + 1.0), sigma**2)
    return np.array(weights / weights.sum(), float)

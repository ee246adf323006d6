"""A segmenter in a few lines, to compare with the built-in ones."""

import numpy as np
from pydantic import Field

from glandwise import Glands, Segmenter, Tissue


class OtsuLumens(Segmenter):
    """Lumens are the pixels above Otsu's threshold of the green channel."""

    name = "otsu_lumens"
    revision = 1
    min_contrast: float = Field(40, ge=0, description="Green levels between lumen and tissue.")
    min_area_um2: float = Field(100, ge=0, description="Smaller patches are dropped.")

    def segment(self, tissue: Tissue) -> Glands:
        import cv2

        pixels = tissue.pixels(mpp=2)
        green = cv2.GaussianBlur(pixels.rgb[..., 1].copy(), (0, 0), 1)
        threshold, _ = cv2.threshold(green[pixels.mask], 0, 255, cv2.THRESH_OTSU)
        bright, dark = pixels.mask & (green > threshold), pixels.mask & (green <= threshold)
        # Otsu's method splits even blank glass in two.
        if not (bright.any() and dark.any()) or (
            np.mean(green[bright]) - np.mean(green[dark]) < self.min_contrast
        ):
            return Glands.from_outlines([])
        glands = Glands.from_labels(bright, pixels.grid)
        return glands.select(glands.areas >= self.min_area_um2)

"""A scan that was saved with more compression."""

from typing import Annotated

import numpy as np
from pydantic import Field

from glandwise import Bools, Bytes, Ints, OneOrMore, Perturbation, Tissue
from glandwise.tissue import Slide
from glandwise_plugins.perturbations.derived import Filtered

UNIT = 16  # pixels a side that JPEG codes together, with colour at half the resolution


class Jpeg(Perturbation):
    """Compresses each level of the slide as JPEG, as a scanner does when it saves one."""

    name = "jpeg"
    long_name = "JPEG compression"
    unit = "JPEG quality"
    strengths: OneOrMore[Annotated[float, Field(ge=1, le=100, multiple_of=1)]] = Field(
        [80, 50, 30], min_length=1, description="JPEG qualities: lower ones lose more."
    )

    def disturb_tissue(self, tissue: Tissue, strength: float, rng: np.random.Generator) -> Tissue:
        return Compressed(tissue.slide, int(strength)).under(tissue)


class Compressed(Filtered):
    def __init__(self, slide: Slide, quality: int) -> None:
        super().__init__(slide)
        self._quality = quality

    def widen(self, level: int, start: Ints, stop: Ints) -> tuple[Ints, Ints]:
        # Whole units, and one more: the decoder interpolates colour across their borders.
        return (start // UNIT - 1) * UNIT, (stop // UNIT + 2) * UNIT

    def filter(self, level: int, rgb: Bytes, scanned: Bools | None) -> Bytes:
        import cv2

        if scanned is not None:
            rgb = np.where(scanned[..., None], rgb, np.uint8(255))
        bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
        _, file = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, self._quality])
        decoded = np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR))
        return np.asarray(cv2.cvtColor(decoded, cv2.COLOR_BGR2RGB), np.uint8)

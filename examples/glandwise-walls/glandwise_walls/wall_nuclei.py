"""A family that needs fine pixels, and so reads only a crop round each gland."""

import math

import numpy as np
import shapely
from pydantic import Field

from glandwise import Feature, FeatureFamily, Glands, Pixels, Tissue


class WallNuclei(FeatureFamily):
    """How much of the wall round each lumen is nuclei: little in tall, pale benign epithelium."""

    name = "wall_nuclei"
    revision = 1
    mpp: float = Field(0.5, ge=0.1, le=4, description="The pixel size to measure at, in um.")
    wall_um: float = Field(15, gt=0, description="The wall reaches this far from the outline.")
    darkness: float = Field(
        0.7, gt=0, lt=1, description="Nuclei have under this share of the region's median red."
    )

    def features(self) -> list[Feature]:
        return [
            Feature(
                "share_mean", "fraction", "Nuclear share of a wall: mean.", turn_invariant=True
            ),
            Feature("share_sd", "fraction", "Nuclear share of a wall: sd.", turn_invariant=True),
        ]

    def extract(self, tissue: Tissue, glands: Glands) -> dict[str, float]:
        whole, coarse = glands.whole, tissue.pixels()
        level = self.darkness * np.median(coarse.rgb[coarse.mask, 0])
        crops = tissue.crops(whole, self.mpp, margin_um=self.wall_um)
        shares = [self._share(*pair, level) for pair in zip(whole.polygons, crops, strict=True)]
        return {
            "share_mean": float(np.mean(shares)) if shares else math.nan,
            "share_sd": float(np.std(shares, ddof=1)) if len(shares) > 1 else math.nan,
        }

    def _share(self, lumen: shapely.Polygon, crop: Pixels, level: float) -> float:
        outer, inner = (
            Glands.from_polygons([each]).labels(crop.grid) > 0
            for each in (shapely.make_valid(lumen).buffer(self.wall_um), shapely.make_valid(lumen))
        )
        return float(np.mean(crop.rgb[outer & ~inner & crop.mask, 0] < level))

"""What the lumen segmenters share: from bright pixels to the outlines that can be lumens."""

from typing import Annotated

import numpy as np
from pydantic import Field

from glandwise import Bytes, Glands, Segmenter, Tissue
from glandwise.tissue import Grid

MOST_ENCLOSED = 0.5  # of the region's tissue: more lies only in the white of a washed-out core

# A segmenter that wants another default declares the field again, with the same type.
Smoothing = Annotated[
    float, Field(ge=0, le=50, description="Sigma of the blur that smooths the outlines.")
]
MinArea = Annotated[float, Field(ge=0, description="Smaller lumens are dropped.")]
MinContrast = Annotated[
    float,
    Field(
        ge=0,
        description="A lumen pixel's green is at least this far above that of the region's "
        "tissue. Blank glass and solid tissue have brightest pixels too, but no such ones.",
    ),
]
MaxDensity = Annotated[
    float,
    Field(
        gt=0,
        le=1,
        description="A clear pixel has at most this share of the optical density of the "
        "region's typical tissue.",
    ),
]
MinLumenShare = Annotated[
    float,
    Field(
        ge=0,
        le=1,
        description="A bright area that covers less of its filled outline runs round tissue, "
        "and is no gland.",
    ),
]
MaxRaggedness = Annotated[
    float,
    Field(
        ge=1,
        description="A bright area with a higher perimeter^2 / (4 pi area) is a web of pale "
        "stroma. A circle has 1, and a folded benign gland up to about 20.",
    ),
]


class LumenSegmenter(Segmenter):
    """A segmenter that outlines bright areas, and guards against those that are no lumens."""

    smoothing_um: Smoothing = 2.5
    min_area_um2: MinArea = 60
    max_area_um2: float = Field(4e6, gt=0, description="Larger bright areas are glass.")
    min_contrast: MinContrast = 30
    max_edge_share: float = Field(
        0.4,
        ge=0,
        le=1,
        description="A bright area with more of its outline on the region's edge is glass.",
    )
    min_lumen_share: MinLumenShare = 0.6
    max_raggedness: MaxRaggedness = 20

    def candidates(self, bright: Bytes, grid: Grid, tissue: Tissue) -> Glands:
        """The patches over 127 that pass the guards. `bright` is smoothed in place."""
        import cv2

        if sigma := self.smoothing_um / grid.mpp:
            cv2.GaussianBlur(bright, (0, 0), sigma, dst=bright, borderType=cv2.BORDER_CONSTANT)
        patches = Glands.from_field(bright, grid, self.min_area_um2)
        coverage = patches.coverage(bright, grid)
        tissue_area = tissue.area - cv2.sumElems(bright)[0] / 255 * grid.mpp**2
        return patches.select(
            (patches.areas <= self.max_area_um2)
            & (patches.share(tissue.at_edge(patches.points)) <= self.max_edge_share)
            & (coverage >= self.min_lumen_share)
            & ((1 - coverage) * patches.areas <= MOST_ENCLOSED * tissue_area)
            & (patches.perimeters**2 <= self.max_raggedness * 4 * np.pi * patches.areas)
        )


def outermost(lumens: Glands) -> Glands:
    """Fill the holes. This comes last: glass round a core encloses all of the core's glands."""
    return lumens.select(~lumens.nested)

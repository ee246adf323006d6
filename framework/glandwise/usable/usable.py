"""What is known about a region's tissue once its pixels have been looked at."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import shapely
from numpy.typing import NDArray

from glandwise.arrays import Floats, Ints
from glandwise.errors import RegionError
from glandwise.tissue.grid import Bounds
from glandwise.tissue.outlines import area_of, bounds_of, polygonal

GLASS = "glass"
BLOCK_COLUMNS = ("x_um", "y_um", "share", "sharpness", "stained share", "density times that")
BLURRED = 0.58  # the sharpness of real tissue under a Gaussian blur of about 2.5 um


class NoTissue(RegionError):
    """The image or region is blank."""


@dataclass(frozen=True)
class Usable:
    """Geometries are in um."""

    outline: shapely.Geometry
    left_out: Mapping[str, shapely.Geometry]
    """By the reason, such as `ink`."""
    given_um2: float
    """The area of the image, annotation or tile."""
    blocks: Floats
    """Small squares of the tissue, with the columns `BLOCK_COLUMNS`."""
    signature: NDArray[np.int8]
    """Tells the same picture in another file: see `copies`."""

    @property
    def quality(self) -> dict[str, float]:
        areas = {reason: area_of(area) for reason, area in self.left_out.items() if reason != GLASS}
        marked = area_of(self.outline) + sum(areas.values())
        share, sharpness, stained, density = self.blocks[:, 2:].T
        full = share > 0.5
        judged = sharpness[full & ~np.isnan(sharpness)]
        blurred = share[full & (sharpness < BLURRED)].sum()
        return {
            "glass_share": round(max(1 - marked / self.given_um2, 0), 6),
            "ink_share": (areas.get("ink", 0) + areas.get("dark patch", 0)) / marked,
            "fold_share": areas.get("fold", 0) / marked,
            "blur_share": blurred / share[full].sum() if len(judged) else np.nan,
            "sharpness": float(np.median(judged)) if len(judged) else np.nan,
            "stain_density": density.sum() / stained.sum() if stained.any() else np.nan,
        }

    def part(self, outline: shapely.Geometry, cell: shapely.Geometry, blocks: Ints) -> Usable:
        """Of a tile or piece: its tissue, the cell that holds it, and the numbers of its blocks."""
        reasons = (reason for reason in self.left_out if reason != GLASS)
        within = {reason: shapely.intersection(self.left_out[reason], cell) for reason in reasons}
        left_out = {reason: polygonal(area) for reason, area in within.items() if area_of(area)}
        return Usable(outline, left_out, area_of(cell), self.blocks[blocks], 0 * self.signature)

    @property
    def bounds(self) -> Bounds:
        """Of the tissue and of what was left out."""
        return bounds_of([self.outline, *self.left_out.values()])

    def arrays(self) -> dict[str, NDArray[Any]]:
        shapes = {"outline": self.outline} | {f"out {n}": g for n, g in self.left_out.items()}
        return {
            **{name: np.frombuffer(shapely.to_wkb(g), np.uint8) for name, g in shapes.items()},
            "given": np.array(self.given_um2),
            "blocks": self.blocks,
            "signature": self.signature,
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray[Any]]) -> Self:
        def under(prefix: str) -> dict[str, NDArray[Any]]:
            return {n.removeprefix(prefix): a for n, a in arrays.items() if n.startswith(prefix)}

        return cls(
            shapely.from_wkb(arrays["outline"].tobytes()),
            {name: shapely.from_wkb(wkb.tobytes()) for name, wkb in under("out ").items()},
            float(arrays["given"]),
            arrays["blocks"],
            arrays["signature"],
        )

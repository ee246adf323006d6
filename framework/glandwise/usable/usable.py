"""What is known about a region's tissue once its pixels have been looked at."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import shapely
from numpy.typing import NDArray

from glandwise.errors import RegionError
from glandwise.tissue.grid import Bounds


class NoTissue(RegionError):
    """The image or region is blank."""


@dataclass(frozen=True)
class Usable:
    """Geometries are in um."""

    outline: shapely.Geometry
    left_out: Mapping[str, shapely.Geometry]
    """By the reason, such as `ink`."""
    quality: dict[str, float]
    signature: NDArray[np.int8]
    """Tells the same picture in another file: see `copies`."""

    @property
    def bounds(self) -> Bounds:
        """Of the tissue and of what was left out."""
        left, top, right, bottom = shapely.total_bounds([self.outline, *self.left_out.values()])
        return left, top, right, bottom

    def arrays(self) -> dict[str, NDArray[Any]]:
        shapes = {"outline": self.outline} | {f"out {n}": g for n, g in self.left_out.items()}
        return {
            **{name: np.frombuffer(shapely.to_wkb(g), np.uint8) for name, g in shapes.items()},
            **{f"quality {name}": np.array(value) for name, value in self.quality.items()},
            "signature": self.signature,
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray[Any]]) -> Self:
        def under(prefix: str) -> dict[str, NDArray[Any]]:
            return {n.removeprefix(prefix): a for n, a in arrays.items() if n.startswith(prefix)}

        return cls(
            shapely.from_wkb(arrays["outline"].tobytes()),
            {name: shapely.from_wkb(wkb.tobytes()) for name, wkb in under("out ").items()},
            {name: float(value) for name, value in under("quality ").items()},
            arrays["signature"],
        )

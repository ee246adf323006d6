"""Many closed lines in two flat arrays."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from glandwise.arrays import Bools, Floats, Ints, read_only


@dataclass(frozen=True, eq=False)
class Rings:
    """Ring i is `points[offsets[i]:offsets[i + 1]]`. Its last point joins its first."""

    points: Floats
    offsets: Ints

    def __post_init__(self) -> None:
        object.__setattr__(self, "points", read_only(np.asarray(self.points, np.float64)))
        object.__setattr__(self, "offsets", read_only(np.asarray(self.offsets, np.int64)))

    @classmethod
    def of(cls, lines: Iterable[ArrayLike]) -> Self:
        arrays = [np.asarray(line, np.float64).reshape(-1, 2) for line in lines]
        arrays = [a[:-1] if len(a) > 1 and np.array_equal(a[0], a[-1]) else a for a in arrays]
        offsets = np.cumsum([0, *map(len, arrays)])
        return cls(np.concatenate([np.empty((0, 2)), *arrays]), offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def counts(self) -> Ints:
        return np.diff(self.offsets)

    @cached_property
    def owners(self) -> Ints:
        """The ring of each point."""
        return np.repeat(np.arange(len(self)), self.counts)

    @cached_property
    def following(self) -> Ints:
        """The index of the next point on the same ring."""
        following = np.arange(1, len(self.points) + 1)
        following[self.offsets[1:] - 1] = self.offsets[:-1]
        return following

    @cached_property
    def moments(self) -> Floats:
        from glandwise.tissue.ring_kernels import ring_moments

        return ring_moments(self.points, self.offsets)

    @property
    def signed_areas(self) -> Floats:
        """Positive for rings that run clockwise as displayed."""
        return self.moments[:, 0]

    def sum(self, values: NDArray[Any]) -> Floats:
        """The total over each ring of one value a point."""
        return np.add.reduceat(values, self.offsets[:-1], dtype=float) if len(self) else np.empty(0)

    def take(self, which: Bools | Ints) -> "Rings":
        chosen = np.arange(len(self))[which]
        if np.array_equal(chosen, np.arange(len(self))):
            return self
        counts = self.counts[chosen]
        offsets = np.concatenate([[0], np.cumsum(counts)])
        indices = np.repeat(self.offsets[chosen] - offsets[:-1], counts)
        indices += np.arange(offsets[-1])
        taken = Rings(self.points.take(indices, axis=0), offsets)
        if "moments" in vars(self):
            vars(taken)["moments"] = self.moments[chosen]
        return taken

    def clockwise(self) -> "Rings":
        backwards = self.signed_areas < 0
        if not backwards.any():
            return self
        index = np.arange(len(self.points))
        mirrored = (self.offsets[:-1] + self.offsets[1:] - 1)[self.owners] - index
        return Rings(self.points[np.where(backwards[self.owners], mirrored, index)], self.offsets)

    def polygons(self) -> NDArray[np.object_]:
        if not len(self):
            return np.empty(0, object)
        return np.asarray(shapely.polygons(shapely.linearrings(self.points, indices=self.owners)))

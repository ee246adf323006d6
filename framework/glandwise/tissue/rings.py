"""Many closed lines in two flat arrays."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from glandwise.arrays import Bools, Floats, Ints, read_only


def as_indices(which: Bools | Ints, count: int) -> Ints:
    """From flags or indices. Picking a few of millions must not cost a pass over all."""
    if isinstance(which, np.ndarray) and which.dtype == np.int64 and which.min(initial=0) >= 0:
        return np.asarray(which, np.int64)
    return np.arange(count)[which]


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

    @classmethod
    def of_lines(cls, lines: NDArray[np.object_]) -> Self:
        """From shapely's linear rings."""
        ends = np.cumsum(shapely.get_num_coordinates(lines))
        points = np.delete(shapely.get_coordinates(lines), ends - 1, axis=0)
        return cls(points, np.append(0, ends - np.arange(1, len(ends) + 1)))

    @classmethod
    def joined(cls, parts: Sequence[Rings]) -> Self:
        points = np.concatenate([np.empty((0, 2)), *(part.points for part in parts)])
        return cls(points, np.cumsum(np.concatenate([[0], *(part.counts for part in parts)])))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def moved(self, move: Callable[[Floats], Floats]) -> Rings:
        return Rings(move(self.points), self.offsets)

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

    def count(self, flags: Bools) -> Floats:
        """How many of each ring's points are flagged."""
        from glandwise.tissue.ring_kernels import count_in_rings

        return count_in_rings(read_only(flags), self.offsets)

    def take(self, which: Bools | Ints) -> Rings:
        chosen = as_indices(which, len(self))
        if len(chosen) == len(self) and np.array_equal(chosen, np.arange(len(self))):
            return self
        counts = self.counts[chosen]
        offsets = np.concatenate([[0], np.cumsum(counts)])
        indices = np.repeat(self.offsets[chosen] - offsets[:-1], counts)
        indices += np.arange(offsets[-1])
        taken = Rings(self.points.take(indices, axis=0), offsets)
        if "moments" in vars(self):
            vars(taken)["moments"] = self.moments[chosen]
        return taken

    def clockwise(self) -> Rings:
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


@dataclass(frozen=True, eq=False)
class Holes:
    """Clockwise rings, and for each the number of the shell that it is cut out of."""

    rings: Rings
    owners: Ints

    @classmethod
    def none(cls) -> Self:
        return cls(Rings.of([]), np.empty(0, np.int64))

    @classmethod
    def within(cls, shells: Rings, rings: Rings) -> Self:
        """Each ring belongs to the smallest shell round it. No two lines may cross."""
        if not len(rings):
            return cls.none()
        rings = rings.clockwise()
        probes = shapely.point_on_surface(rings.polygons())
        shell, hole = shapely.STRtree(probes).query(shells.polygons(), "contains")
        # An island in the hole may hold the probe too, but it is no larger than the hole.
        around = shells.signed_areas[shell] > rings.signed_areas[hole] * (1 + 1e-9)
        order = np.flatnonzero(around)[np.argsort(shells.signed_areas[shell[around]])]
        owned, first = np.unique(hole[order], return_index=True)
        return cls(rings.take(owned), shell[order[first]])

    def __len__(self) -> int:
        return len(self.owners)

    @cached_property
    def _by_owner(self) -> tuple[Ints, Ints]:
        order = np.argsort(self.owners, kind="stable")
        return order, self.owners[order]

    def of_shells(self, chosen: Ints) -> Holes:
        """The holes of some shells, with the shells' new numbers."""
        if not self:
            return self
        order, owners = self._by_owner
        first, end = (np.searchsorted(owners, chosen, side) for side in ("left", "right"))
        counts = end - first
        places = np.arange(counts.sum()) + np.repeat(first - np.cumsum(counts) + counts, counts)
        return Holes(self.rings.take(order[places]), np.repeat(np.arange(len(chosen)), counts))

    def grouped_with(self, shells: Rings) -> tuple[Rings, Ints]:
        """Each shell followed by its holes, and the ring at which each such group starts."""
        if not self:
            return shells, np.arange(len(shells) + 1)
        owners = np.concatenate([np.arange(len(shells)), self.owners])
        rings = Rings.joined([shells, self.rings]).take(np.argsort(owners, kind="stable"))
        return rings, np.append(0, np.cumsum(np.bincount(owners)))

    def cut_from(self, shells: Rings) -> NDArray[np.object_]:
        """A shapely polygon for each shell."""
        if not self:
            return shells.polygons()
        rings, starts = self.grouped_with(shells)
        lines = np.asarray(shapely.linearrings(rings.points, indices=rings.owners))
        owners = np.repeat(np.arange(len(shells)), np.diff(starts))
        return np.asarray(shapely.polygons(lines, indices=owners))

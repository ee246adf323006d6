"""Measures one tissue with one set of glands after another, and skips what cannot have changed."""

from collections.abc import Callable
from typing import Any

import numpy as np

from glandwise.arrays import Floats
from glandwise.tissue.glands import Glands


class Remeasurer:
    """A family does not run again if it never looked at the glands, or had the same last time."""

    def __init__(self) -> None:
        self._values: Floats | None = None
        self._seen: Glands | None = None

    def values(self, measure: Callable[[Glands], Floats], glands: Glands) -> Floats:
        if self._values is None:
            watched = _Watched(glands)
            self._values = measure(watched)
            self._seen = glands if watched.touched else None
        elif self._seen is not None and not _same(self._seen, glands):
            self._values, self._seen = measure(glands), glands
        return self._values


class _Watched(Glands):
    """The same glands, which note whether anything has been asked of them."""

    touched = False

    def __init__(self, glands: Glands) -> None:
        object.__getattribute__(self, "__dict__").update(vars(glands))

    def __getattribute__(self, name: str) -> Any:
        if name != "touched":
            object.__setattr__(self, "touched", True)
        return super().__getattribute__(name)


def _same(first: Glands, second: Glands) -> bool:
    arrays = ("offsets", "cut", "points")
    return all(np.array_equal(getattr(first, name), getattr(second, name)) for name in arrays)

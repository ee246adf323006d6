"""How a check fails, or says that it does not apply."""

from collections.abc import Mapping
from typing import Any, NoReturn
from unittest import SkipTest

import numpy as np
import pandas as pd

from glandwise.messages import listing

Outputs = Mapping[str, Any]
"""What a plugin gave, by name: numbers, arrays and tables."""


def require(holds: object, complaint: str) -> None:
    if not holds:
        raise AssertionError(complaint)


def skip(reason: str) -> NoReturn:
    raise SkipTest(reason)


def require_same(expected: Outputs, found: Outputs, advice: str, tolerance: float = 0) -> None:
    changed = [
        f"{name} ({value:.6g}, then {found[name]:.6g})" if isinstance(value, float) else name
        for name, value in expected.items()
        if not _same(value, found.get(name), tolerance)
    ]
    require(not changed, f"{listing(changed, 5)} changed. {advice}")


def _same(first: Any, second: Any, tolerance: float) -> bool:
    if isinstance(first, pd.DataFrame):
        return first.equals(second)
    first, second = np.asarray(first), np.asarray(second)
    if first.shape != second.shape or first.dtype.kind != "f":
        return bool(np.array_equal(first, second))
    return bool(np.allclose(first, second, tolerance, tolerance * 1e-7, equal_nan=True))

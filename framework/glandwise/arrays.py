"""Array types, by what they hold."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Texts = NDArray[np.str_]

Array = TypeVar("Array", bound=NDArray[Any])


def read_only(array: Array) -> Array:
    """A contiguous view that cannot be written: plugins share arrays, and must not change them."""
    view: Any = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view  # type: ignore[no-any-return]

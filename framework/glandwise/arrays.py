"""Array types, by what they hold."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
"""A numpy array of 64-bit floats. A value that is not defined is NaN."""
Ints = NDArray[np.int64]
"""A numpy array of 64-bit integers."""
Bools = NDArray[np.bool_]
"""A numpy array of booleans."""
Bytes = NDArray[np.uint8]
"""A numpy array of 8-bit values from 0 to 255, such as an RGB image."""
Texts = NDArray[np.str_]
"""A numpy array of strings."""


def read_only[Array: NDArray[Any]](array: Array) -> Array:
    """A contiguous view that cannot be written: plugins share arrays, and must not change them."""
    view: Any = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view  # type: ignore[no-any-return]

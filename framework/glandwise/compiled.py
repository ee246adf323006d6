"""The one way in which loops are compiled."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numba
from numba.extending import is_jitted


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` with numba on its first call, and keep the code on disk.

    Use it as a decorator. The compiled code releases the GIL, and 0 / 0 is NaN, as in numpy.
    """
    # numba notices edits to a kernel's own file only. The name is part of its cache's key.
    function.__qualname__ += f"_{_borrowed(function):08x}"
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # no folder can be written: each process then compiles its own
        compiled.enable_caching()
    return cast(Function, compiled)


def _borrowed(function: Callable[..., Any]) -> int:
    """A checksum of the constants and kernels that its module may have imported."""
    parts: list[object] = []
    for value in function.__globals__.values():
        if isinstance(value, int | float):
            parts.append(value)
        elif is_jitted(value) and (other := value.py_func).__module__ != function.__module__:
            parts += other.__qualname__, Path(other.__code__.co_filename).read_bytes()
    return zlib.crc32(repr(parts).encode())

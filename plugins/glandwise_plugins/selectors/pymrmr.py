"""mRMR by its authors' own program, through the optional package pymrmr."""

import ctypes
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import model_validator

from glandwise import Bools, Floats, InputError, Ints, Selector
from glandwise_plugins.selectors.mrmr import Criterion, three_states

HOW_TO_INSTALL = (
    "Run `pip install numpy Cython setuptools`, then `pip install --no-build-isolation pymrmr` "
    "(it needs a C++ compiler, and is licensed for non-profit use only). "
    "Or use the selector 'mrmr', which is the same method."
)
_STDOUT_LOCK = threading.Lock()


class PyMrmr(Selector):
    """The same method as `mrmr`, run by the optional package pymrmr."""

    name = "pymrmr"
    long_name = "minimum redundancy maximum relevance, in pymrmr"
    criterion: Criterion = "mid"

    @model_validator(mode="after")
    def _is_installed(self) -> Self:
        if find_spec("pymrmr") is None:
            raise ValueError(f"the package pymrmr is not installed. {HOW_TO_INSTALL}")
        return self

    def rank(self, matrix: Floats, labels: Bools, groups: Ints, top: int, seed: int) -> list[int]:
        import pandas as pd

        try:
            import pymrmr
        except ImportError as error:  # a broken build, or a worker on another machine
            raise InputError(f"pymrmr cannot be imported: {error}. {HOW_TO_INSTALL}") from None

        # It truncates floats, and pads too long a request with the label.
        states, top = three_states(matrix), min(top, matrix.shape[1])
        names = ["label", *map(str, range(matrix.shape[1]))]
        table = pd.DataFrame(np.column_stack([labels, states]), columns=names)
        with _silenced_stdout():
            picked = pymrmr.mRMR(table, self.criterion.upper(), top)
        return [int(name) for name in picked if name != "label"]


@contextmanager
def _silenced_stdout() -> Iterator[None]:
    """Discard what C code prints, which `contextlib.redirect_stdout` does not reach."""
    flush = ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush
    with _STDOUT_LOCK, Path(os.devnull).open("wb") as nowhere:
        flush(None)
        stdout = os.dup(1)
        os.dup2(nowhere.fileno(), 1)
        try:
            yield
        finally:
            flush(None)
            os.dup2(stdout, 1)
            os.close(stdout)

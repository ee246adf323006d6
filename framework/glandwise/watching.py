"""Which files a plugin reads, whether or not it declares them."""

import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType
from typing import Any

from glandwise.errors import CORE

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT


@dataclass
class Watch:
    opened: set[Path] = field(default_factory=set)
    written: set[Path] = field(default_factory=set)
    named: set[Path] = field(default_factory=set)
    """Those that a region's row names. A library may read them without Python's `open`."""

    def files(self) -> set[Path]:
        """The user's files among them. A library's own are covered by its version."""
        files = {_source(file) for file in self.opened - self.written if not is_library(file)}
        return self.named | {file for file in files if file and not file.is_dir()}


_watch: ContextVar[Watch | None] = ContextVar("watch", default=None)


@contextmanager
def watching() -> Iterator[Watch]:
    """Note the files that this thread opens."""
    _listen()
    token = _watch.set(watch := Watch())
    try:
        yield watch
    finally:
        _watch.reset(token)


@contextmanager
def unwatched() -> Iterator[None]:
    """For what the core does on a plugin's behalf."""
    token = _watch.set(None)
    try:
        yield
    finally:
        _watch.reset(token)


def note_named(file: Path) -> None:
    if watch := _watch.get():
        watch.named.add(file)


def is_library(file: Path) -> bool:
    installed = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    return installed or any(map(file.is_relative_to, _system_folders()))


@cache
def _system_folders() -> list[Path]:
    return [CORE, *map(Path, (sysconfig.get_path("stdlib"), "/proc", "/sys", "/dev"))]


def _source(file: Path) -> Path | None:
    """Bytecode stands for its source. numba's compiled code stands for nothing more."""
    if "__pycache__" not in file.parts:
        return file
    try:
        return Path(source_from_cache(file))
    except ValueError:
        return None


def _is_importing_a_library(frame: FrameType | None) -> bool:
    """What a library reads on its own import, such as a list of fonts, is no input."""
    while frame and ((file := frame.f_code.co_filename).startswith("<") or is_library(Path(file))):
        if frame.f_code.co_name == "<module>":
            return True
        frame = frame.f_back
    return False


@cache  # a hook cannot be removed
def _listen() -> None:
    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and (watch := _watch.get()) and not isinstance(arguments[0], int):
            if _is_importing_a_library(sys._getframe(1)):
                return
            files = watch.written if arguments[2] & WRITING else watch.opened
            files.add(Path(os.fsdecode(arguments[0])).absolute())

    sys.addaudithook(hear)

"""Digests of source code, so that editing a plugin recomputes what it gave."""

import ast
import sys
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path

from glandwise.errors import CORE
from glandwise.extraction.cache import digest, sha256
from glandwise.plugin.base import Plugin

CACHED_CODE = (
    "tissue/*.py",
    "cohort/slides/*.py",
    "cohort/detection.py",
    "extraction/*.py",
    "evaluation/overlap.py",
)
LIBRARIES = (
    "imagecodecs",
    "networkx",
    "numpy",
    "openslide-bin",
    "pillow",
    "scipy",
    "shapely",
    "tifffile",
)


@cache
def core_digest() -> str:
    import cv2

    files = [file for pattern in CACHED_CODE for file in sorted(CORE.glob(pattern))]
    return digest([*map(sha256, files), *map(version, LIBRARIES), cv2.__version__])


@cache  # as a process goes on running the code that it loaded first
def plugin_digest(plugin: type[Plugin]) -> str:
    """Of its module, those of its bases, and whatever these import from their own package."""
    found: set[Path] = set()
    for base in plugin.__mro__:
        module = sys.modules.get(base.__module__)
        file = getattr(module, "__file__", None)
        if issubclass(base, Plugin) and module and file and CORE not in Path(file).parents:
            depth = len(module.__package__.split(".")) if module.__package__ else 0
            _follow(Path(file), Path(file).parents[depth], module.__package__ or "", found)
    return digest(plugin.__qualname__, sorted(map(sha256, found)))


def _follow(file: Path, root: Path, package: str, found: set[Path]) -> None:
    if file in found:
        return
    found.add(file)
    for parts in _imports(file, root):
        if parts and (not package or parts[0] == package.partition(".")[0]):
            path = root.joinpath(*parts)
            for source in (path.with_suffix(".py"), path / "__init__.py"):
                # An installed module of its own lies beside every library.
                if source.is_file() and (package or root.name != "site-packages"):
                    _follow(source, root, package, found)


def _imports(file: Path, root: Path) -> Iterator[tuple[str, ...]]:
    """Every module that a file may import, inside functions too."""
    if file.suffix != ".py":
        return
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = file.relative_to(root).parts[: -node.level] if node.level else ()
            module = (*start, *(node.module.split(".") if node.module else ()))
            yield module
            yield from ((*module, alias.name) for alias in node.names)

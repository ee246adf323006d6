"""The files and libraries that a module imports, inside its functions too."""

import ast
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from glandwise.watching import is_library

Name = tuple[str, ...]


@dataclass
class Imports:
    own: set[Path] = field(default_factory=set)
    """The modules themselves, and what they import from their package or folder."""
    borrowed: set[Path] = field(default_factory=set)
    """The user's modules in other places."""
    libraries: set[str] = field(default_factory=set)
    """By the name under which they are imported."""

    def add(self, module: ModuleType) -> None:
        file, package = Path(str(module.__file__)), module.__package__ or ""
        root = file.parents[len(package.split(".")) if package else 0]
        self._follow(
            file, root, package.partition(".")[0], self.own, vars(module).get("__source__")
        )

    def _follow(
        self, file: Path, root: Path, package: str, found: set[Path], source: bytes | None = None
    ) -> None:
        if file in found:
            return
        found.add(file)
        if file.suffix != ".py":
            return
        for level, parts in _imported(file.read_bytes() if source is None else source):
            name = (*(file.relative_to(root).parts[:-level] if level else ()), *parts)
            # An installed module of its own lies beside every library.
            beside = bool(name) and (name[0] == package if package else not is_library(root))
            for near in _files(root, name) if beside else ():
                self._follow(near, root, package, found)
            if name and name[0] != package:
                self._look_elsewhere(name)

    def _look_elsewhere(self, name: Name) -> None:
        if name[0] in sys.stdlib_module_names or name[0] in ("glandwise", "__main__"):
            return
        for place in _places(name[0]):
            if is_library(place):
                self.libraries.add(name[0])
                continue
            files = [f for end in range(len(name)) for f in _files(place.parent, name[: end + 1])]
            for file in set(files or filter(Path.is_file, [place])) - self.own:
                self._follow(file, place.parent, name[0], self.borrowed)


def _places(top: str) -> list[Path]:
    """The file or folders from which Python has imported, or would import, a top-level name."""
    with suppress(ImportError, ValueError):
        if spec := find_spec(top):
            places = spec.submodule_search_locations or filter(None, [spec.origin])
            return [Path(place).absolute() for place in places]
    return []


def _files(root: Path, name: Name) -> Iterator[Path]:
    path = root.joinpath(*name)
    return filter(Path.is_file, (path.with_suffix(".py"), path / "__init__.py"))


@lru_cache(maxsize=1024)
def _imported(source: bytes) -> list[tuple[int, Name]]:
    """Every module that the source may import, after the number of its leading dots."""
    found: list[tuple[int, Name]] = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            found += [(0, tuple(alias.name.split("."))) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = tuple(node.module.split(".")) if node.module else ()
            names = [module, *((*module, alias.name) for alias in node.names)]
            found += [(node.level, name) for name in names]
    return found

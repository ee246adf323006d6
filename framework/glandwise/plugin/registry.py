"""Finds plugins: installed ones by entry point, and single files by path."""

from __future__ import annotations

import hashlib
import inspect
import sys
import threading
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar, cast

import pluggy

from glandwise.errors import GlandwiseError, InputError, suggestion
from glandwise.plugin import hooks
from glandwise.plugin.base import Plugin
from glandwise.plugin.packages import loaded_digest, was_edited

if TYPE_CHECKING:
    from glandwise.plugin.reference import Reference

Kind = TypeVar("Kind", bound=Plugin)
_IMPORTING = threading.RLock()  # a Dask worker runs tasks in threads


@dataclass(frozen=True)
class Entry:
    plugin: type[Plugin]
    origin: str
    """The package and its version, or the file."""


class Registry:
    """The plugins of every kind that one spec can use.

    A source that fails to load is kept in `failures`, and stops only the specs that need it.
    """

    def __init__(self, files: Iterable[Path] = (), sources: Mapping[Path, bytes] = {}) -> None:
        self.files = tuple(dict.fromkeys(files))
        self.failures: dict[str, str] = {}
        self._sources = dict(sources)
        self._entries: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        self._packages: dict[str, str] = {}
        self._edited: set[str] = set()
        for point in entry_points(group=hooks.PROJECT):
            name = point.dist.name if point.dist else point.module
            origin = f"{name} {point.dist.version}" if point.dist else name
            if self._add(origin, point.load, f"{origin} (entry point '{point.name}')"):
                self._edited |= {origin} if was_edited(point.module) else set()
                self._packages[name] = f"{origin}, source {loaded_digest(point.module)[:12]}"
        for file in self.files:
            self._add(file.name, partial(self._import, file), str(file))

    @classmethod
    def with_files(cls, files: Iterable[str | Path]) -> Registry:
        """For files that the user has named: each has to load."""
        registry = cls(Path(file).absolute() for file in files)
        failed = [file for file in registry.files if str(file) in registry.failures]
        if failed:
            raise InputError(
                *(f"{f.name} failed to load: {registry.failures[str(f)]}" for f in failed)
            )
        return registry

    def __reduce__(self) -> tuple[Any, ...]:
        # A class that was loaded from a path does not unpickle, so a worker is sent its source.
        return _worker_registry, (tuple(self._sources.items()), tuple(self._packages.items()))

    def digest(self) -> str:
        """It changes with the installed packages and with the files."""
        return hashlib.sha256(repr((self._packages, self._sources)).encode()).hexdigest()

    def entries(self, kind: str | None = None) -> list[Entry]:
        found = (entry for entries in self._entries.values() for entry in entries)
        return [entry for entry in found if kind in (None, entry.plugin.kind)]

    def complaints(self) -> list[str]:
        return [f"{source} failed to load: {why}" for source, why in self.failures.items()]

    def find(self, kind: str, name: str) -> Entry:
        entries = self._entries.get((kind, name), [])
        what = kind.replace("_", " ")
        if len(entries) > 1:
            origins = " and ".join(entry.origin for entry in entries)
            raise InputError(f"{origins} each have a {what} named '{name}'. Rename or remove one.")
        if not entries:
            hint = suggestion(name, (entry.plugin.name for entry in self.entries(kind)))
            raise InputError(" ".join([f"there is no {what} '{name}'.", hint, *self.complaints()]))
        if (origin := entries[0].origin) in self._edited:
            raise InputError(f"{origin} has changed since this Python loaded it. Restart Python.")
        return entries[0]

    def build(self, reference: Reference[Kind]) -> Kind:
        """The plugin that a spec refers to, with its parameters."""
        plugin = self.find(reference.kind, reference.name).plugin
        context = {"registry": self, "folder": reference.folder}
        return cast(Kind, plugin.model_validate(reference.given, context=context))

    def _import(self, file: Path) -> ModuleType:
        if file not in self._sources:
            self._sources[file] = file.read_bytes()
        return _module_of(file, self._sources[file])

    def _add(self, origin: str, load: Callable[[], object], source: str) -> bool:
        try:
            plugins = _plugins_of(load())
        except (Exception, SystemExit) as error:
            self.failures[source] = _cause(error)
            return False
        for plugin in plugins:
            entries = self._entries[plugin.kind, plugin.name]
            if all(entry.plugin is not plugin for entry in entries):
                entries.append(Entry(plugin, origin))
        return True


def _plugins_of(module: object) -> list[type[Plugin]]:
    manager = pluggy.PluginManager(hooks.PROJECT)
    manager.add_hookspecs(hooks)
    manager.register(module)
    answers = manager.hook.glandwise_plugins()
    if not answers:
        raise TypeError("it has no `@hookimpl def glandwise_plugins()` that returns its classes")
    plugins: list[type[Plugin]] = list(answers[0])
    for plugin in plugins:
        if not (
            isinstance(plugin, type) and issubclass(plugin, Plugin) and hasattr(plugin, "kind")
        ):
            raise TypeError(f"{plugin!r} is no subclass of a kind of plugin, such as FeatureFamily")
        if not isinstance(vars(plugin).get("name"), str):
            raise TypeError(f'{plugin.__name__} must state its own name: name = "..."')
        if inspect.isabstract(plugin):
            raise TypeError(
                f"{plugin.__name__} lacks {', '.join(sorted(plugin.__abstractmethods__))}"
            )
    return plugins


def _module_of(file: Path, source: bytes) -> ModuleType:
    """Named by content, so that an edited file is loaded afresh in a process that lives on."""
    name = f"glandwise_file_{hashlib.sha256(bytes(file) + source).hexdigest()[:16]}"
    with _IMPORTING:
        if name not in sys.modules:
            module = sys.modules[name] = ModuleType(name)
            module.__file__ = str(file)
            try:
                # Not through the import system, whose bytecode cache can miss a quick edit.
                exec(compile(source, file, "exec"), vars(module))
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]


def _cause(error: BaseException) -> str:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.name == "<module>"]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"


@cache
def _worker_registry(
    sources: tuple[tuple[Path, bytes], ...], packages: tuple[tuple[str, str], ...]
) -> Registry:
    registry = Registry(dict(sources), dict(sources))
    for name, package in packages:
        if (own := registry._packages.get(name, package)) != package:
            raise GlandwiseError(f"a worker has {own}, but the run has {package}")
    return registry

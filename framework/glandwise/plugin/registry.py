"""Finds plugins: installed ones by entry point, and single files by path."""

from __future__ import annotations

import hashlib
import inspect
import sys
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar, cast

import pluggy

from glandwise.errors import InputError, suggestion
from glandwise.plugin import hooks
from glandwise.plugin.base import Plugin

if TYPE_CHECKING:
    from glandwise.plugin.reference import Reference

Kind = TypeVar("Kind", bound=Plugin)


@dataclass(frozen=True)
class Entry:
    plugin: type[Plugin]
    origin: str
    """The package and its version, or the file."""


class Registry:
    """The plugins of every kind that one spec can use.

    A source that fails to load is kept in `failures`, and stops only the specs that need it.
    """

    def __init__(self, files: Iterable[Path] = ()) -> None:
        self.files = tuple(dict.fromkeys(files))
        self.failures: dict[str, str] = {}
        self._entries: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        for point in entry_points(group=hooks.PROJECT):
            package = f"{point.dist.name} {point.dist.version}" if point.dist else point.module
            self._add(package, point.load, f"{package} (entry point '{point.name}')")
        for file in self.files:
            self._add(file.name, partial(_import_file, file), str(file))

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
        # A class that was loaded from a path does not unpickle, so a worker loads it again.
        return _worker_registry, (self.files, tuple(map(_module_name, self.files)))

    def entries(self, kind: str | None = None) -> list[Entry]:
        found = (entry for entries in self._entries.values() for entry in entries)
        return [entry for entry in found if kind in (None, entry.plugin.kind)]

    def find(self, kind: str, name: str) -> Entry:
        entries = self._entries.get((kind, name), [])
        what = kind.replace("_", " ")
        if len(entries) > 1:
            origins = " and ".join(entry.origin for entry in entries)
            raise InputError(f"{origins} each have a {what} named '{name}'. Rename or remove one.")
        if not entries:
            hint = suggestion(name, (entry.plugin.name for entry in self.entries(kind)))
            failed = "".join(
                f" {source} failed to load: {why}" for source, why in self.failures.items()
            )
            raise InputError(f"there is no {what} '{name}'. {hint}{failed}")
        return entries[0]

    def build(self, reference: Reference[Kind]) -> Kind:
        """The plugin that a spec refers to, with its parameters."""
        plugin = self.find(reference.kind, reference.name).plugin
        context = {"registry": self, "folder": reference.folder}
        return cast(Kind, plugin.model_validate(reference.given, context=context))

    def _add(self, origin: str, load: Callable[[], object], source: str) -> None:
        try:
            plugins = _plugins_of(load())
        except Exception as error:
            self.failures[source] = _cause(error)
            return
        for plugin in plugins:
            entries = self._entries[plugin.kind, plugin.name]
            if all(entry.plugin is not plugin for entry in entries):
                entries.append(Entry(plugin, origin))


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


def _module_name(file: Path) -> str:
    """Named by content, so that an edited file is loaded afresh in a process that lives on."""
    return f"glandwise_file_{hashlib.sha256(bytes(file) + file.read_bytes()).hexdigest()[:16]}"


def _import_file(file: Path) -> ModuleType:
    name = _module_name(file)
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(file)
        try:
            # Not through the import system, whose bytecode cache can miss a quick edit.
            exec(compile(file.read_bytes(), file, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _cause(error: Exception) -> str:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.name == "<module>"]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"


_worker_registries: dict[tuple[str, ...], Registry] = {}


def _worker_registry(files: tuple[Path, ...], modules: tuple[str, ...]) -> Registry:
    if modules not in _worker_registries:
        if modules != tuple(map(_module_name, files)):
            raise RuntimeError("a plugin file was edited during the run")
        _worker_registries[modules] = Registry(files)
    return _worker_registries[modules]

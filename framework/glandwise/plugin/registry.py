"""Finds plugins: installed ones by entry point, and single files by path."""

from __future__ import annotations

import inspect
import pickle
import traceback
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, cast

import pluggy

from glandwise.digests import digest
from glandwise.errors import GlandwiseError, InputError
from glandwise.messages import listing, suggestion
from glandwise.plugin import hooks, loaded_files
from glandwise.plugin.base import Plugin
from glandwise.plugin.code import code_of, imports_of
from glandwise.plugin.given_classes import digest_class, pack_classes

if TYPE_CHECKING:
    from glandwise.plugin.reference import Reference

PluginSource = str | Path | type[Plugin]
"""A Python file with plugins, or a plugin's class."""


@dataclass(frozen=True)
class Entry:
    plugin: type[Plugin]
    origin: str
    """The package and its version, or the file."""
    listed: bool = False
    """Whether it comes from a file that the user has named, or was given as a class."""
    run: str = ""
    """For one that was given as a class, the run's own mark. Nothing tells when the variables that
    such a class uses have changed, so no other run takes its results from the cache."""

    @property
    def source_digest(self) -> str:
        """It changes with the plugin's own code."""
        return digest_class(self.plugin) if self.run else code_of(self.plugin).source_digest

    @property
    def built_in(self) -> bool:
        return not self.listed and self.origin.partition(" ")[0] == hooks.PROJECT


class Registry:
    """The plugins of every kind that one spec can use.

    A source that fails to load is kept in `failures`, and stops only the specs that need it.
    """

    def __init__(
        self,
        files: Iterable[Path] = (),
        sources: Mapping[Path, bytes] = {},
        classes: Iterable[type[Plugin]] = (),
        token: str = "",
    ) -> None:
        self.classes = tuple(dict.fromkeys(classes))
        self.files = tuple(dict.fromkeys(files))
        self.failures: dict[str, str] = {}
        self._sources = dict(sources)
        self._entries: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        self._packages: dict[str, str] = {}
        self._edited: set[str] = set()
        self.token = token or uuid.uuid4().hex
        """It is the same in a run and its workers, and differs between runs."""
        self._in_the_run: Mapping[Path, str] = {}
        for point in entry_points(group=hooks.PROJECT):
            name = point.dist.name if point.dist else point.module
            origin = f"{name} {point.dist.version}" if point.dist else name
            if self._add(origin, point.load, f"{origin} (entry point '{point.name}')"):
                source = loaded_files.package_files(point.module)
                self._edited |= {origin} if loaded_files.find_edited(source) else set()
                loaded = loaded_files.package_digest(point.module)
                self._packages[name] = f"{origin}, source {loaded[:12]}"
        with loaded_files.LOADING:
            if self.files:
                loaded_files.forget_edited()
                self._import_helpers_afresh()
            for file in self.files:
                self._add(file.name, partial(self._import, file), str(file), listed=True)
            loaded_code = [code_of(entry.plugin) for entry in self.entries() if entry.listed]
        for plugin in self.classes:
            try:
                _check_class(plugin)
            except TypeError as error:
                raise InputError(f"plugins: {error}") from None
            self._enter(Entry(plugin, f"the class {plugin.__name__}", True, self.token))
        self._helpers = {f: d for c in loaded_code for f, d in (c.own | c.borrowed).items()}

    @classmethod
    def with_plugins(cls, plugins: Iterable[PluginSource]) -> Registry:
        """With the installed plugins and these files or classes, each of which has to load."""
        given = list(plugins)
        files = (Path(each).absolute() for each in given if not isinstance(each, type))
        registry = cls(files, classes=(each for each in given if isinstance(each, type)))
        failed = [file for file in registry.files if str(file) in registry.failures]
        if failed:
            raise InputError(
                *(f"{f.name} failed to load: {registry.failures[str(f)]}" for f in failed)
            )
        return registry

    def __reduce__(self) -> tuple[Any, ...]:
        # A class that was loaded from a path does not unpickle, so a worker is sent its source.
        parts = self._sources, self._packages, self._helpers
        classes = pack_classes(self.classes) if self.classes else b""
        return _worker_registry, (self.token, classes, *(tuple(part.items()) for part in parts))

    def digest(self) -> str:
        """It changes with the installed packages and with the files."""
        return digest(self._packages, list(self._sources.values()))

    def require_the_runs_code(self) -> None:
        """In a worker: raise if a plugin file's helpers are not those that the run started with."""
        if others := [
            f.name for f, own in self._helpers.items() if self._in_the_run.get(f, own) != own
        ]:
            raise InputError(
                f"a worker has another version of {listing(others)} than the run: it was saved "
                "during the run, or differs on that machine. Run again."
            )

    def entries(self, kind: str | None = None) -> list[Entry]:
        """All plugins, or those of one kind."""
        found = (entry for entries in self._entries.values() for entry in entries)
        return [entry for entry in found if kind in (None, entry.plugin.kind)]

    def complaints(self) -> list[str]:
        """A sentence for each source that failed to load."""
        return [f"{source} failed to load: {why}" for source, why in self.failures.items()]

    def find(self, kind: str, name: str) -> Entry:
        """The plugin of this kind and name. Raises `InputError` unless there is exactly one."""
        entries = self._entries.get((kind, name), [])
        if any(entry.listed for entry in entries):
            entries = [entry for entry in entries if not entry.built_in]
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

    def build[Kind: Plugin](self, reference: Reference[Kind]) -> Kind:
        """The plugin that a spec refers to, with its parameters."""
        plugin = self.find(reference.kind, reference.name).plugin
        context = {"registry": self, "folder": reference.folder}
        return cast(Kind, plugin.model_validate(reference.given, context=context))

    def _import(self, file: Path) -> ModuleType:
        if file not in self._sources:
            self._sources[file] = file.read_bytes()
        return loaded_files.run_file(file, self._sources[file])

    def _import_helpers_afresh(self) -> None:
        """A notebook may have imported a helper before it was edited."""
        helpers: set[Path] = set()
        for file in self.files:
            with suppress(Exception, SystemExit):  # `_add` reports it
                for imports in map(imports_of, _plugins_of(self._import(file))):
                    helpers |= imports.own | imports.borrowed
        if loaded_files.doubtful(helpers := helpers - set(self.files)):
            loaded_files.forget(helpers - loaded_files.installed_files())

    def _add(
        self, origin: str, load: Callable[[], object], source: str, listed: bool = False
    ) -> bool:
        try:
            plugins = _plugins_of(load())
        except (Exception, SystemExit) as error:
            self.failures[source] = _cause(error)
            return False
        for plugin in plugins:
            self._enter(Entry(plugin, origin, listed))
        return True

    def _enter(self, new: Entry) -> None:
        entries = self._entries[new.plugin.kind, new.plugin.name]
        if all(entry.plugin is not new.plugin for entry in entries):
            entries.append(new)


def _plugins_of(module: object) -> list[type[Plugin]]:
    manager = pluggy.PluginManager(hooks.PROJECT)
    manager.add_hookspecs(hooks)
    manager.register(module)
    answers = manager.hook.glandwise_plugins()
    if not answers:
        raise TypeError("it has no `@hookimpl def glandwise_plugins()` that returns its classes")
    plugins: list[type[Plugin]] = list(answers[0])
    for plugin in plugins:
        _check_class(plugin)
    return plugins


def _check_class(plugin: object) -> None:
    if not (isinstance(plugin, type) and issubclass(plugin, Plugin) and hasattr(plugin, "kind")):
        raise TypeError(f"{plugin!r} is no subclass of a kind of plugin, such as FeatureFamily")
    if not isinstance(vars(plugin).get("name"), str):
        raise TypeError(f'{plugin.__name__} must state its own name: name = "..."')
    if inspect.isabstract(plugin):
        raise TypeError(f"{plugin.__name__} lacks {', '.join(sorted(plugin.__abstractmethods__))}")


def _cause(error: BaseException) -> str:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.name == "<module>"]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"


@lru_cache(maxsize=8)
def _worker_registry(
    token: str,  # each run looks at the files again
    classes: bytes,
    sources: tuple[tuple[Path, bytes], ...],
    packages: tuple[tuple[str, str], ...],
    helpers: tuple[tuple[Path, str], ...],
) -> Registry:
    registry = Registry(
        dict(sources), dict(sources), pickle.loads(classes) if classes else (), token
    )
    registry._in_the_run = dict(helpers)
    for name, package in packages:
        if (own := registry._packages.get(name, package)) != package:
            raise GlandwiseError(f"a worker has {own}, but the run has {package}")
    return registry

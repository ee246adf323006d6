"""The code that a plugin runs. It keys the cache, and identifies it in a saved model."""

import hashlib
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from glandwise.digests import digest
from glandwise.errors import CORE, InputError
from glandwise.messages import listing
from glandwise.plugin.base import Settings
from glandwise.plugin.imports import Imports
from glandwise.plugin.libraries import library_versions
from glandwise.plugin.loaded_files import find_edited, first_digest


@dataclass
class Code:
    """Files with their digests, as this process loaded them."""

    name: str
    own: dict[Path, str]
    borrowed: dict[Path, str]
    """Helpers in other folders, and files that were read on import."""
    libraries: set[str]
    pinned: set[Path]
    """Plugin files. They run from a copy of their source, so editing them does a run no harm."""
    _first_reads: dict[Path, str] | None = None

    @cached_property
    def source_digest(self) -> str:
        return digest(self.name, sorted(self.own.values()))

    @cached_property
    def digest(self) -> str:
        borrowed = sorted(self.borrowed.values())
        return digest(self.source_digest, borrowed, library_versions(self.libraries))

    def require_unedited(self) -> None:
        """A module that is imported late would otherwise run new code under the old digest."""
        _refuse(find_edited({*self.own, *self.borrowed} - self.pinned))

    def kept_reads(self, files: set[Path]) -> Mapping[Path, str]:
        """Given what a call has opened: what only the first call did, and may have kept."""
        if self._first_reads is None:
            self._first_reads = {file: first_digest(file) for file in files}
        kept = {file: old for file, old in self._first_reads.items() if file not in files}
        _refuse(find_edited(kept))
        return kept


def imports_of(plugin: type[Settings]) -> Imports:
    """Of its module and those of its bases."""
    imports = Imports()
    for base in plugin.__mro__:
        module = sys.modules.get(base.__module__)
        file = getattr(module, "__file__", None)
        if issubclass(base, Settings) and module and file and CORE not in Path(file).parents:
            imports.add(module)
            imports.borrowed |= vars(module).get("__files_read__", set())
    imports.borrowed -= imports.own
    return imports


@cache
def code_of(plugin: type[Settings]) -> Code:
    imports = imports_of(plugin)
    modules = (vars(sys.modules.get(base.__module__, sys)) for base in plugin.__mro__)
    pinned = {
        Path(module["__file__"]): hashlib.sha256(module["__source__"]).hexdigest()
        for module in modules
        if "__source__" in module
    }
    own = {file: pinned.get(file) or first_digest(file) for file in imports.own}
    borrowed = {file: first_digest(file) for file in imports.borrowed}
    return Code(plugin.__qualname__, own, borrowed, imports.libraries, set(pinned))


def _refuse(files: list[Path]) -> None:
    if files:
        raise InputError(
            f"{listing(sorted(file.name for file in files))} changed after a plugin had loaded it, "
            "so old and new results would be mixed. Run again. If the plugin is in an installed "
            "package, restart Python first."
        )

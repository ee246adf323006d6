"""Whether the code that a process runs is still the code on disk, which keys the cache."""

import hashlib
import sys
from pathlib import Path

_first_seen: dict[str, str] = {}


def loaded_digest(module: str) -> str:
    """Of the source of an imported module's package, when this process first asked."""
    package = module.partition(".")[0]
    if package not in _first_seen:
        _first_seen[package] = _digest_on_disk(package)
    return _first_seen[package]


def was_edited(module: str) -> bool:
    package = module.partition(".")[0]
    return package in _first_seen and _first_seen[package] != _digest_on_disk(package)


def _digest_on_disk(package: str) -> str:
    module, digest = sys.modules[package], hashlib.sha256()
    files = [file for path in getattr(module, "__path__", ()) for file in Path(path).rglob("*.py")]
    for file in sorted(files) or [Path(str(module.__file__))]:
        if file.is_file() and ".ipynb_checkpoints" not in file.parts:
            digest.update(file.read_bytes())
    return digest.hexdigest()

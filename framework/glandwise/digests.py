"""Fingerprints of values and of files."""

import hashlib
import json
from pathlib import Path


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=_plain).encode()).hexdigest()


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _plain(value: object) -> object:
    if isinstance(value, Path):
        return value.name  # its content is keyed apart, and its folder must not matter
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    return value.hex() if isinstance(value, bytes) else repr(value)

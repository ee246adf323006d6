"""Results of steps on disk, by key. Any number of runs can share it."""

import hashlib
import json
import os
import re
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import platformdirs

from glandwise.errors import InputError

FORMAT = "v1"
LOCATION_VARIABLE = "GLANDWISE_CACHE_DIR"
BIG_FILE_BYTES = 8_000_000
ENTRY = re.compile(r"[0-9a-f]{64}(\.[0-9a-f]{32})?")


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=_plain).encode()).hexdigest()


def _plain(value: object) -> object:
    if isinstance(value, Path):
        return value.name  # its content is keyed apart, and its folder must not matter
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    return value.hex() if isinstance(value, bytes) else repr(value)


@dataclass(frozen=True)
class Cache:
    folder: Path | None
    """None keeps nothing."""

    @classmethod
    def at(cls, folder: str | Path | None, enabled: bool = True) -> Self:
        chosen = (
            folder or os.environ.get(LOCATION_VARIABLE) or platformdirs.user_cache_dir("glandwise")
        )
        if enabled and Path(chosen).is_file():
            raise InputError(f"the cache's folder {chosen} is a file")
        return cls(Path(chosen).absolute() / FORMAT if enabled else None)

    def __contains__(self, key: str) -> bool:
        return self.folder is not None and (self.folder / key[:2] / key).exists()

    def fetch(self, key: str, compute: Callable[[], bytes]) -> bytes:
        """What is stored under a key. If nothing whole is, compute and store it."""
        if self.folder is None:
            return compute()
        path = self.folder / key[:2] / key
        try:
            stored = path.read_bytes()
        except FileNotFoundError:
            stored = b""
        if stored[-4:] == _checksum(stored[:-4]):
            with suppress(OSError):  # it may be another user's
                os.utime(path)  # pruning goes by the last use
            return stored[:-4]
        data = compute()
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{uuid.uuid4().hex}")
        try:
            partial.write_bytes(data + _checksum(data))
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        return data

    def entries(self) -> Iterator[tuple[Path, os.stat_result]]:
        """The files that a cache wrote, half-written ones included, and no others."""
        for path in self.folder.glob("??/*") if self.folder else ():
            if ENTRY.fullmatch(path.name):
                with suppress(FileNotFoundError):  # another run has moved it
                    yield path, path.stat()

    def file_digest(self, path: Path) -> str:
        """The SHA-256 of a file, or of all files in a folder. Big ones are read only once."""
        if path.is_dir():
            files = sorted(file for file in path.rglob("*") if file.is_file())
            return digest([(f.relative_to(path).as_posix(), self.file_digest(f)) for f in files])
        stat = path.stat()
        if stat.st_size < BIG_FILE_BYTES:
            return sha256(path)
        key = digest("file", str(path.resolve()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        return self.fetch(key, lambda: sha256(path).encode()).decode()


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data, 1).to_bytes(4)

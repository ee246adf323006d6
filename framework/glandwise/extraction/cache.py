"""Results of steps on disk, by key. Any number of runs can share it."""

import errno
import os
import re
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import platformdirs

from glandwise.digests import digest, sha256
from glandwise.errors import GlandwiseError, InputError

FORMAT = "v1"
LOCATION_VARIABLE = "GLANDWISE_CACHE_DIR"
BIG_FILE_BYTES = 8_000_000
ENTRY = re.compile(r"[0-9a-f]{64}(\.[0-9a-f]{32})?")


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

    @contextmanager
    def or_temporary(self, needed: bool) -> Iterator[Cache]:
        """The parts of a slide share its objects through a cache, even if none is to be kept."""
        if self.folder or not needed:
            yield self
        else:
            with TemporaryDirectory(prefix="glandwise-") as folder:
                yield Cache.at(folder)

    def load(self, key: str) -> bytes | None:
        """What is stored under a key, if it is whole."""
        if self.folder is None:
            return None
        path = self.folder / key[:2] / key
        try:
            with path.open("rb") as file:
                data = file.read(max(os.fstat(file.fileno()).st_size - 4, 0))
                if file.read() != _checksum(data):
                    return None
        except OSError:
            return None
        with suppress(OSError):  # it may be another user's
            os.utime(path)  # pruning goes by the last use
        return data

    def store(self, key: str, *pieces: bytes | memoryview) -> None:
        if self.folder is None:
            return
        path = f"{self.folder}/{key[:2]}/{key}"  # pathlib would take as long as the disk
        partial = Path(f"{path}.{uuid.uuid4().hex}")
        try:
            if not os.path.isdir(os.path.dirname(path)):  # noqa: PTH112, PTH120
                partial.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("wb") as file:
                file.writelines((*pieces, _checksum(*pieces)))
            os.replace(partial, path)  # noqa: PTH105
        except BaseException as error:
            with suppress(OSError):
                partial.unlink()
            if not isinstance(error, OSError):
                raise
            full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            free = "Free it with `glandwise cache prune`, or name" if full else "Name"
            raise GlandwiseError(
                f"cannot write to the cache in {self.folder.parent}: {error.strerror}. {free} "
                f"another folder with --cache-dir or {LOCATION_VARIABLE}, or use --no-cache."
            ) from None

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
        if not path.exists():
            return ""
        stat = path.stat()
        if stat.st_size < BIG_FILE_BYTES:
            return sha256(path)
        key = digest("file", str(path.resolve()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        if (known := self.load(key)) is None:
            self.store(key, known := sha256(path).encode())
        return known.decode()


def _checksum(*pieces: bytes | memoryview) -> bytes:
    return reduce(lambda total, piece: zlib.crc32(piece, total), pieces, 1).to_bytes(4)

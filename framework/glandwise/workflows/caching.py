"""Show and free the cache."""

import time
from dataclasses import dataclass
from pathlib import Path

from glandwise.errors import InputError
from glandwise.extraction.cache import Cache

DAY = 86_400


@dataclass(frozen=True)
class CacheUse:
    folder: Path | None
    entries: int
    bytes: int

    def __str__(self) -> str:
        return f"{self.entries:,} entries, {self.bytes / 1e6:,.1f} MB, in {self.folder}"


def cache_info(cache_dir: str | Path | None = None) -> CacheUse:
    """Count the `entries` and `bytes` of the cache: the usual one, or that in `cache_dir`."""
    cache = Cache.at(cache_dir)
    sizes = [stat.st_size for _, stat in cache.entries()]
    return CacheUse(cache.folder, len(sizes), sum(sizes))


def prune_cache(cache_dir: str | Path | None = None, older_than: float = 0) -> CacheUse:
    """Delete old entries of the cache, and return the `entries` and `bytes` that were freed.

    Args:
        cache_dir: The cache's folder, if it is not the usual one.
        older_than: Delete what no run has used for this many days. By default that is everything.
    """
    if not older_than >= 0:
        raise InputError(f"the age must be 0 days or more, not {older_than}")
    cache, now, freed = Cache.at(cache_dir), time.time(), []
    for path, stat in cache.entries():
        days = max(older_than, 1) if path.suffix else older_than  # a run may be writing that one
        if now - stat.st_mtime >= days * DAY:
            path.unlink(missing_ok=True)
            freed.append(stat.st_size)
    return CacheUse(cache.folder, len(freed), sum(freed))

"""One region's results in the cache, keyed by all that they rest on."""

import copy
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import shapely
from numpy.typing import ArrayLike

from glandwise.cohort.cohort import Region
from glandwise.digests import digest, sha256
from glandwise.errors import CORE
from glandwise.extraction.cache import Cache
from glandwise.extraction.packing import Arrays, as_arrays, pack, unpack
from glandwise.extraction.recipe import Step
from glandwise.plugin.base import Plugin
from glandwise.plugin.libraries import library_versions
from glandwise.plugin.loaded_files import installed_files
from glandwise.watching import unwatched, watching

CORE_CODE = (
    "tissue/*.py",
    "cohort/slides/*.py",
    "cohort/core_map.py",
    "usable/*.py",
    "extraction/*.py",
    "plugin/features.py",
    "plugin/statistics.py",
    "evaluation/overlap.py",
)
CORE_LIBRARIES = (
    "PIL",
    "cv2",
    "imagecodecs",
    "numpy",
    "openslide_bin",
    "scipy",
    "shapely",
    "tifffile",
)


class NotCached(Exception):
    """What was asked for would have to be computed."""


@cache
def core_digest() -> str:
    files = [file for pattern in CORE_CODE for file in sorted(CORE.glob(pattern))]
    return digest([*map(sha256, files)], library_versions(CORE_LIBRARIES))


class RegionCache:
    """A key holds the region, and for each step its code, parameters, columns and files.

    No alias and no path is part of any. The files that a plugin reads without declaring them are
    known only once it has run, so their names are an entry of their own.
    """

    def __init__(self, store: Cache, region: Region, folder: Path, seed: int, cached_only: bool):
        self._store, self._region, self._folder = store, region, folder
        self.cached_only = cached_only
        self._contents = dict(region.digests)
        whole = region.whole or region
        drawn = None if whole.drawn is None else shapely.to_wkb(whole.drawn)
        image = [*map(self.content, region.files)], region.mpp
        self._base = digest(core_digest(), image, drawn, seed)
        self._whole: RegionCache | None = None
        if region.whole:
            self._whole = RegionCache(store, region.whole, folder, seed, cached_only)
            self._base = digest(self._base, region.part, whole.how_split)
        self._ran: set[str] = set()
        self._declared: dict[str, str] = {}
        self._undeclared: dict[str, list[str]] = {}

    def of_part(self, region: Region) -> RegionCache:
        """For a part of this region. It has the same files and declared columns."""
        part = copy.copy(self)
        part._region, part._undeclared, part._whole = region, {}, self
        part._base = digest(self._base, region.part, self._region.how_split)
        return part

    def fetch(
        self,
        what: object,
        steps: Sequence[Step[Plugin]],
        compute: Callable[[], Mapping[str, ArrayLike]],
    ) -> Arrays:
        """The arrays that these steps gave. If none are stored, compute and store them."""
        with unwatched():
            if (data := self._store.load(self._key(what, steps))) is not None:
                return unpack(data)
            if self.cached_only:
                raise NotCached
            arrays = as_arrays(compute())
            self._store.store(self._key(what, steps), *pack(arrays))  # with what the steps read
        return arrays

    def load(self, what: object, steps: Sequence[Step[Plugin]]) -> Arrays | None:
        """What `fetch` has stored, if it has."""
        with unwatched():
            data = self._store.load(self._key(what, steps))
        return None if data is None else unpack(data)

    @contextmanager
    def running(self, step: Step[Plugin]) -> Iterator[None]:
        """Note what a plugin reads while it runs."""
        if step.built_in:
            yield
        else:
            with watching() as watch:
                yield
            known = {*step.files(self._region.row, self._folder), *installed_files()}
            files = watch.files() - known - set(self._region.files)
            with unwatched():
                self._note(step, files, step.code.kept_reads(files - watch.named))
        # A built-in has imported all that it needs once it has run on one part of a slide.
        if not (step.built_in and step.fingerprint in self._ran):
            step.code.require_unedited()
            self._ran.add(step.fingerprint)

    def content(self, file: Path) -> str:
        if file not in self._contents:
            self._contents[file] = self._store.file_digest(file)
        return self._contents[file]

    def _note(self, step: Step[Plugin], files: set[Path], kept: Mapping[Path, str]) -> None:
        names = sorted(map(str, {*files, *kept, *self._files_read(step)}))
        self._undeclared[step.fingerprint] = names
        if names:
            self._store.store(self._key_of_names(step), json.dumps(names).encode())

    def _key(self, what: object, steps: Sequence[Step[Plugin]]) -> str:
        read = ([self.content(Path(name)) for name in self._files_read(step)] for step in steps)
        return digest(self._base, what, [*map(self._inputs, steps)], [*read])

    def _inputs(self, step: Step[Plugin]) -> str:
        if step.fingerprint not in self._declared:
            row = self._region.row
            files = [*map(self.content, step.files(row, self._folder))]
            self._declared[step.fingerprint] = digest(step.fingerprint, step.row(row), files)
        return self._declared[step.fingerprint]

    def _files_read(self, step: Step[Plugin]) -> list[str]:
        if step.fingerprint not in self._undeclared:
            stored = None if step.built_in else self._store.load(self._key_of_names(step))
            self._undeclared[step.fingerprint] = json.loads(stored or "[]")
        # A part's objects rest on what the segmenter read for the whole.
        of_whole = self._whole._files_read(step) if self._whole else []
        return sorted({*self._undeclared[step.fingerprint], *of_whole})

    def _key_of_names(self, step: Step[Plugin]) -> str:
        """A copy of the study in another folder reads its own files."""
        places = self._folder, Path.cwd(), *self._region.files, *sorted(step.code.own)
        return digest(self._base, "files read", self._inputs(step), [*map(str, places)])

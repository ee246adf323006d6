"""Normalizers that match a statistic of the region to the same statistic of a template."""

import hashlib
from abc import abstractmethod
from collections.abc import Hashable
from functools import lru_cache
from pathlib import Path
from typing import cast

import numpy as np
from pydantic import Field

from glandwise import InputError, Normalizer, PixelFunction, Tissue
from glandwise_plugins.normalizers.colours import SAMPLE, Colours


class TemplateNormalizer[Look](Normalizer):
    template: Path | None = Field(
        None, description="An H&E image whose colours to match. Default: a built-in reference."
    )

    @abstractmethod
    def reference(self) -> Look:
        """The built-in template."""

    @abstractmethod
    def measure(self, colours: Colours) -> Look:
        """What the method matches. Raise `RegionError` if it cannot be measured."""

    @abstractmethod
    def transfer(self, source: Look, target: Look) -> PixelFunction:
        """The function that gives pixels of one look the other."""

    def fit(self, tissue: Tissue) -> PixelFunction:
        target = self._target()
        return self.transfer(self.measure(Colours.of(tissue.sample(SAMPLE))), target)

    def _target(self) -> Look:
        if self.template is None:
            return self.reference()
        try:
            return cast(Look, _measure_template(self, self.template, _version(self.template)))
        except (InputError, OSError) as error:
            # Never a RegionError: that would exclude every region for one bad file.
            raise InputError(f"the {self.name} template {self.template}: {error}") from None


def _version(path: Path) -> Hashable:
    """A slide is too big to hash for each region; a small file can change within a clock tick."""
    status = path.stat()
    with path.open("rb") as file:
        digest = hashlib.sha256(file.read(1 << 20)).digest()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, digest


@lru_cache(maxsize=16)
def _measure_template[Look](
    method: TemplateNormalizer[Look], path: Path, version: Hashable
) -> Look:
    """`version` is only a part of the cache's key."""
    from glandwise.cohort import image_colours

    rgb = image_colours(path)
    drawn = np.random.default_rng(0).choice(len(rgb), min(SAMPLE, len(rgb)), replace=False)
    return method.measure(Colours.of(rgb[drawn]))

"""Work that an analysis needs done on single regions."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

from glandwise.plugin.base import Settings

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from glandwise.extraction.specimen import Specimen


class RegionTask(Settings, ABC):
    """Work on a region's pixels or layers. Its fields and its code are its cache key.

    An analysis lists it in `region_tasks`, so that it is done while the slide is open, and gets
    its arrays from `Study.outputs`.
    """

    title: ClassVar[str] = "Visiting regions"
    """For the progress bar."""
    uses_families: ClassVar[bool] = False
    """Whether it depends on the spec's feature families."""

    def file_columns(self) -> list[str]:
        """The manifest columns whose files it reads, such as `truth`."""
        return []

    @abstractmethod
    def run(self, specimen: Specimen) -> Mapping[str, ArrayLike]:
        """Work on one region, and return named arrays of numbers or texts.

        Name a variant by its position, and never by its alias, which is no part of the cache key.
        """

"""The kinds of plugin that lead from a slide to its features."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import Field

from glandwise.plugin.base import Plugin
from glandwise.plugin.reference import OneOrMore

if TYPE_CHECKING:
    from numpy.random import Generator
    from shapely import Geometry

    from glandwise.tissue.objects import Objects
    from glandwise.tissue.slide import SlideInfo
    from glandwise.tissue.tissue import PixelFunction, Tissue
    from glandwise.workers import Workers

LAYERS = LUMENS, GLANDS, EPITHELIUM, NUCLEI = "lumens", "glands", "epithelium", "nuclei"
OUTLINES = "outlines"


@dataclass(frozen=True)
class Shape:
    """One drawn object, in level-0 pixels from the top left corner of the whole slide.

    A point or a line stands for a mark without area: it is counted, and gives no region.
    """

    geometry: Geometry
    """A shapely geometry, with points as (x, y) and y downwards."""
    classes: tuple[str, ...] = ()
    """What the file calls its class, the most specific first. Empty if it is unclassified."""
    colour: str | None = None
    """As `#rrggbb`."""
    value: str | None = None
    """A mask's pixel value. `labels` can name it even where it is no class."""
    detection: bool = False
    """A cell or another object found by a program: it is counted, and gives no region."""
    name: str | None = None
    """A name for its region, such as the `A-1` of a microarray's core."""
    left_out: str | None = None
    """Why it gives no region, such as "marked as missing". Such shapes are counted."""


class AnnotationReader(Plugin):
    """Reads the outlines that were drawn on a slide."""

    kind = "annotation_reader"

    @abstractmethod
    def recognises(self, head: bytes) -> bool:
        """Whether a file that starts with these bytes (up to 64 kB) is of this format."""

    @abstractmethod
    def read(self, path: Path, slide: SlideInfo) -> list[Shape]:
        """All shapes of the file. Raise `RegionError` with the cause if it cannot be read."""

    def expecting(self, classes: Sequence[str]) -> AnnotationReader:
        """The reader for a spec whose `labels` names these classes and colours."""
        return self


class Normalizer(Plugin):
    """Maps a region's colours to a common standard."""

    kind = "normalizer"

    @abstractmethod
    def fit(self, tissue: Tissue) -> PixelFunction:
        """A function from 8-bit RGB, of shape (..., 3), to the same, one pixel at a time.

        Raise `RegionError` if this region cannot be normalised.
        """


class PixelReader(Plugin):
    """What segmenters and feature families share."""

    def bytes_per_mm2(self) -> float:
        """The memory that it needs for each mm^2 of a region's box, beyond a few tiles.

        Fewer workers run at once where that would not fit.
        """
        return 1e6


class Segmenter(PixelReader):
    """Finds the objects of a region, in one or more layers."""

    kind = "segmenter"
    outlines: ClassVar[Literal["lumens", "glands", "nuclei"]] = "lumens"
    """The layer that gland families measure."""

    def layers(self) -> Sequence[str]:
        """All layers that it gives, of `lumens`, `glands`, `epithelium` and `nuclei`."""
        return [self.outlines]

    def coarsest_mpp(self) -> float:
        """Images with larger pixels than this, in um, are refused."""
        return 4.0

    @abstractmethod
    def segment(self, tissue: Tissue) -> Objects | Mapping[str, Objects]:
        """Find the objects of its one layer, or those of each layer by its name.

        `Objects.from_labels` and `Objects.from_field` turn an image into objects. The core then
        numbers them, flags those at the region's edge as cut, and finds the gland that each lies
        in.
        """


@dataclass(frozen=True)
class Example:
    """A region, and the glands that it truly has."""

    tissue: Tissue
    truth: Objects


class TrainableSegmenter(Segmenter):
    """A segmenter whose model `glandwise train-segmenter` fits."""

    model: Path = Field(description="A file that `glandwise train-segmenter` wrote.")

    @classmethod
    @abstractmethod
    def train(cls, examples: Sequence[Example], seed: int, workers: Workers) -> bytes:
        """Fit a model to `examples`, and return the content of its file.

        The file must hold data, and never code or pickles.
        """


class Perturbation(Plugin):
    """Disturbs a region's pixels or its glands, as another laboratory or observer might."""

    kind = "perturbation"
    unit: ClassVar[str] = "strength"
    """What `strengths` are measured in."""

    strengths: OneOrMore[float] = Field(min_length=1, description="Each is tried.")
    draws: int = Field(1, ge=1, le=1000, description="Random repeats at each strength.")

    def disturb_tissue(self, tissue: Tissue, strength: float, rng: Generator) -> Tissue:
        """Return the pixels as another scanner or laboratory might have given them.

        The result is normalised and segmented afresh. `strength` is one of `strengths`, and all
        random numbers must come from `rng`.
        """
        return tissue

    def disturb_glands(self, glands: Objects, strength: float, rng: Generator) -> Objects:
        """Return the glands as another segmenter or observer might have outlined them."""
        return glands

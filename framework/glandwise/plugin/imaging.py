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

    from glandwise.tissue.glands import Glands
    from glandwise.tissue.slide import SlideInfo
    from glandwise.tissue.tissue import PixelFunction, Tissue
    from glandwise.workers import Workers


@dataclass(frozen=True)
class Shape:
    """One drawn object, in level-0 pixels from the top left corner of the whole slide.

    A point or a line stands for a mark without area: it is counted, and gives no region.
    """

    geometry: Geometry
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


class Segmenter(Plugin):
    """Finds the glands of a region."""

    kind = "segmenter"
    outlines: ClassVar[Literal["lumens", "glands"]] = "lumens"

    def coarsest_mpp(self) -> float:
        """Images with larger pixels than this, in um, are refused."""
        return 4.0

    @abstractmethod
    def segment(self, tissue: Tissue) -> Glands:
        """The glands. Those that reach the region's edge are flagged as cut afterwards."""


@dataclass(frozen=True)
class Example:
    """A region, and the glands that it truly has."""

    tissue: Tissue
    truth: Glands


class TrainableSegmenter(Segmenter):
    """A segmenter whose model `glandwise train-segmenter` fits."""

    model: Path = Field(description="A file that `glandwise train-segmenter` wrote.")

    @classmethod
    @abstractmethod
    def train(cls, examples: Sequence[Example], seed: int, workers: Workers) -> bytes:
        """The content of a model file: data, and never code or pickles."""


class Perturbation(Plugin):
    """Disturbs a region's pixels or its glands, as another laboratory or observer might."""

    kind = "perturbation"
    unit: ClassVar[str] = "strength"
    """What `strengths` are measured in."""

    strengths: OneOrMore[float] = Field(min_length=1, description="Each is tried.")
    draws: int = Field(1, ge=1, le=1000, description="Random repeats at each strength.")

    def disturb_tissue(self, tissue: Tissue, strength: float, rng: Generator) -> Tissue:
        """What the scanner might have given. It is then normalised and segmented afresh."""
        return tissue

    def disturb_glands(self, glands: Glands, strength: float, rng: Generator) -> Glands:
        """What the segmenter might have given."""
        return glands


@dataclass(frozen=True)
class Feature:
    """One number that a family gives. Its column is `family.name`."""

    name: str
    unit: str
    description: str
    turn_invariant: bool = False
    """Declares that turning the slide does not change it. The contract checks test this."""
    scale_power: float | None = None
    """Declares that it grows as size ^ this: 0 for a ratio, 1 for a length, 2 for an area."""


class FeatureFamily(Plugin):
    """Measures a group of related features."""

    kind = "feature_family"

    @abstractmethod
    def features(self) -> list[Feature]:
        """What `extract` gives, in the order of the columns."""

    @abstractmethod
    def extract(self, tissue: Tissue, glands: Glands) -> Mapping[str, float]:
        """A value for each feature, by name. What is not defined is NaN, never 0."""

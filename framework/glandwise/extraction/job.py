"""All that extraction does with one region."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from glandwise.arrays import Floats
from glandwise.errors import RegionError
from glandwise.extraction.exports import write_geojson
from glandwise.extraction.overlays import is_drawn, picture
from glandwise.extraction.recipe import VariantName
from glandwise.extraction.specimen import Source, Specimen


@dataclass
class Measured:
    values: dict[VariantName, Floats] = field(default_factory=dict)
    """The area, the number of glands, then the features."""
    colours: dict[str, Floats] = field(default_factory=dict)
    """The region's mean red, green and blue, by normalizer."""
    overlays: dict[VariantName, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Job:
    source: Source
    overlay: bool
    outline_files: dict[VariantName, Path]

    def __str__(self) -> str:
        return str(self.source)

    @property
    def region(self) -> str:
        return self.source.region.id

    @property
    def is_cached(self) -> bool:
        source = self.source
        if self.outline_files or (self.overlay and not is_drawn(source)):
            return False
        return all(key in source.cache for key in source.keys.values())

    def run(self, threads: int = 1) -> Measured | RegionError:
        """A bad slide is an answer. A plugin's bug or a full disk is raised."""
        try:
            with self.source.open(threads) as specimen:
                return self._measure(specimen)
        except RegionError as error:
            for file in self.outline_files.values():
                file.unlink(missing_ok=True)
            return error

    def _measure(self, specimen: Specimen) -> Measured:
        measured = Measured()
        for variant in specimen.variants:
            measured.colours[variant[0]] = specimen.colour(variant)
            sizes = [specimen.raw.area, specimen.gland_count(variant)]
            measured.values[variant] = np.concatenate([sizes, specimen.features(variant)])
            if file := self.outline_files.get(variant):
                write_geojson(file, specimen.glands(variant), specimen.raw.slide.info)
            if self.overlay:  # now, while this normalizer's pixels are still held
                measured.overlays[variant] = picture(self.source, specimen, variant)
        return measured

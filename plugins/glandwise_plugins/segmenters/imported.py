"""Glands or nuclei that another tool, or a person, has outlined."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pydantic import Field

from glandwise import Glands, OneOrMore, RegionError, Segmenter, Tissue, limits


class Imported(Segmenter):
    """Glands or nuclei from a file for each image: a binary or labelled mask, or GeoJSON.

    Each connected piece of one label is an object, with its holes filled.
    """

    name = "imported"
    long_name = "importing existing outlines"
    revision = 3
    column: str = Field(
        description="The manifest column that names each image's file.", examples=["truth"]
    )
    classes: OneOrMore[str] = Field(
        [], description="The mask values, colours or GeoJSON classes to take. By default all."
    )
    shows: Literal["lumens", "glands", "nuclei"] = Field(
        "glands", alias="outlines", description="What the files outline."
    )
    min_area_um2: float | None = Field(
        None,
        ge=0,
        description="Smaller objects are dropped. By default only a mask's specks are: those under "
        "both 100 um² and a twentieth of its typical object.",
    )
    origin: Literal["scanned_area", "slide"] | None = Field(
        None, description="The corner from which GeoJSON counts, as in the `qupath` reader."
    )

    @property
    def outlines(self) -> Literal["lumens", "glands", "nuclei"]:  # type: ignore[override]
        return self.shows

    def columns(self) -> list[str]:
        return [self.column]

    def files(self, row: Mapping[str, str]) -> list[Path]:
        if not row[self.column]:
            raise RegionError(f"its `{self.column}` is empty")
        return [Path(row[self.column])]

    def coarsest_mpp(self) -> float:
        return limits.COARSEST_MPP

    def segment(self, tissue: Tissue) -> Glands:
        from glandwise_plugins.segmenters.gland_files import Wanted, read_outlines

        wanted = Wanted(self.shows, self.classes, self.min_area_um2, self.origin)
        file = tissue.file(self.column)
        try:
            glands = read_outlines(file, tissue.slide.info, wanted).within(tissue.outline)
        except RegionError as error:
            raise RegionError(f"{file.name}: {error}") from None
        return glands.select(glands.areas >= (self.min_area_um2 or 0))

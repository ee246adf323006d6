"""What the pictures need of a region, gathered while its slide is open.

Nothing is drawn here. A picture shows the region's name, which is no part of a cache key, and its
colour scale depends on the other regions.
"""

from __future__ import annotations

import io
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import TYPE_CHECKING, Any

from glandwise import FeatureFamily
from glandwise.plugin import References, RegionTask

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from shapely import Geometry

    from glandwise import Bytes, Objects
    from glandwise.extraction import Specimen
    from glandwise_plugins.analyses.pictures.colouring import Colouring

OUTLINES, SLIDE = "outlines", "slide"


class GatherViews(RegionTask):
    """The pixels, outlines and colourings of each variant. `read_view` unpacks one."""

    title = "Gathering pictures"
    uses_families = True
    side: int
    with_slide: bool
    measures: list[str]
    aliases: list[str]
    """Of the spec's families in order, since `measures` names them so."""

    def run(self, specimen: Specimen) -> dict[str, ArrayLike]:
        import numpy as np
        import shapely

        from glandwise.tissue import Canvas, Grid

        outline = np.frombuffer(shapely.to_wkb(specimen.usable.outline), np.uint8)
        arrays: dict[str, ArrayLike] = {"outline": outline}
        for number, variant in enumerate(specimen.variants):
            canvas = Canvas(specimen.tissue(variant), self.side)
            arrays |= _pack_pixels(str(number), canvas.rgb, canvas.grid.bounds)
            arrays |= self._gather_layers(specimen, number)
        if self.with_slide:
            slide = specimen.slide
            grid = Grid.covering(slide.bounds, max(max(slide.bounds) / self.side, *slide.info.mpp))
            arrays |= _pack_pixels(SLIDE, slide.read(grid).rgb, grid.bounds)
        return arrays

    def _gather_layers(self, specimen: Specimen, number: int) -> dict[str, ArrayLike]:
        from glandwise.extraction import layer_arrays
        from glandwise_plugins.analyses.pictures.colouring import measure_colouring

        variant = specimen.variants[number]
        arrays: dict[str, ArrayLike] = {}
        layers = {f"{number} {OUTLINES}": specimen.layer(variant)}
        for name in self.measures:
            if found := measure_colouring(specimen, variant, name):
                arrays |= {f"{number} {name} {part}": of for part, of in asdict(found).items()}
                if found.subject in specimen.layer_names(variant):
                    layers[f"{number} {found.subject}"] = specimen.layer(variant, found.subject)
        return arrays | layer_arrays(layers)


class GatherViewsOfParts(GatherViews):
    """For tiles and pieces, which must show the objects that they own of their slide's.

    A task that `uses_families` would get each as an image of its own, segmented anew. So this one
    has the families in its cache key as a field.
    """

    uses_families = False
    families: References[FeatureFamily]


@dataclass(frozen=True)
class Photo:
    jpeg: bytes
    bounds: tuple[float, float, float, float]

    def decode(self) -> Bytes:
        import numpy as np
        from PIL import Image

        return np.asarray(Image.open(io.BytesIO(self.jpeg)))


@dataclass(frozen=True)
class View:
    """One region in one variant."""

    photo: Photo
    outline: Geometry
    glands: Objects
    layers: Mapping[str, Objects]
    """Those that `colourings` name."""
    colourings: Mapping[str, Colouring]
    slide: Photo | None = None


def read_view(arrays: dict[str, Any], variant: int, measures: list[str]) -> View:
    """From what `GatherViews` gave, for the variant at this position."""
    import shapely

    from glandwise.extraction import layer_in

    found = [name for name in measures if f"{variant} {name} values" in arrays]
    colourings = {name: _read_colouring(arrays, f"{variant} {name}") for name in found}
    subjects = {each.subject: f"{variant} {each.subject}" for each in colourings.values()}
    return View(
        _read_photo(arrays, str(variant)),
        shapely.from_wkb(arrays["outline"].tobytes()),
        layer_in(arrays, f"{variant} {OUTLINES}"),
        {name: layer_in(arrays, key) for name, key in subjects.items() if f"{key} ids" in arrays},
        colourings,
        _read_photo(arrays, SLIDE) if f"{SLIDE} jpeg" in arrays else None,
    )


def _pack_pixels(name: str, rgb: Bytes, bounds: tuple[float, ...]) -> dict[str, ArrayLike]:
    import numpy as np
    from PIL import Image

    from glandwise_plugins.analyses.pictures.plate import encode_file

    jpeg = np.frombuffer(encode_file(Image.fromarray(rgb)), np.uint8)
    return {f"{name} jpeg": jpeg, f"{name} bounds": bounds}


def _read_photo(arrays: Mapping[str, Any], name: str) -> Photo:
    return Photo(arrays[f"{name} jpeg"].tobytes(), tuple(arrays[f"{name} bounds"].tolist()))


def _read_colouring(arrays: Mapping[str, Any], name: str) -> Colouring:
    from glandwise_plugins.analyses.pictures.colouring import Colouring

    parts = {field.name: arrays[f"{name} {field.name}"] for field in fields(Colouring)}
    values = parts.pop("values")
    return Colouring(values=values, **{part: array.tolist() for part, array in parts.items()})

"""What `segment` finds in one image."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import shapely

from glandwise.messages import in_words
from glandwise.tissue.contours import Contours
from glandwise.tissue.drawing import Canvas
from glandwise.tissue.objects import Objects

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Segmentation:
    """The objects in one image, in um from its top left corner. A notebook draws it."""

    layers: dict[str, Objects]
    """All that were found, by name."""
    outline: shapely.Geometry
    """The usable tissue. It is empty for blank glass."""
    _canvas: Canvas
    _contours: Contours = field(default_factory=dict)

    @property
    def glands(self) -> Objects:
        """Whole glands, with their epithelium."""
        return self._layer("glands")

    @property
    def lumens(self) -> Objects:
        """The lumens. Their `parents` are the ids of their glands."""
        return self._layer("lumens")

    @property
    def epithelium(self) -> Objects:
        """The glands without their lumens."""
        return self._layer("epithelium")

    @property
    def nuclei(self) -> Objects:
        """The nuclei. Their `parents` are the ids of their glands, or 0 in the stroma."""
        return self._layer("nuclei")

    def draw(self, *layers: str) -> Figure:
        """A matplotlib figure of the tissue with these `layers`, or with all but epithelium."""
        from glandwise.results.tissue_figure import draw_tissue

        for name in layers:
            self._layer(name)
        hidden = set(self.layers) - set(layers) if layers else {"epithelium"}
        shown = {name: lines for name, lines in self._contours.items() if name not in hidden}
        return draw_tissue(self._canvas, shown)

    def _layer(self, name: str) -> Objects:
        if name not in self.layers:
            raise AttributeError(
                f"there is no layer '{name}', only {in_words(self.layers)}: the segmenter does not "
                "give it, or the pixels are too coarse for it"
            )
        return self.layers[name]

    def _repr_png_(self) -> bytes:
        from glandwise.results.figure_files import encode_png

        return encode_png(self.draw())

    def __repr__(self) -> str:
        counts = ", ".join(f"{name}: {len(objects)}" for name, objects in self.layers.items())
        return f"<Segmentation of {shapely.area(self.outline) / 1e6:.3g} mm², {counts}>"

"""Pictures of regions with what was found in them."""

import numpy as np
from numpy.typing import ArrayLike

from glandwise.cohort.cohort import Variant
from glandwise.extraction.specimen import Specimen
from glandwise.plugin.imaging import GLANDS, LUMENS, OUTLINES
from glandwise.plugin.tasks import RegionTask
from glandwise.tissue.drawing import Canvas, draw_findings


class Overlays(RegionTask):
    """A JPEG for each variant, named by its position from "0", and one named "truth"."""

    title = "Drawing"
    layer: str = OUTLINES
    """The layer to show, in the variants that have it."""
    truth: str | None = None
    """The manifest column with the true outlines, if they are to be drawn."""

    def file_columns(self) -> list[str]:
        return [self.truth] if self.truth else []

    def run(self, specimen: Specimen) -> dict[str, ArrayLike]:
        def blank(variant: Variant) -> Canvas:
            return Canvas.from_arrays(specimen.canvas_arrays(variant))

        views = {
            str(index): draw_variant(blank(variant), specimen, variant, self.layer)
            for index, variant in enumerate(specimen.variants)
        }
        layer = GLANDS if self.layer == OUTLINES else self.layer
        if self.truth and (truth := specimen.truth(layer, self.truth)) is not None:
            outline = specimen.usable.outline
            views["truth"] = draw_findings(blank(specimen.variants[0]), outline, truth)
        for view in views.values():
            view.add_scale_bar()
        return {name: np.frombuffer(view.encode(), np.uint8) for name, view in views.items()}


def draw_variant(canvas: Canvas, specimen: Specimen, variant: Variant, layer: str) -> Canvas:
    """A layer, with the glands round it if it is the lumens, and with what was left out."""
    shown = specimen.layer_or_outlines(variant, layer)
    has_glands = shown == LUMENS and GLANDS in specimen.layer_names(variant)
    around = specimen.layer(variant, GLANDS) if has_glands else None
    usable = specimen.usable
    objects = specimen.layer(variant, shown)
    return draw_findings(canvas, usable.outline, objects, around, usable.left_out)

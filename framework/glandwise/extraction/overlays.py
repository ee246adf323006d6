"""Pictures of regions for the report: the tissue, and apart from it what was found."""

import numpy as np
from numpy.typing import ArrayLike

from glandwise.cohort.cohort import Variant
from glandwise.extraction.packing import Arrays
from glandwise.extraction.specimen import TRUTH, Specimen
from glandwise.plugin.analysis import Picture
from glandwise.plugin.imaging import GLANDS, OUTLINES
from glandwise.plugin.tasks import RegionTask
from glandwise.tissue.contours import Contours, svg_path, trace_contours
from glandwise.tissue.drawing import Canvas

MOST_OBJECTS = 4000  # of one layer: more could not be told apart in a picture of this size


class Overlays(RegionTask):
    """Draws a region in each variant, for `Study.pictures`."""

    title = "Drawing"
    truth: str | None = None
    """The manifest column with the true outlines, if they are to be drawn."""
    layer: str = GLANDS
    """The layer that the true outlines show."""

    def file_columns(self) -> list[str]:
        """The column `truth`, if there is one."""
        return [self.truth] if self.truth else []

    def run(self, specimen: Specimen) -> dict[str, ArrayLike]:
        """For each view of the `specimen`, the parts of a `Picture` as `VIEW/PART`."""
        views = {
            str(index): (variant, find_contours(specimen, variant, MOST_OBJECTS))
            for index, variant in enumerate(specimen.variants)
        }
        if self.truth and (truth := specimen.truth(self.layer, self.truth)) is not None:
            contours = trace_contours(specimen.usable.outline, {self.layer: truth})
            views[TRUTH] = specimen.variants[0], contours
        parts: dict[str, ArrayLike] = {}
        for view, (variant, contours) in views.items():
            grid = Canvas.grid_in(canvas := specimen.canvas_arrays(variant))
            parts |= {f"{view}/jpeg": canvas["jpeg"], f"{view}/mpp": grid.mpp}
            for name, lines in contours.items():
                path = svg_path(lines, grid).encode()
                parts[f"{view}/outline/{name}"] = np.frombuffer(path, np.uint8)
        return parts


def find_contours(specimen: Specimen, variant: Variant, most: float = np.inf) -> Contours:
    """A variant's layers of at most so many objects, the region's edge and what was left out."""
    layers = {name: own for name, own in specimen.layers(variant).items() if len(own) <= most}
    usable, measured = specimen.usable, specimen.recipe.layer_name(variant, OUTLINES)
    return trace_contours(usable.outline, layers, usable.left_out, measured)


def read_pictures(
    parts: Arrays, caption: str, variants: list[Variant]
) -> dict[Variant | str, Picture]:
    """What `Overlays` gave for a region, by variant, and under "truth" if it has true outlines."""
    views: dict[str, Variant | str] = {str(n): variant for n, variant in enumerate(variants)}
    return {
        key: Picture(
            caption,
            parts[f"{view}/jpeg"].tobytes(),
            float(parts[f"{view}/mpp"]),
            {
                name.removeprefix(f"{view}/outline/"): path.tobytes().decode()
                for name, path in parts.items()
                if name.startswith(f"{view}/outline/")
            },
        )
        for view, key in (views | {TRUTH: TRUTH}).items()
        if f"{view}/jpeg" in parts
    }

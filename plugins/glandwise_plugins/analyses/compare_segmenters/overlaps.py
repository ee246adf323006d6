"""How each variant's objects in one region overlap the truth, and each other."""

from __future__ import annotations

from itertools import combinations
from typing import TYPE_CHECKING

import glandwise
from glandwise.plugin import RegionTask

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from glandwise.extraction import Specimen


class Overlaps(RegionTask):
    title = "Comparing segmenters"
    layer: str
    """What the truth outlines."""
    truth: str

    def file_columns(self) -> list[str]:
        return [self.truth]

    def run(self, specimen: Specimen) -> dict[str, ArrayLike]:
        overlap = glandwise.evaluation.Overlap.of_labels
        grid = glandwise.evaluation.Overlap.grid(specimen.field, fine=self.layer == "nuclei")
        layers = {v: specimen.layer_or_outlines(v, self.layer) for v in specimen.variants}
        found = [specimen.layer(*each).labels(grid) for each in layers.items()]
        measured: dict[str, ArrayLike] = {
            "seconds": [specimen.segmentation(*each)["seconds"] for each in layers.items()],
            "outlines": list(layers.values()),
            "pairs": [
                overlap(*pair, grid.mpp, False).as_array() for pair in combinations(found, 2)
            ],
        }
        if (truth := specimen.truth(self.layer, self.truth)) is not None:
            true = truth.labels(grid)
            measured["truth"] = [
                overlap(own, true, grid.mpp, layer == self.layer).as_array()
                for own, layer in zip(found, layers.values(), strict=True)
            ]
        return measured

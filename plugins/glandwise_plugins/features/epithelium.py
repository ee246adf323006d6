"""How much of a region is epithelium, and how the walls of its glands are built."""

from typing import ClassVar

import numpy as np

from glandwise import Feature, FeatureFamily, Floats, Ints, Measure, Objects, Tissue
from glandwise.measuring import ratio
from glandwise_plugins.features import meanings
from glandwise_plugins.features.summaries import geometric

UM2_PER_MM2 = 1e6

TOTALS = [
    Feature("epithelium_share", "1", "The share of the region that is epithelium."),
    Feature("lumen_share", "1", "The share of the region that is lumen."),
    Feature("stroma_share", "1", "The share of the region that lies outside all glands."),
    Feature("solid_share", "1", "The share of the epithelium that is in glands without a lumen."),
    Feature("lumens_per_mm2", "1/mm^2", "Lumens for each mm^2 of epithelium."),
    Feature("thickness", "um", "The thickness of all epithelium, in cut glands too."),
    Feature("rows", "1", "The rows of nuclei across all epithelium, in cut glands too."),
    Feature("nuclei_per_mm2", "1/mm^2", "Nuclei for each mm^2 of epithelium."),
    Feature("nuclei_share", "1", "The share of all nuclei that lie in epithelium."),
]
MEASURES = [
    Measure("wall_thickness", "um", "the thickness of a gland's wall"),
    Measure("wall_rows", "1", "the rows of nuclei across a gland's wall"),
    Measure("openness", "1", "the share of a gland that is lumen"),
    Measure("lumens", "count", "a gland's number of lumens", ("mean", "sd")),
]


class Epithelium(FeatureFamily):
    """The shares of epithelium, lumen and stroma, and the thickness and layering of gland walls."""

    name = "epithelium"
    long_name = "epithelial architecture"
    meanings = meanings.EPITHELIUM
    revision = 1
    layers: ClassVar = ("glands", "lumens", "epithelium", "nuclei")

    def features(self) -> list[Feature | Measure]:
        return [*geometric(TOTALS), *geometric(MEASURES)]

    def extract(self, tissue: Tissue, glands: Objects) -> dict[str, Floats | float]:
        lumens, walls, nuclei = map(tissue.layer, self.layers[1:])
        lengths = measure_faces(walls, tissue) / 2
        homes = walls.labels(tissue.grid())[tissue.grid().pixels_at(nuclei.centroids)]
        diameters = 2 * np.sqrt(nuclei.areas / np.pi)
        strung = np.bincount(homes, diameters, len(walls) + 1)[1:].astype(float)
        area, length, row = (
            _sum_by(glands, walls.parents, v) for v in (walls.areas, lengths, strung)
        )
        counts = _sum_by(glands, lumens.parents, np.ones(len(lumens)))
        total, held = float(walls.areas.sum()), int(np.count_nonzero(homes))
        return {
            "epithelium_share": ratio(total, tissue.area),
            "lumen_share": ratio(float(lumens.areas.sum()), tissue.area),
            "stroma_share": max(1 - ratio(float(glands.areas.sum()), tissue.area), 0),
            "solid_share": ratio(float(area[counts == 0].sum()), total),
            "lumens_per_mm2": ratio(len(lumens), total / UM2_PER_MM2),
            "thickness": ratio(total, float(lengths.sum())),
            "rows": ratio(float(strung.sum()), float(lengths.sum())) if nuclei else np.nan,
            "nuclei_per_mm2": ratio(held, total / UM2_PER_MM2),
            "nuclei_share": ratio(held, len(nuclei)),
            "wall_thickness": area / np.where(length > 0, length, np.nan),
            "wall_rows": row / np.where((length > 0) & bool(nuclei), length, np.nan),
            "openness": _sum_by(glands, lumens.parents, lumens.areas) / glands.areas,
            "lumens": counts,
        }


def measure_faces(walls: Objects, tissue: Tissue) -> Floats:
    """Each piece's length against stroma and lumen, in um. The region's edge does not count."""
    import shapely

    rings, owners = shapely.get_rings(walls.polygons, return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)
    steps = np.diff(points, axis=0)
    free = (np.diff(ring) == 0) & ~tissue.at_edge(points[:-1] + steps / 2)
    lengths = np.hypot(steps[:, 0], steps[:, 1]) * free
    return np.bincount(owners[ring[:-1]], lengths, len(walls)).astype(float)


def _sum_by(glands: Objects, parents: Ints, values: Floats) -> Floats:
    """For each gland, the sum of the values of the objects that lie in it."""
    return np.bincount(parents, values, glands.ids.max(initial=0) + 1)[glands.ids].astype(float)

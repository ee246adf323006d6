"""How much of a region is epithelium, and how the walls of its glands are built."""

from typing import ClassVar

import numpy as np

from glandwise import Feature, FeatureFamily, Floats, Ints, Measure, Objects, Tissue
from glandwise.measuring import ratio
from glandwise.tissue import Grid
from glandwise_plugins.features import meanings
from glandwise_plugins.features.summaries import geometric

UM2_PER_MM2 = 1e6
BATCH, BAND_ROWS = 512, 1024  # outlines and rows at a time, which bounds the memory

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
        lengths, homes = measure_faces(walls, tissue) / 2, find_homes(nuclei, walls, tissue.grid())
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
    holes = walls.holes
    inner = _measure_free_lengths(holes.rings.points, holes.rings.offsets, tissue)
    outer = _measure_free_lengths(walls.points, walls.offsets, tissue)
    return outer + np.bincount(holes.owners, inner, len(walls))


def _measure_free_lengths(points: Floats, offsets: Ints, tissue: Tissue) -> Floats:
    lengths = np.empty(len(offsets) - 1)
    for first in range(0, len(lengths), BATCH):
        ends = offsets[first : first + BATCH + 1]
        corners, ends = points[ends[0] : ends[-1]].view(complex).ravel(), ends - ends[0]
        following = np.roll(corners, -1)
        following[ends[1:] - 1] = corners[ends[:-1]]
        free = ~tissue.at_edge(((corners + following) / 2).view(float).reshape(-1, 2))
        lengths[first : first + BATCH] = np.add.reduceat(abs(following - corners) * free, ends[:-1])
    return lengths


def find_homes(nuclei: Objects, walls: Objects, grid: Grid) -> Ints:
    """For each nucleus: 1 + the index of the piece that holds its centroid's pixel, or 0."""
    homes, y = np.zeros(len(nuclei), np.int64), walls.points[:, 1]
    tops, bottoms = (end.reduceat(y, walls.offsets[:-1]) for end in (np.minimum, np.maximum))
    rows, columns = grid.pixels_at(nuclei.centroids)
    for band in grid.tiles(grid.width, BAND_ROWS):
        near = np.flatnonzero((tops <= band.bounds[3]) & (bottoms >= band.bounds[1]))
        top = band.top - grid.top
        own = (top <= rows) & (rows < top + band.height)
        labels = walls.select(near).labels(band)
        homes[own] = np.append(0, near + 1)[labels[rows[own] - top, columns[own]]]
    return homes


def _sum_by(glands: Objects, parents: Ints, values: Floats) -> Floats:
    """For each gland, the sum of the values of the objects that lie in it."""
    return np.bincount(parents, values, glands.ids.max(initial=0) + 1)[glands.ids].astype(float)

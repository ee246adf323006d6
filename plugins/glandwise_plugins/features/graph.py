"""The arrangement of gland centroids."""

from typing import Annotated

import numpy as np
from pydantic import Field, field_validator

from glandwise import Feature, FeatureFamily, Floats, Glands, Measure, Tissue
from glandwise.measuring import TOLERANCE, features_of, ratio
from glandwise_plugins.features import meanings
from glandwise_plugins.features.summaries import apart, geometric, summarise

GEOMETRY = [
    Measure(name, unit, meaning, ("mean", "sd", "min_max", "disorder"))
    for name, unit, meaning in [
        ("voronoi_area", "um^2", "a Voronoi cell's area"),
        ("voronoi_perimeter", "um", "a Voronoi cell's perimeter"),
        ("voronoi_chord", "um", "the distance between two vertices of one Voronoi cell"),
        ("delaunay_side", "um", "the length of a Delaunay triangle's side"),
        ("delaunay_area", "um^2", "a Delaunay triangle's area"),
        ("mst_edge", "um", "the length of an edge of the minimum spanning tree"),
    ]
]


class Graph(FeatureFamily):
    """How glands are arranged: Voronoi cells, Delaunay triangles, spanning tree and density."""

    name = "graph"
    long_name = "gland arrangement"
    meanings = meanings.GRAPH
    revision = 1
    nearest: tuple[Annotated[int, Field(ge=1, le=100)], ...] = Field(
        (3, 5, 7), min_length=1, description="Distances are summed over this many nearest glands."
    )
    radii_um: tuple[Annotated[float, Field(ge=1, le=2000)], ...] = Field(
        (20, 40, 60, 80, 100), min_length=1, description="Glands are counted within these radii."
    )

    @field_validator("nearest", "radii_um")
    @classmethod
    def _differ(cls, values: tuple[float, ...]) -> tuple[float, ...]:
        if len(set(map(_in_name, values))) < len(values):
            raise ValueError("give each value once")
        return values

    def features(self) -> list[Feature]:
        features = [
            *features_of(*GEOMETRY),
            Feature("cell_area_total", "um^2", "Total area of the Voronoi cells in the region."),
            Feature("gland_count", "count", "Glands, cut ones included."),
            Feature("cells_per_area", "1/um^2", "Voronoi cells in the region over their area."),
            *features_of(*map(_distance_measure, self.nearest)),
            *features_of(*map(_count_measure, self.radii_um)),
        ]
        return geometric(features, fixed_length="_within_")

    def extract(self, tissue: Tissue, glands: Glands) -> dict[str, float]:
        from glandwise_plugins.features.tessellation import Tessellation

        tessellation = Tessellation(glands.centroids)
        cells = tessellation.cells_in(tissue.outline)
        triangles = tessellation.triangles_in(tissue.outline)
        areas = cells.areas()
        voronoi = [areas, cells.perimeters(), cells.chords()]
        delaunay = [triangles.sides(), triangles.areas()]
        return {
            **summarise(GEOMETRY, [*voronoi, *delaunay, tessellation.spanning_tree()]),
            "cell_area_total": areas.sum() if len(areas) else np.nan,
            "gland_count": float(len(glands)),
            "cells_per_area": ratio(len(areas), areas.sum()),
            **distances_to_nearest(glands.centroids, self.nearest),
            **counts_within(glands, self.radii_um),
        }


def distances_to_nearest(points: Floats, nearest: tuple[int, ...]) -> dict[str, float]:
    from scipy.spatial import KDTree

    distances, _ = KDTree(points, balanced_tree=False).query(points, max(nearest) + 1)
    sums = np.where(np.isinf(distances), np.nan, apart(distances)).cumsum(axis=1)
    return summarise([_distance_measure(k) for k in nearest], [sums[:, k] for k in nearest])


def counts_within(glands: Glands, radii: tuple[float, ...]) -> dict[str, float]:
    # The margins count a gland that lies exactly at a radius, wherever the two are.
    links = glands.neighbours(max(radii) * (1 + 1e-6))
    owners = np.repeat(np.arange(len(glands)), np.diff(links.indptr))
    values: dict[str, float] = {}
    for radius in radii:
        measure = _count_measure(radius)
        counts = np.bincount(owners[links.data <= radius * (1 + TOLERANCE)], minlength=len(glands))
        values |= measure.summarise(counts)
        if len(glands) and not counts.any():
            values[f"{measure.name}_disorder"] = 0.0
    return values


def _distance_measure(k: int) -> Measure:
    meaning = f"the summed distance from a gland to its {k} nearest"
    return Measure(f"density_nearest_{k}", "um", meaning, ("mean", "sd", "disorder"))


def _count_measure(radius: float) -> Measure:
    meaning = f"the number of other glands within {radius:g} um of a gland"
    return Measure(
        f"density_within_{_in_name(radius)}um", "count", meaning, ("mean", "sd", "disorder")
    )


def _in_name(number: float) -> str:
    return f"{number:g}".replace(".", "p")

"""Each picture, from the functions with which its family measures."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import shapely
from PIL.Image import Image

from glandwise import FeatureFamily, Floats, Glands, Tissue
from glandwise.tissue import Canvas
from glandwise_plugins.analyses.pictures.layout import (
    NO_ANGLE,
    angle_colour,
    as_image,
    heat_map,
    with_angle_legend,
)
from glandwise_plugins.features.cga import Cga
from glandwise_plugins.features.links import components
from glandwise_plugins.features.polygons import ConvexPolygons
from glandwise_plugins.features.subgraph import Subgraph
from glandwise_plugins.features.tessellation import Tessellation

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = [(0, 114, 178), (213, 94, 0), (0, 158, 115), (230, 159, 0), (86, 180, 233)]
INK, OUTLINE = (0, 0, 0), (120, 120, 120)
DOT = np.array([[np.cos(angle), np.sin(angle)] for angle in np.arange(12) * np.pi / 6])
DOT_SHARE = 0.004  # a dot's radius over the region's extent


class Drawing(NamedTuple):
    kind: str
    caption: str
    image: Image


def drawings(
    tissue: Tissue, glands: Glands, families: Sequence[FeatureFamily], side: int
) -> Iterator[Drawing]:
    """With the parameters of the spec's families, or else with their defaults."""
    scene = Scene(tissue, glands, side)
    cgas = [family for family in families if isinstance(family, Cga)]
    linking = [family for family in families if isinstance(family, Cga | Subgraph)]
    yield scene.angles()
    yield from map(scene.subgraphs, sorted({each.link_um for each in linking or [Subgraph()]}))
    yield from map(scene.cooccurrence, dict.fromkeys(cgas or [Cga()]))
    tessellation = Tessellation(glands.centroids)
    cells, triangles = (
        tessellation.cells_in(tissue.outline),
        tessellation.triangles_in(tissue.outline),
    )
    yield scene.polygons("voronoi", "Voronoi cells", cells)
    yield scene.polygons("delaunay", "Delaunay triangles", triangles)
    yield scene.spanning_tree(tessellation.tree_edges())


class Scene:
    def __init__(self, tissue: Tissue, glands: Glands, side: int) -> None:
        self.tissue, self.glands, self.side = tissue, glands, side

    def angles(self) -> Drawing:
        canvas, glands = self._canvas(), self.glands
        oriented = ~np.isnan(glands.orientations)
        canvas.draw(glands.select(oriented), INK)  # first, or it would hide a small gland's colour
        for outline, angle in zip(glands, glands.orientations, strict=True):
            canvas.fill([outline], NO_ANGLE if np.isnan(angle) else angle_colour(angle))
        caption = f"Glands by angle: {oriented.sum()}. Cut or round, in grey: {(~oriented).sum()}."
        return Drawing("angles", caption, with_angle_legend(as_image(canvas.rgb)))

    def subgraphs(self, link_um: float) -> Drawing:
        canvas, component = self._canvas(), components(self.glands, link_um)
        ends = np.column_stack(self.glands.neighbours(link_um).tocoo().coords)
        ends = ends[ends[:, 0] < ends[:, 1]]
        linked, owners = np.unique(component[ends[:, 0]], return_inverse=True)
        for number, colour in enumerate(COLOURS):
            chosen = ends[owners % len(COLOURS) == number]
            canvas.draw(self.glands.centroids[chosen], colour, closed=False)
        caption = f"Sub-graphs: {len(linked)}. Links, under {link_um:g} um: {len(ends)}."
        return Drawing(f"subgraphs_{link_um:g}um", caption, self._with_dots(canvas))

    def cooccurrence(self, family: Cga) -> Drawing:
        matrix = summed_cooccurrence(family, self.glands)
        caption = (
            f"Co-occurring angles in bins of {family.bin_degrees:g}°, summed over the sub-graphs "
            f"of links under {family.link_um:g} um."
        )
        kind = f"cooccurrence_{family.link_um:g}um_{family.bin_degrees:g}deg"
        return Drawing(kind, caption, heat_map(matrix, family.bin_degrees))

    def polygons(self, kind: str, title: str, polygons: ConvexPolygons) -> Drawing:
        canvas = self._canvas()
        canvas.draw(np.split(polygons.points, polygons.offsets[1:])[:-1], COLOURS[0])
        caption = f"{title} that lie wholly in the region: {len(polygons)}."
        return Drawing(kind, caption, self._with_dots(canvas))

    def spanning_tree(self, edges: Floats) -> Drawing:
        canvas = self._canvas()
        canvas.draw(edges, COLOURS[0], closed=False)
        caption = f"Edges of the minimum spanning tree: {len(edges)}."
        return Drawing("spanning_tree", caption, self._with_dots(canvas))

    def _canvas(self) -> Canvas:
        """Pale tissue, with the outlines of the region and its glands."""
        canvas = Canvas(self.tissue, self.side)
        canvas.fade()
        edges = shapely.get_rings(shapely.get_parts(self.tissue.outline))
        canvas.draw([*map(shapely.get_coordinates, edges), *self.glands], OUTLINE)
        return canvas

    def _with_dots(self, canvas: Canvas) -> Image:
        left, top, right, bottom = self.tissue.bounds
        radius = DOT_SHARE * max(right - left, bottom - top)
        for centre in self.glands.centroids:
            canvas.fill([centre + radius * DOT], INK)
        return as_image(canvas.rgb)


def summed_cooccurrence(family: Cga, glands: Glands) -> Floats:
    """How many ordered pairs of glands in one component have each pair of angle bins."""
    component, bins = family.binned(glands)
    count = max(int(np.ceil(180 / family.bin_degrees)), int(bins.max(initial=0)) + 1)
    histograms = np.zeros((int(component.max(initial=0)) + 1, count))
    np.add.at(histograms, (component, bins), 1)
    matrix: Floats = histograms.T @ histograms - np.diag(histograms.sum(axis=0))
    return matrix

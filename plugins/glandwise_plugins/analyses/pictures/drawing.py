"""Each picture of a region, from the functions with which its family measures."""

import re
from collections.abc import Mapping
from itertools import cycle
from typing import NamedTuple

import numpy as np
import shapely
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import Locator, LogLocator, MaxNLocator, NullFormatter

from glandwise import Floats, Glands, Ints
from glandwise.report import COLOURS, chart
from glandwise_plugins.analyses.pictures.colouring import PIXELS, SUBGRAPHS, Scale
from glandwise_plugins.analyses.pictures.plate import FONT_POINTS, LETTERS, Plate
from glandwise_plugins.analyses.pictures.views import View
from glandwise_plugins.analyses.plotting import shorten_label
from glandwise_plugins.features.cga import Cga
from glandwise_plugins.features.links import components, refuse_crowding
from glandwise_plugins.features.polygons import ConvexPolygons
from glandwise_plugins.features.tessellation import Tessellation
from glandwise_plugins.perturbations.drop_glands import DropGlands

BLUE, RED, GREEN, ORANGE, PINK, SKY = COLOURS[:6]
SUBGRAPH_COLOURS = np.array([BLUE, RED, GREEN, ORANGE, SKY])
CLASS_COLOURS = [BLUE, RED, GREEN, ORANGE, SKY, PINK]
GREY, NO_VALUE = "#787878", "#aaaaaa"
# Dark, blue, pale, orange and dark again. Lightness and blue against orange tell all angles
# apart without red against green.
CYCLE = ["#281937", "#287dd7", "#fafae1", "#e1730a", "#281937"]
ANGLES = LinearSegmentedColormap.from_list("angles", CYCLE, 181).with_extremes(bad=NO_VALUE)
DARK_FROM_UPRIGHT = 55  # degrees, beyond which a black stroke would not show
AMOUNTS = colormaps["viridis"].with_extremes(bad=NO_VALUE)
TICKS = (0, 45, 90, 135, 180)
TICK_LABELS = [f"{angle}°" for angle in TICKS]
MOST_LINKS = 500_000  # more would take minutes to draw, and leave no tissue to be seen
EXTENDS = np.array([["neither", "max"], ["min", "both"]])


class Drawing(NamedTuple):
    kind: str
    caption: str
    figure: Figure


class Scene:
    """Draws one view under the region's name."""

    def __init__(self, name: str, view: View) -> None:
        self.name, self.view, self.glands = name, view, view.glands
        self._rgb = view.photo.decode()

    def draw_slide(
        self, own: shapely.Geometry, by_class: Mapping[str, list[shapely.Geometry]]
    ) -> Drawing:
        """The regions of the slide by their class, and this one in a thick line."""
        slide = self.view.slide
        assert slide is not None
        plate = Plate(self.name, "The slide and its regions", slide.bounds)
        plate.show(slide.decode(), slide.bounds)
        colours = dict(zip(by_class, cycle(CLASS_COLOURS)))
        plate.draw_areas([own], "black", width=2.6)
        for name, areas in by_class.items():
            if areas:
                plate.draw_areas(areas, colours[name], width=1)
        plate.add_key(
            {name: colours[name] for name in by_class if by_class[name]} | {"this region": "black"}
        )
        count = sum(map(len, by_class.values()))
        return Drawing(
            "slide", f"The whole slide. Annotations, tiles or pieces: {count}.", plate.figure
        )

    def draw_outlines(self) -> Drawing:
        plate, glands = self._start("Gland outlines", pale=False), self.glands
        plate.draw_areas(glands.polygons, np.where(glands.cut, ORANGE, GREEN), width=0.8)
        plate.add_key({"whole": GREEN, "cut by the edge": ORANGE})
        caption = f"Glands: {len(glands)}. Cut by the region's edge: {glands.cut.sum()}."
        return Drawing("outlines", caption, plate.figure)

    def draw_angles(self) -> Drawing:
        plate, glands = self._start("Glands by angle"), self.glands
        scale = ScalarMappable(Normalize(0, 180), ANGLES)
        plate.draw_areas(glands.polygons, "black", scale.to_rgba(glands.orientations), width=0.3)
        oriented = ~np.isnan(glands.orientations)
        is_dark = np.abs(glands.orientations[oriented] - 90) > DARK_FROM_UPRIGHT
        strokes = trace_axes(glands.select(oriented))
        plate.draw_lines(strokes, np.where(is_dark, "white", "black"), width=0.5)
        bar = plate.add_colour_bar(scale, "angle from the horizontal, counter-clockwise")
        bar.set_ticks(TICKS, labels=TICK_LABELS)
        caption = f"Glands by angle: {oriented.sum()}. Cut or round, in grey: {(~oriented).sum()}."
        return Drawing("angles", caption, plate.figure)

    def draw_subgraphs(self, link_um: float) -> Drawing:
        plate, ends = self._start_graph("Sub-graphs"), find_links(self.glands, link_um)
        component = components(self.glands, link_um)
        linked, owners = np.unique(component[ends[:, 0]], return_inverse=True)
        colours = SUBGRAPH_COLOURS[owners % len(SUBGRAPH_COLOURS)]
        plate.draw_lines(self.glands.centroids[ends], colours)
        caption = f"Sub-graphs: {len(linked)}. Links, under {link_um:g} µm: {len(ends)}."
        return Drawing(f"subgraphs_{link_um:g}um", caption, plate.figure)

    def draw_cooccurrence(self, family: Cga) -> Drawing:
        """From black for no pair to white for the most, with angles on both axes."""
        matrix = sum_cooccurrence(family, self.glands)
        figure, axes = chart("angle of one gland", "angle of the other", size=(4.2, 3.7))
        figure.suptitle(shorten_label(self.name, LETTERS), size=FONT_POINTS, weight="bold")
        end, most = len(matrix) * family.bin_degrees, max(matrix.max(), 1)
        cells = axes.imshow(
            matrix, "gray", vmin=0, vmax=most, extent=(0, end, end, 0), interpolation="nearest"
        )
        axes.set_xticks(TICKS, TICK_LABELS)
        axes.set_yticks(TICKS, TICK_LABELS)
        axes.grid(False)
        axes.spines[:].set_visible(True)  # or white cells would merge with the page
        figure.colorbar(cells, label="pairs of glands", ticks=MaxNLocator(5, integer=True))
        caption = (
            f"Co-occurring angles in bins of {family.bin_degrees:g}°, summed over the sub-graphs "
            f"of links under {family.link_um:g} µm."
        )
        return Drawing(
            f"cooccurrence_{family.link_um:g}um_{family.bin_degrees:g}deg", caption, figure
        )

    def draw_voronoi(self) -> Drawing:
        cells = Tessellation(self.glands.centroids).cells_in(self.view.outline)
        return self._draw_polygons("voronoi", "Voronoi cells", cells)

    def draw_delaunay(self) -> Drawing:
        triangles = Tessellation(self.glands.centroids).triangles_in(self.view.outline)
        return self._draw_polygons("delaunay", "Delaunay triangles", triangles)

    def draw_spanning_tree(self) -> Drawing:
        plate = self._start_graph("Minimum spanning tree")
        plate.draw_lines(edges := Tessellation(self.glands.centroids).tree_edges(), BLUE)
        caption = f"Edges of the minimum spanning tree: {len(edges)}."
        return Drawing("spanning_tree", caption, plate.figure)

    def draw_removal(self, percent: float, link_um: float, seed: int) -> list[Drawing]:
        """The glands that `drop_glands` would remove, then the links that go with them."""
        glands = self.glands
        kept = DropGlands().disturb_glands(glands, percent, np.random.default_rng(seed))
        removed = ~np.isin(glands.ids, kept.ids)
        outlines = self._start(f"{percent:g}% of the glands removed", pale=False)
        outlines.draw_areas(glands.polygons, np.where(removed, BLUE, ORANGE), width=0.8)
        graph, ends = self._start_graph("Sub-graphs after removal"), find_links(glands, link_um)
        lost = removed[ends].any(axis=1)
        graph.draw_areas(glands.polygons[removed], BLUE, BLUE)
        graph.draw_lines(glands.centroids[ends[~lost]], ORANGE)
        graph.draw_lines(glands.centroids[ends[lost]], BLUE)
        for plate in (outlines, graph):
            plate.add_key({"kept": ORANGE, "removed": BLUE})
        before, after = (len(set(components(each, link_um))) for each in (glands, kept))
        of_glands = f"Glands removed at random: {removed.sum()} of {len(glands)}."
        of_links = (
            f"Links under {link_um:g} µm that are lost: {lost.sum()} of {len(ends)}. Sub-graphs, "
            f"with lone glands: {before} before and {after} after."
        )
        return [
            Drawing("removed_glands", of_glands, outlines.figure),
            Drawing("removed_links", of_links, graph.figure),
        ]

    def draw_colouring(self, name: str, ends: Scale) -> Drawing:
        found = self.view.colourings[name]
        norm = LogNorm if ends.is_logarithmic else Normalize
        scale = ScalarMappable(norm(ends.low, ends.high), AMOUNTS)
        plate = self._start(f"{found.subject.capitalize()} by {name}")
        caption = f"{found.subject.capitalize()} by {found.meaning}."
        if found.subject == PIXELS:
            colours = scale.to_rgba(found.values, bytes=True)
            colours[np.isnan(found.values), 3] = 0
            plate.show(colours, found.bounds, interpolation="nearest")
        else:
            objects = self.view.layers.get(found.subject, self.glands)
            colours = scale.to_rgba(found.values)
            plate.draw_areas(objects.polygons, colours, colours, width=0.2)
            if found.subject == SUBGRAPHS:
                links = find_links(objects, found.link_um)
                plate.draw_lines(objects.centroids[links], colours[links[:, 0]])
            caption += (
                f" Without a value, in grey: {np.isnan(found.values).sum()} of {len(objects)}."
            )
        label = f"{name} ({write_unit(found.unit)})"
        extend = EXTENDS[int(ends.has_lower), int(ends.has_higher)]
        bar = plate.add_colour_bar(
            scale, label, extend=extend, ticks=choose_ticks(ends), format="%g"
        )
        bar.ax.xaxis.set_minor_formatter(NullFormatter())
        return Drawing(name, caption, plate.figure)

    def _draw_polygons(self, kind: str, title: str, polygons: ConvexPolygons) -> Drawing:
        plate, rings = (
            self._start_graph(title),
            np.split(polygons.points, polygons.offsets[1:])[:-1],
        )
        plate.draw_lines((np.vstack([ring, ring[:1]]) for ring in rings), BLUE)
        return Drawing(
            kind, f"{title} that lie wholly in the region: {len(polygons)}.", plate.figure
        )

    def _start(self, subject: str, pale: bool = True) -> Plate:
        """The tissue with the region's outline. On pale tissue, what is drawn next stands out."""
        bounds = self.view.photo.bounds
        plate = Plate(self.name, subject, bounds)
        plate.show(self._rgb // 2 + 128 if pale else self._rgb, bounds)
        plate.draw_areas([self.view.outline], GREY)
        return plate

    def _start_graph(self, subject: str) -> Plate:
        plate = self._start(subject)
        plate.draw_areas(self.glands.polygons, GREY)
        plate.draw_dots(self.glands.centroids)
        return plate


def find_links(glands: Glands, link_um: float) -> Ints:
    """The two glands of each link, of shape (links, 2)."""
    refuse_crowding(glands, link_um, 2 * MOST_LINKS / max(len(glands), 1))
    ends = np.column_stack(glands.neighbours(link_um).tocoo().coords)
    return np.asarray(ends[ends[:, 0] < ends[:, 1]], np.int64)


def trace_axes(glands: Glands) -> Floats:
    """A stroke through each centroid at the gland's angle, of shape (glands, 2, 2)."""
    radians, reach = np.radians(glands.orientations), np.sqrt(glands.areas / np.pi)
    half = np.column_stack([np.cos(radians), -np.sin(radians)]) * reach[:, None]
    return np.stack([glands.centroids - half, glands.centroids + half], axis=1)


def sum_cooccurrence(family: Cga, glands: Glands) -> Floats:
    """How many ordered pairs of glands in one component have each pair of angle bins."""
    component, bins = family.binned(glands)
    count = max(int(np.ceil(180 / family.bin_degrees)), int(bins.max(initial=0)) + 1)
    histograms = np.zeros((int(component.max(initial=0)) + 1, count))
    np.add.at(histograms, (component, bins), 1)
    matrix: Floats = histograms.T @ histograms - np.diag(histograms.sum(axis=0))
    return matrix


def choose_ticks(ends: Scale) -> Locator:
    """Few enough that their labels never touch."""
    if not ends.is_logarithmic:
        return MaxNLocator(4, steps=[1, 2, 5, 10])
    if ends.high < 300 * ends.low:
        return LogLocator(subs=(1, 3), numticks=10)
    return LogLocator(numticks=5)


def write_unit(unit: str) -> str:
    """A feature's unit as it is printed."""
    return "no unit" if unit in ("", "1") else re.sub(r"\bum\b", "µm", unit).replace("^2", "²")

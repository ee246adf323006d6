"""The frame of a picture: its titles, scale bar, colour bar or key, and its encoding."""

import io
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colorbar import Colorbar
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.path import Path
from numpy.typing import ArrayLike
from PIL import Image

from glandwise import Floats
from glandwise_plugins.analyses.plotting import shorten_label

Bounds = tuple[float, float, float, float]
"""Left, top, right and bottom."""

# In inches.
LONGER_SIDE, LEAST_WIDTH, MARGIN = 4.0, 3.8, 0.1
TITLES, SCALE_BAR, COLOUR_BAR, KEY_LINE = 0.5, 0.3, 0.7, 0.2
LETTERS, KEY_COLUMNS, FONT_POINTS = 46, 2, 9
PREVIEW_PIXELS = 560


class Plate:
    """A named figure whose `axes` show a part of a slide in um, above a scale bar."""

    def __init__(self, name: str, subject: str, bounds: Bounds) -> None:
        left, top, right, bottom = bounds
        inches_an_um = LONGER_SIDE / max(right - left, bottom - top)
        self._size = (right - left) * inches_an_um, (bottom - top) * inches_an_um
        self.figure = Figure((max(self._size[0], LEAST_WIDTH) + 2 * MARGIN, 1))
        self.axes = self.figure.add_axes((0, 0, 1, 1), autoscale_on=False)
        self.axes.set(xlim=(left, right), ylim=(bottom, top))
        self.axes.set_axis_off()
        self._titles = [
            self.figure.text(0.5, 0, shorten_label(text, LETTERS), ha="center", size=FONT_POINTS)
            for text in (name, subject)
        ]
        self._titles[0].set_fontweight("bold")
        self._add_scale_bar(left, bottom, inches_an_um)
        self._make_room(0)

    def show(self, pixels: ArrayLike, bounds: Bounds, **style: Any) -> None:
        left, top, right, bottom = bounds
        self.axes.imshow(pixels, extent=(left, right, bottom, top), aspect="auto", **style)

    def draw_lines(self, lines: Iterable[Floats], colours: Any, width: float = 0.7) -> None:
        drawn = LineCollection(list(lines), colors=colours, linewidths=width, zorder=2)
        self.axes.add_collection(drawn, autolim=False)

    def draw_areas(self, areas: Any, edges: Any, faces: Any = "none", width: float = 0.4) -> None:
        """Polygons or multipolygons of shapely, with their holes. A colour each, or one for all."""
        drawn = PolyCollection([], edgecolors=edges, facecolors=faces, linewidths=width)
        paths = [_trace_area(area) for area in shapely.orient_polygons(areas)]
        drawn.set_verts_and_codes([points for points, _ in paths], [codes for _, codes in paths])
        self.axes.add_collection(drawn, autolim=False)

    def draw_dots(self, points: Floats) -> None:
        self.axes.scatter(points[:, 0], points[:, 1], s=3, color="black", linewidths=0, zorder=3)

    def add_colour_bar(self, scale: ScalarMappable, label: str, **style: Any) -> Colorbar:
        self._make_room(COLOUR_BAR)
        axes = self._add_strip(bottom=0.48, height=0.13)
        bar = self.figure.colorbar(scale, axes, orientation="horizontal", **style)
        bar.set_label(shorten_label(label, LETTERS + 10), size=FONT_POINTS)
        axes.tick_params(labelsize=FONT_POINTS)
        return bar

    def add_key(self, colours: Mapping[str, Any]) -> None:
        self._make_room(KEY_LINE * -(-len(colours) // KEY_COLUMNS) + MARGIN)
        self.figure.legend(
            [Line2D([], [], color=colour, linewidth=2.5) for colour in colours.values()],
            [shorten_label(name, LETTERS // KEY_COLUMNS) for name in colours],
            loc="lower center",
            ncols=KEY_COLUMNS,
            fontsize=FONT_POINTS,
            frameon=False,
        )

    def _add_scale_bar(self, left: float, bottom: float, inches_an_um: float) -> None:
        """Below the tissue, where it hides nothing: a round length of at most an inch."""
        most = 1 / inches_an_um
        lengths = np.array([1, 2, 5]) * 10 ** np.floor(np.log10(most))
        length = lengths[lengths <= most * (1 + 1e-9)][-1]
        level = bottom + SCALE_BAR / 2 / inches_an_um
        line = {"color": "black", "linewidth": 3, "solid_capstyle": "butt", "clip_on": False}
        self.axes.add_line(Line2D([left, left + length], [level, level], **line))  # type: ignore[arg-type]
        label = f"{length:g} µm" if length < 1000 else f"{length / 1000:g} mm"
        place = left + length + MARGIN / inches_an_um, level
        self.axes.text(*place, label, va="center", size=FONT_POINTS)

    def _make_room(self, below: float) -> None:
        """Lay the figure out with this many inches free at its foot. The tissue keeps its size."""
        (width, height), page_width = self._size, self.figure.get_figwidth()
        page_height = below + SCALE_BAR + height + TITLES
        self.figure.set_figheight(page_height)
        box = (page_width - width) / 2, below + SCALE_BAR, width, height
        self.axes.set_position(tuple(np.divide(box, [page_width, page_height] * 2)))
        for title, depth in zip(self._titles, (0.2, 0.39), strict=True):
            title.set_y(1 - depth / page_height)

    def _add_strip(self, bottom: float, height: float) -> Axes:
        page_height = self.figure.get_figheight()
        return self.figure.add_axes((0.1, bottom / page_height, 0.8, height / page_height))


def _trace_area(area: shapely.Geometry) -> tuple[Floats, Any]:
    rings = shapely.get_rings(shapely.get_parts(area))
    points, owners = shapely.get_coordinates(rings, return_index=True)
    codes = np.full(len(points), Path.LINETO)
    codes[np.diff(owners, prepend=-1) > 0] = Path.MOVETO
    return points, codes


def render_figure(figure: Figure, side: int) -> Image.Image:
    """The longer side of a plate's tissue gets `side` pixels."""
    figure.set_dpi(side / LONGER_SIDE)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # the font lacks a glyph
        pixels, size = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    return Image.frombytes("RGBA", size, pixels).convert("RGB")


def encode_file(image: Image.Image) -> bytes:
    return _encode_jpeg(image, quality=92, subsampling=0)  # thin lines keep their colours


def encode_preview(image: Image.Image) -> bytes:
    small = image.copy()
    small.thumbnail((PREVIEW_PIXELS, PREVIEW_PIXELS), Image.Resampling.LANCZOS)
    return _encode_jpeg(small, quality=60)


def _encode_jpeg(image: Image.Image, **options: int) -> bytes:
    file = io.BytesIO()
    image.save(file, "JPEG", **options)
    return file.getvalue()

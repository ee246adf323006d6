"""One pair of axes of a plotly figure, redrawn with matplotlib. Parts arrive as plotly's dicts."""

import html
import re
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.transforms import blended_transform_factory

from glandwise.arrays import Floats

Part = dict[str, Any]
DASHES = {"dot": ":", "dash": "--", "dashdot": "-."}
MARKERS = dict(enumerate("osDPX^v<>")) | {"line-ns-open": "|"}
POINTS_A_PIXEL = 0.65
ROOM_FOR_LABELS = 70  # characters that fit along an axis


def text(markup: object) -> str:
    """Without plotly's tags. Those in a user's text arrive escaped, and stay."""
    return html.unescape(re.sub("<[^>]*>", "", str(markup).replace("<br>", "\n")))


def _colour(value: Any, default: Any) -> Any:
    if not isinstance(value, str):
        return default
    if value.startswith("rgb"):
        red, green, blue, *alpha = map(float, re.findall(r"[\d.]+", value))
        return red / 255, green / 255, blue / 255, *alpha
    return value


class Panel:
    def __init__(self, figure: Figure, layout: Part, x: str, y: str, bar_series: int) -> None:
        self.layout, self.names, self.bar_series = layout, {"x": x, "y": y}, bar_series
        self.looks = {a: layout.get(f"{a}axis{name[1:]}", {}) for a, name in self.names.items()}
        (left, right), (bottom, top) = (self.looks[a].get("domain", (0, 1)) for a in "xy")
        self.axes: Any = figure.add_axes((left, bottom, right - left, top - bottom))
        self.categories = {a: list(self.looks[a].get("categoryarray", ())) for a in "xy"}
        self.boxes: list[tuple[Floats, Floats, Any]] = []
        self.stacked: dict[float, float] = defaultdict(float)
        self.previous = np.empty(0)

    def draw(self, trace: Part, colour: Any) -> Any:
        """Gives what stands for the trace in a legend."""
        for part in ("marker", "line"):
            colour = _colour(trace.get(part, {}).get("color"), colour)
        x, y = self._positions("x", trace), self._positions("y", trace)
        return getattr(self, f"_{trace['type']}")(trace, x, y, colour)

    def finish(self) -> None:
        self._draw_boxes()
        for shape in filter(self._is_own, self.layout.get("shapes", ())):
            if shape.get("type") == "line":
                ends = [shape["x0"], shape["x1"]], [shape["y0"], shape["y1"]]
                self.axes.plot(*ends, ":", c="grey", lw=0.8, transform=self._transform(shape))
        for note in filter(self._is_own, self.layout.get("annotations", ())):
            self.axes.annotate(
                text(note["text"]),
                (note["x"], note["y"]),
                POINTS_A_PIXEL * np.array([note.get("xshift", 0), note.get("yshift", 0)]),
                self._transform(note),
                "offset points",
                color=_colour(note.get("font", {}).get("color"), "black"),
                ha=note.get("xanchor", "center"),
                va="center",
            )
        for name in "xy":
            self._label(name)
        if self.looks["y"].get("scaleanchor"):
            self.axes.set_aspect("equal", anchor="E")

    def _positions(self, axis: str, trace: Part) -> Floats:
        values = pd.Series(trace.get(axis, ()))
        if self.looks[axis].get("type") != "category" and not any(
            isinstance(v, str) for v in values
        ):
            return np.asarray(values, float)
        known = self.categories[axis] = list(dict.fromkeys([*self.categories[axis], *values]))
        return np.asarray(pd.Index(known).get_indexer(pd.Index(values)), float)

    def _scatter(self, trace: Part, x: Floats, y: Floats, colour: Any) -> Any:
        line, marker, mode = (
            trace.get("line", {}),
            trace.get("marker", {}),
            trace.get("mode", "lines"),
        )
        steps = line.get("shape") == "hv"
        if trace.get("fill") == "tonexty":
            fill = _colour(trace.get("fillcolor"), colour)
            self.axes.fill_between(x, self.previous, y, step="post" if steps else None, fc=fill)
        self.previous = y
        return self.axes.plot(
            x,
            y,
            color=colour,
            linestyle=DASHES.get(line.get("dash"), "-") if "lines" in mode else "",
            linewidth=POINTS_A_PIXEL * line.get("width", 2),
            drawstyle="steps-post" if steps else "default",
            marker=MARKERS.get(marker.get("symbol"), "o") if "markers" in mode else "",
            markersize=POINTS_A_PIXEL * np.mean(marker.get("size", 6)),
            alpha=marker.get("opacity"),
        )[0]

    def _box(self, trace: Part, x: Floats, y: Floats, colour: Any) -> Any:
        self.boxes.append((x[~np.isnan(y)], y[~np.isnan(y)], colour))
        return self.axes.plot([], [], "s", color=colour)[0]

    def _draw_boxes(self) -> None:
        width = 0.8 / max(len(self.boxes), 1)
        for series, (x, y, colour) in enumerate(self.boxes):
            shift, look = (series + 0.5) * width - 0.4, {"color": colour, "linewidth": 0.8}
            parts = {f"{part}props": look for part in ("box", "whisker", "cap", "median")}
            if len(places := np.unique(x)):
                samples = [y[x == place] for place in places]
                self.axes.boxplot(
                    samples,
                    positions=places + shift,
                    widths=0.8 * width,
                    showfliers=False,
                    manage_ticks=False,
                    **parts,
                )
            jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(x)) * width
            self.axes.plot(x + shift + jitter, y, ".", color=colour, markersize=2.5, alpha=0.6)

    def _bar(self, trace: Part, x: Floats, y: Floats, colour: Any) -> Any:
        sideways = trace.get("orientation") == "h"
        places, lengths = (y, x) if sideways else (x, y)
        width, bases = 0.8, [self.stacked[place] for place in places]
        if self.layout.get("barmode") == "stack":
            self.stacked.update(zip(places, bases + lengths, strict=True))
        else:
            width /= self.bar_series
            places = places + (len(self.axes.containers) + 0.5) * width - 0.4
        draw = self.axes.barh if sideways else self.axes.bar
        return draw(places, lengths, width, bases, color=colour)

    def _heatmap(self, trace: Part, x: Floats, y: Floats, colour: Any) -> None:
        cells = np.asarray(trace["z"], float)
        if cells.ndim == 1:
            values, cells = cells, np.full((int(y.max()) + 1, int(x.max()) + 1), np.nan)
            cells[y.astype(int), x.astype(int)] = values
        scale = [(at, _colour(c, None)) for at, c in trace.get("colorscale", ())]
        colours = LinearSegmentedColormap.from_list("", scale) if scale else "viridis"
        places = [np.unique(each) for each in (x, y) if len(x) and len(y)]
        mesh = self.axes.pcolormesh(
            *places, cells, cmap=colours, vmin=trace.get("zmin"), vmax=trace.get("zmax")
        )
        self.axes.figure.colorbar(mesh, ax=self.axes, label=_title(trace.get("colorbar", {})))
        for row, column in np.argwhere(~np.isnan(cells)) if trace.get("texttemplate") else ():
            ink = "white" if mesh.norm(cells[row, column]) > 0.6 else "black"
            self.axes.text(
                column, row, f"{cells[row, column]:.2f}", c=ink, ha="center", va="center"
            )

    def _is_own(self, part: Part) -> bool:
        return all(part.get(f"{a}ref", a).split()[0] in ("paper", n) for a, n in self.names.items())

    def _transform(self, part: Part) -> Any:
        x, y = (
            self.axes.transAxes
            if re.search("paper|domain", part.get(ref, ""))
            else self.axes.transData
            for ref in ("xref", "yref")
        )
        return blended_transform_factory(x, y)

    def _label(self, name: str) -> None:
        look, axis = self.looks[name], getattr(self.axes, f"{name}axis")
        axis.set_label_text(_title(look))
        if look.get("type") == "log":
            self.axes.set(**{f"{name}scale": "log"})
            axis.set_major_formatter("{x:g}")
        elif "range" in look:
            self.axes.set(**{f"{name}lim": look["range"]})
        if labels := [text(each) for each in self.categories[name]]:
            crowded = name == "x" and max(map(len, labels)) * len(labels) > ROOM_FOR_LABELS
            slant = {"rotation": 35, "ha": "right"} if crowded else {}
            axis.set_ticks(range(len(labels)), labels, **slant)
        elif "tickvals" in look:
            axis.set_ticks(look["tickvals"])
        axis.set_tick_params(label1On=look.get("showticklabels", True))
        if look.get("autorange") == "reversed":
            axis.set_inverted(True)


def _title(part: Part) -> str:
    return text(part.get("title", {}).get("text", ""))

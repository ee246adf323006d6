"""The report's figures as SVG. plotly needs a browser to export, so matplotlib redraws them."""

import io
import warnings
from itertools import cycle
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from glandwise.results.figures import COLOURS
from glandwise.results.svg_panel import Panel, Part, text

TRACES = {"scatter", "box", "bar", "heatmap"}
DRAWN = {
    *("type", "x", "y", "z", "name", "xaxis", "yaxis", "showlegend", "orientation"),
    *("mode", "line", "marker", "fill", "fillcolor"),
    *("colorscale", "colorbar", "zmin", "zmax", "texttemplate"),
}
COSMETIC = {
    *("text", "hoverinfo", "hovertemplate", "hoveron", "hoverongaps", "legendgroup"),
    *("jitter", "boxpoints", "pointpos", "xgap", "ygap"),
}
WIDTH_INCHES, PIXELS_AN_INCH = 7, 110
STYLE: Any = {
    "svg.fonttype": "none",  # text stays editable
    "svg.hashsalt": "glandwise",
    "text.parse_math": False,
    "font.size": 8,
    "font.sans-serif": ["Arial", "Helvetica", "DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def as_svg(chart: Any) -> bytes | None:
    """None for a figure that uses more of plotly than the built-in ones do."""
    traces = [trace.to_plotly_json() for trace in chart.data]
    if not all(t["type"] in TRACES and {"x", "y"} <= set(t) <= DRAWN | COSMETIC for t in traces):
        return None
    try:
        return _redrawn(traces, chart.layout.to_plotly_json())
    except (LookupError, TypeError, ValueError):
        return None


def _redrawn(traces: list[Part], layout: Part) -> bytes:
    file, bars = io.BytesIO(), sum(trace["type"] == "bar" for trace in traces)
    # A glyph that the measuring font lacks is still written as text.
    with (
        matplotlib.rc_context(STYLE),
        warnings.catch_warnings(action="ignore", category=UserWarning),
    ):
        figure = Figure((WIDTH_INCHES, layout.get("height", 420) / PIXELS_AN_INCH))
        panels: dict[tuple[str, str], Panel] = {}
        legend = []
        for trace, colour in zip(traces, cycle(layout.get("colorway", COLOURS))):
            place = trace.get("xaxis", "x"), trace.get("yaxis", "y")
            if place not in panels:
                panels[place] = Panel(figure, layout, *place, bars)
            handle = panels[place].draw(trace, colour)
            if handle is not None and trace.get("name") and trace.get("showlegend", True):
                legend.append((handle, text(trace["name"])))
        by_axis = {y: panel for (_, y), panel in panels.items()}
        for panel in panels.values():
            if leader := by_axis.get(panel.looks["y"].get("matches", "")):
                panel.axes.sharey(leader.axes)
        for panel in panels.values():
            panel.finish()
        if legend and layout.get("showlegend", len(legend) > 1):
            handles, names = zip(*legend, strict=True)
            figure.legend(handles, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        figure.savefig(
            file, format="svg", bbox_inches="tight", metadata={"Date": None, "Creator": None}
        )
    return file.getvalue()

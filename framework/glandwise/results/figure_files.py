"""A figure as files for a manuscript, and as a part of the report."""

import io
import re
import warnings
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure

from glandwise.report import MOST_VECTOR_DOTS

DOTS_AN_INCH = {"png": 200, "pdf": 200, "svg": 144}  # the last is for screens
PADDING = re.compile(r'(?<=>)\n *(?=<)|(?<=<g) id="(?:line2d|text|patch|[xy]tick)_\d+"')
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "glandwise",
    "pdf.fonttype": 42,
    "font.sans-serif": ["DejaVu Sans"],  # an SVG repeats the list for every label
}
"""Text stays editable, and the same figure gives the same bytes."""
OPTIONS: dict[str, dict[str, Any]] = {
    "png": {"pil_kwargs": {"compress_level": 3}},
    "svg": {"metadata": {"Date": None, "Creator": None, "Type": None, "Format": None}},
    "pdf": {"metadata": {"CreationDate": None}},
}


def save_figure(figure: Figure, stem: Path) -> tuple[str, bytes]:
    """Write `STEM.svg`, `STEM.pdf` and `STEM.png`, and give the `<svg>` element and the PDF."""
    stem.parent.mkdir(exist_ok=True)
    files = {}
    _rasterise_crowded_dots(figure)
    # A glyph that the font lacks is still written as text in the SVG.
    with (
        matplotlib.rc_context(STYLE),
        warnings.catch_warnings(action="ignore", category=UserWarning),
    ):
        if layout := figure.get_layout_engine():  # each format would draw twice to lay it out
            layout.execute(figure)
            figure.set_layout_engine(None)
        for suffix, options in OPTIONS.items():
            files[suffix] = io.BytesIO()
            figure.savefig(files[suffix], format=suffix, dpi=DOTS_AN_INCH[suffix], **options)
            stem.with_suffix(f".{suffix}").write_bytes(files[suffix].getvalue())
    svg = PADDING.sub("", files["svg"].getvalue().decode())
    return svg[svg.index("<svg") :], files["pdf"].getvalue()


def _rasterise_crowded_dots(figure: Figure) -> None:
    plots = [c for axes in figure.axes for c in axes.collections if isinstance(c, PathCollection)]
    if sum(np.shape(plot.get_offsets())[0] for plot in plots) > MOST_VECTOR_DOTS:
        for plot in plots:
            plot.set_rasterized(True)


def encode_png(figure: Figure) -> bytes:
    figure.savefig(file := io.BytesIO(), format="png", pil_kwargs={"compress_level": 1})
    return file.getvalue()

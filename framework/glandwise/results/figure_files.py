"""A figure as files for a manuscript, and as a part of the report."""

import io
import warnings
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

DOTS_AN_INCH = 200
STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "glandwise", "pdf.fonttype": 42}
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
            figure.savefig(files[suffix], format=suffix, dpi=DOTS_AN_INCH, **options)
            stem.with_suffix(f".{suffix}").write_bytes(files[suffix].getvalue())
    svg = files["svg"].getvalue().decode()
    return svg[svg.index("<svg") :], files["pdf"].getvalue()


def encode_png(figure: Figure) -> bytes:
    figure.savefig(file := io.BytesIO(), format="png", pil_kwargs={"compress_level": 1})
    return file.getvalue()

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
UNDATED: dict[str, dict[str, None]] = {
    "svg": {"Date": None, "Creator": None, "Type": None, "Format": None},
    "pdf": {"CreationDate": None},
    "png": {},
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
        for suffix, metadata in UNDATED.items():
            files[suffix] = io.BytesIO()
            figure.savefig(files[suffix], format=suffix, dpi=DOTS_AN_INCH, metadata=metadata)
            figure.set_layout_engine(None)  # laying out takes as long as drawing
            stem.with_suffix(f".{suffix}").write_bytes(files[suffix].getvalue())
    svg = files["svg"].getvalue().decode()
    return svg[svg.index("<svg") :], files["pdf"].getvalue()


def encode_png(figure: Figure) -> bytes:
    figure.savefig(file := io.BytesIO(), format="png", pil_kwargs={"compress_level": 1})
    return file.getvalue()

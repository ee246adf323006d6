"""Colour scales, legends and the encoding of pictures."""

import io

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image

from glandwise import Bytes, Floats
from glandwise.report import chart

# Dark, blue, pale, orange and dark again. Lightness and blue against orange tell all angles
# apart without red against green.
CYCLE = np.array([[40, 25, 55], [40, 125, 215], [250, 250, 225], [225, 115, 10], [40, 25, 55]])
NO_ANGLE = (150, 150, 150)
TICKS = (0, 45, 90, 135, 180)
TICK_LABELS = [f"{angle}°" for angle in TICKS]
SMALLEST, PREVIEW = 480, 420  # pixels a side


def angle_colour(degrees: float) -> tuple[int, int, int]:
    red, green, blue = (round(np.interp(degrees, TICKS, channel)) for channel in CYCLE.T)
    return red, green, blue


def as_image(rgb: Bytes) -> Image.Image:
    """Enlarged if it is tiny, so that a legend fits."""
    image = Image.fromarray(rgb)
    scale = max(SMALLEST / max(image.size), 1)
    return image.resize((round(image.width * scale), round(image.height * scale)))


def with_angle_legend(image: Image.Image) -> Image.Image:
    """The legend goes below the picture, whose own pixels stay as they are."""
    width = max(image.width, image.height * 2 // 3, SMALLEST)
    legend = _render(_angle_legend(), width)
    page = Image.new("RGB", (width, image.height + legend.height), "white")
    page.paste(image, ((width - image.width) // 2, 0))
    page.paste(legend, (0, image.height))
    return page


def _angle_legend() -> Figure:
    """The scale, with a stroke at each marked angle."""
    figure = Figure(figsize=(4, 0.7))
    axes = figure.add_axes((0.08, 0.4, 0.84, 0.24))
    scale = np.array([[angle_colour(angle + 0.5) for angle in range(180)]], np.uint8)
    axes.imshow(scale, extent=(0, 180, 0, 1), aspect="auto")
    for angle in TICKS:
        axes.plot(angle, 1.75, marker=(2, 2, angle - 90), ms=12, color="black", clip_on=False)
    axes.set(xticks=TICKS, xticklabels=TICK_LABELS, yticks=[], xlim=(0, 180), ylim=(0, 1))
    return figure


def heat_map(matrix: Floats, bin_degrees: float) -> Image.Image:
    """From black for no pair to white for the most, with angles on both axes."""
    figure, axes = chart("angle of one gland", "angle of the other", size=(4.4, 3.6))
    end, most = len(matrix) * bin_degrees, max(matrix.max(), 1)
    cells = axes.imshow(
        matrix, "gray", vmin=0, vmax=most, extent=(0, end, end, 0), interpolation="nearest"
    )
    axes.set_xticks(TICKS, TICK_LABELS)
    axes.set_yticks(TICKS, TICK_LABELS)
    axes.grid(False)
    axes.spines[:].set_visible(True)  # or white cells would merge with the page
    figure.colorbar(cells, label="pairs of glands", ticks=MaxNLocator(5, integer=True))
    return _render(figure, 880)


def _render(figure: Figure, width: int) -> Image.Image:
    figure.set_dpi(width / figure.get_figwidth())
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    return Image.frombytes("RGBA", size, pixels).convert("RGB")


def as_file(image: Image.Image) -> bytes:
    return _jpeg(image, quality=92, subsampling=0)  # thin lines keep their colours


def as_preview(image: Image.Image) -> bytes:
    small = image.copy()
    small.thumbnail((PREVIEW, PREVIEW), Image.Resampling.LANCZOS)
    return _jpeg(small, quality=60)


def _jpeg(image: Image.Image, **options: int) -> bytes:
    file = io.BytesIO()
    image.save(file, "JPEG", **options)
    return file.getvalue()

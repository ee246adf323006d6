"""Colour scales, legends and the encoding of pictures."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from glandwise import Bytes, Floats

# Dark, blue, pale, orange and dark again. Lightness and blue against orange tell all angles
# apart without red against green.
CYCLE = np.array([[40, 25, 55], [40, 125, 215], [250, 250, 225], [225, 115, 10], [40, 25, 55]])
NO_ANGLE = (150, 150, 150)
TICKS = (0, 45, 90, 135, 180)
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
    """Below the picture: the scale, with a stroke at each marked angle."""
    width = max(image.width, image.height * 2 // 3, SMALLEST)
    unit = width // 24
    page = Image.new("RGB", (width, image.height + 4 * unit), "white")
    page.paste(image, ((width - image.width) // 2, 0))
    left, right, top = 2 * unit, width - 2 * unit, image.height + unit * 3 // 2
    scale = np.array([[angle_colour(angle) for angle in np.linspace(0, 180, right - left)]])
    page.paste(Image.fromarray(scale.astype(np.uint8).repeat(unit, axis=0)), (left, top))
    pen, font = ImageDraw.Draw(page), ImageFont.load_default(unit)
    for angle in TICKS:
        x, y = left + (right - left) * angle / 180, top - 0.7 * unit
        dx, dy = unit / 2 * np.cos(np.radians(angle)), -unit / 2 * np.sin(np.radians(angle))
        pen.line([x - dx, y - dy, x + dx, y + dy], "black", max(unit // 8, 2))
        pen.text((x, top + 1.1 * unit), f"{angle}°", "black", font, "ma")
    return page


def heat_map(matrix: Floats, bin_degrees: float) -> Image.Image:
    """From black for no pair to white for the most, with angles on both axes."""
    side, left, top = 720, 110, 30
    page = Image.new("RGB", (left + side + 50, top + side + 130), "white")
    grey = np.rint(255 * matrix / max(matrix.max(), 1)).astype(np.uint8)
    page.paste(Image.fromarray(grey).resize((side, side), Image.Resampling.NEAREST), (left, top))
    pen, font = ImageDraw.Draw(page), ImageFont.load_default(36)
    pen.rectangle([left - 1, top - 1, left + side, top + side], outline="black")
    for angle in TICKS:
        along = side * angle / (len(matrix) * bin_degrees)
        pen.text((left + along, top + side + 8), f"{angle}°", "black", font, "ma")
        pen.text((left - 12, top + along), f"{angle}°", "black", font, "rm")
    key = f"Pairs of glands: black 0, white {matrix.max():,.0f}" if matrix.any() else "No pairs"
    pen.text((left + side / 2, top + side + 70), key, "black", font, "ma")
    return page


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

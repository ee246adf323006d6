"""A region with its outlines as one matplotlib figure, for files and notebooks."""

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from glandwise.report import add_scale_bar, escape_dollars
from glandwise.tissue.contours import COLOURS, LEFT_OUT, OTHER_COLOUR, Contours
from glandwise.tissue.drawing import Canvas

INCHES, LEAST_DOTS = 7.0, 600  # of the longer side
KEY_COLUMN, KEY_LINE = 1.8, 0.25  # inches


def draw_tissue(canvas: Canvas, contours: Contours) -> Figure:
    """The axes are in um. Below the tissue stands a key to the colours."""
    longest = max(canvas.grid.shape)
    height, width = INCHES * np.divide(canvas.grid.shape, longest)
    width = max(width, KEY_COLUMN)
    columns = int(width // KEY_COLUMN)
    key = KEY_LINE * (0.5 - (-len(contours) // columns))
    figure = Figure((width, height + key), dpi=max(longest, LEAST_DOTS) / INCHES)
    axes = figure.add_axes((0, key / (height + key), 1, height / (height + key)))
    left, top, right, bottom = canvas.grid.bounds
    axes.imshow(canvas.rgb, extent=(left, right, bottom, top), interpolation="nearest")
    patches = []
    for name, lines in contours.items():
        colour = COLOURS.get(name, OTHER_COLOUR)
        style = "--" if name.startswith(LEFT_OUT) else "-"
        dots = 1 if name == "nuclei" else 2
        shapes = PolyCollection(lines, fc="none", ec=colour, ls=style, lw=72 * dots / figure.dpi)
        axes.add_collection(shapes, autolim=False)
        patches.append(Patch(fc="none", ec=colour, ls=style, lw=2, label=escape_dollars(name)))
    axes.set_axis_off()
    add_scale_bar(axes)
    figure.legend(handles=patches, loc="lower center", ncols=columns, frameon=False, borderpad=0)
    return figure

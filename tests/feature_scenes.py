"""Simulated glands and regions for the feature tests."""

import numpy as np
import shapely

from glandwise import Glands, Tissue


def xy(z):
    return np.column_stack([np.real(z), np.imag(z)])


def ellipse(centre=0j, degrees=0.0, a=8.0, b=4.0, corners=24):
    """Its long axis points `degrees` counter-clockwise from the horizontal, as displayed."""
    t = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    return xy(centre + (a * np.cos(t) + 1j * b * np.sin(t)) * np.exp(-1j * np.radians(degrees)))


def blob(rng, centre=0j, radius=30.0, corners=150):
    t = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    waves = sum(rng.uniform(0, 0.15) * np.cos(k * t + rng.uniform(0, 7)) for k in range(2, 7))
    return xy(centre + radius * (1 + waves) * np.exp(1j * t))


def glands_at(points, degrees=0.0, cut=None):
    centres = np.reshape(points, (-1, 2)) @ [1, 1j]
    angles = np.broadcast_to(degrees, len(centres))
    return Glands.from_outlines(map(ellipse, centres, angles, strict=True), cut)


def lattice(columns, rows, step=100.0):
    return np.mgrid[:columns, :rows].reshape(2, -1).T * step


def region(outline=None):
    """A region whose pixels cannot be read."""
    return Tissue(None, shapely.box(-1e5, -1e5, 1e5, 1e5) if outline is None else outline)


def ragged_outline(size):
    """Two parts, one of them concave and with a hole."""
    notched = shapely.Polygon([(0, 0), (7, 0), (7, 10), (4, 10), (3.5, 7), (3, 10), (0, 10)])
    parts = [notched - shapely.Point(3, 3).buffer(0.3), shapely.box(7.1, 0, 10, 9)]
    return shapely.transform(shapely.MultiPolygon(parts), lambda points: points * size / 10)


def assert_same(actual, expected, rtol=1e-8, atol=0.0):
    """The expected features have these values. Without `atol`, 0 is exact."""
    wrong = {
        name: (actual[name], value)
        for name, value in expected.items()
        if not np.isclose(actual[name], value, rtol, atol, equal_nan=True)
    }
    assert expected
    assert not wrong, wrong

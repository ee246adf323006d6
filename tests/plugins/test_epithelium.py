import numpy as np
import pytest
import shapely

from glandwise import Objects, Tissue
from glandwise_plugins.features import epithelium
from glandwise_plugins.features.epithelium import Epithelium

TISSUE = Tissue.from_array(np.zeros((200, 300, 3), np.uint8), 2)


def circle(x, y, radius):
    return shapely.Point(x, y).buffer(radius, 128)


def row(x, y, radius, count):
    """Round nuclei that fill a circle exactly, like beads."""
    angles = 2 * np.pi * np.arange(count) / count
    size = np.pi * radius / count
    return [circle(x + radius * np.cos(a), y + radius * np.sin(a), size) for a in angles]


def measure(glands, lumens, nuclei=()):
    walls = shapely.difference(np.array(glands, object), shapely.union_all(lumens))
    whole, *others = (
        Objects.from_polygons(shapely.intersection(np.array(each, object), TISSUE.outline), True)
        for each in (glands, lumens, walls, nuclei)
    )
    whole = whole.replace(cut=whole.share(TISSUE.at_edge(whole.points)) > 0)
    placed = (each.replace(parents=each.inside(whole, TISSUE.grid())) for each in others)
    return Epithelium().summarise(
        TISSUE, whole, **dict(zip(Epithelium.layers[1:], placed, strict=True))
    )


def check(found, **expected):
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-3)


def test_a_ring_with_one_row_of_nuclei():
    strays = [circle(400, 200, 3), circle(200, 200, 3)]  # in the stroma and in the lumen
    found = measure([circle(200, 200, 50)], [circle(200, 200, 30)], row(200, 200, 40, 38) + strays)
    wall = np.pi * (50**2 - 30**2)
    check(found, wall_thickness_mean=20, thickness=20, wall_rows_mean=1, rows=1, solid_share=0)
    check(found, openness_mean=0.36, lumens_mean=1, nuclei_share=0.95)
    check(found, nuclei_per_mm2=38e6 / wall, lumens_per_mm2=1e6 / wall)
    check(found, epithelium_share=wall / 240_000, lumen_share=np.pi * 900 / 240_000)
    check(found, stroma_share=1 - np.pi * 2500 / 240_000)


def test_bands_and_batches_change_nothing(monkeypatch):
    places = [(30, 60), (200, 200), (330, 170), (450, 380), (500, 90)]
    glands, lumens = ([circle(x, y, radius) for x, y in places] for radius in (50, 30))
    nuclei = [each for x, y in places for each in row(x, y, 47, 30)]
    whole = measure(glands, lumens, nuclei)
    monkeypatch.setattr(epithelium, "BATCH", 2)
    monkeypatch.setattr(epithelium, "BAND_ROWS", 7)
    assert whole["nuclei_share"] > 0.9
    assert measure(glands, lumens, nuclei) == pytest.approx(whole)


def test_two_rows_count_as_two():
    nuclei = row(200, 200, 35, 36) + row(200, 200, 45, 44)
    check(measure([circle(200, 200, 50)], [circle(200, 200, 30)], nuclei), wall_rows_mean=2)


def test_a_solid_gland_and_a_cribriform_one():
    holes = [circle(400 + step, 200, 10) for step in (-30, 0, 30)]
    found = measure([circle(100, 100, 30), circle(400, 200, 60)], holes)
    sieve = (60**2 - 3 * 10**2) / (60 + 3 * 10)
    check(found, wall_thickness_mean=(30 + sieve) / 2, lumens_mean=1.5, solid_share=900 / 4200)
    check(found, openness_mean=300 / 3600 / 2, thickness=4200 / 120)


def test_a_cut_gland_counts_only_in_the_totals_and_its_cut_is_no_face():
    found = measure([circle(0, 200, 150)], [circle(0, 200, 110)])
    assert found["thickness"] == pytest.approx(40, rel=0.02)
    assert np.isnan(found["wall_thickness_mean"])


def test_what_is_not_defined_is_missing():
    known = {name: value for name, value in measure([], []).items() if not np.isnan(value)}
    assert known == {"epithelium_share": 0, "lumen_share": 0, "stroma_share": 1}
    assert np.isnan(measure([circle(100, 100, 30)], [])["wall_rows_mean"])

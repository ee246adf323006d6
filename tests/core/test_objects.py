"""Objects with ids, holes and parents, their summaries, and reading in tiles."""

import numpy as np
import pytest
import shapely
from scipy import ndimage, stats

from glandwise import Measure, Objects, Tissue
from glandwise.extraction.packing import layer_arrays, layer_in, pack, unpack
from glandwise.tissue import Grid, Slide, kept_pixels
from glandwise.tissue.slide import ArrayPyramid
from studies import picture

GRID = Grid(1, 0, 0, 200, 200)


def holed_polygons(seed):
    rng = np.random.default_rng(seed)
    discs = shapely.buffer(shapely.points(rng.uniform(25, 175, (40, 2))), rng.uniform(3, 18, 40))
    return shapely.get_parts(shapely.union_all(discs[:30]) - shapely.union_all(discs[30:]))


@pytest.mark.parametrize("seed", range(4))
def test_holes_agree_with_shapely_through_selecting_moving_joining_and_packing(seed):
    polygons = holed_polygons(seed)
    order = np.random.default_rng(seed).permutation(len(polygons))
    objects = Objects.from_polygons(polygons, holes=True).select(order)
    assert list(objects.ids) == list(order + 1)
    halves = [objects.select(part) for part in np.array_split(np.arange(len(objects)), 2)]
    objects = Objects.joined(halves).scaled(-1, 1).scaled(-1, 1)
    objects = layer_in(unpack(b"".join(pack(layer_arrays({"a": objects})))), "a")
    polygons = polygons[order]
    assert shapely.equals(objects.polygons, polygons).all()
    np.testing.assert_allclose(objects.areas, shapely.area(polygons))
    np.testing.assert_allclose(
        objects.centroids, shapely.get_coordinates(shapely.centroid(polygons))
    )
    y, x = np.indices(GRID.shape) + 0.5
    expected = sum((n + 1) * shapely.contains_xy(p, x, y) for n, p in enumerate(polygons))
    np.testing.assert_array_equal(objects.labels(GRID), expected)


def test_a_hole_goes_to_its_own_ring_even_with_an_island_that_fills_it():
    radius = np.hypot(*np.indices(GRID.shape) - 99.5)
    labels = np.select([radius < 10, radius < 30, radius < 50, radius < 70], [0, 1, 2, 0], 0)
    labels[(radius >= 70) & (radius < 90)] = 3
    found = Objects.from_labels(labels, GRID, holes=True)
    np.testing.assert_allclose(sorted(found.areas), np.bincount(labels.ravel())[1:], rtol=0.01)
    assert not Objects.from_labels(labels, GRID).holes


def test_an_object_lies_in_the_gland_round_it_even_if_both_are_crescents():
    def crescent(inner, outer):
        ring = shapely.Point(100, 100).buffer(outer) - shapely.Point(100, 100).buffer(inner)
        return ring & shapely.box(0, 0, 130, 200)

    glands = Objects.from_polygons([shapely.Point(95, 100).buffer(30), crescent(50, 90)])
    specks = shapely.buffer(shapely.points([[100, 100], [190, 10]]), 3)
    inner = Objects.from_polygons([crescent(65, 75), *specks])
    assert inner.inside(glands, GRID).tolist() == [2, 1, 0]


def test_summaries_agree_with_numpy_and_scipy():
    x = np.random.default_rng(0).gamma(2, size=57)
    expected = {f"p{p}": np.percentile(x, p) for p in (10, 25, 75, 90)}
    expected |= {"mean": x.mean(), "median": np.median(x), "sd": x.std(ddof=1), "range": np.ptp(x)}
    expected |= {"iqr": stats.iqr(x), "cv": stats.variation(x, ddof=1), "skewness": stats.skew(x)}
    expected |= {"spread": stats.iqr(x) / np.median(x), "kurtosis": stats.kurtosis(x, fisher=False)}
    measure = Measure("x", "1", "", tuple(expected))
    found = measure.summarise([*x, np.nan, np.inf])
    assert list(found.values()) == pytest.approx(list(expected.values()))
    assert np.isnan(list(measure.summarise([]).values())).all()


@pytest.mark.parametrize("mpp", [0.7, 2])
@pytest.mark.parametrize("room", [0, 1e9])
def test_tiles_hold_the_slides_own_pixels(monkeypatch, mpp, room):
    monkeypatch.setattr(kept_pixels, "PIECE", 70)
    monkeypatch.setattr(kept_pixels, "IN_MEMORY_BYTES", room)
    tissue = Tissue.from_array(picture(0, 256, 1.0), 1, shapely.Point(150, 120).buffer(100))
    for tile in tissue.tiles(mpp, 50, margin_um=15):
        direct = tissue.slide.read(tile.grid).rgb
        assert np.abs(tile.rgb.astype(int) - direct).max() <= 1
        assert (tile.region >= tile.mask).all() and tile.grid.holds(tile.core)


def test_objects_found_and_measured_in_tiles_are_those_of_one_pass():
    def find(tile):
        return Objects.from_labels(ndimage.label(tile.rgb[..., 0] < 100)[0], tile.grid)

    rgb = np.full((200, 200, 3), 255, np.uint8)
    for x, y in np.random.default_rng(0).integers(0, 195, (60, 2)):
        rgb[y : y + 5, x : x + 5] = 0
    tissue = Tissue.from_array(rgb, 1)
    whole, tiled = (tissue.find_in_tiles(find, 1, 20, size) for size in (200, 37))
    np.testing.assert_allclose(sorted(tiled.areas), sorted(whole.areas))
    visits = [indices for _, indices in tissue.tiles_with(tiled, 1, 5, size=37)]
    assert sorted(np.concatenate(visits)) == list(range(len(tiled)))


@pytest.mark.parametrize(
    ("room", "least_free"), [(1e9, 0), (0, 0), (0, np.inf)], ids=["memory", "disk", "full disk"]
)
@pytest.mark.parametrize("level_mpp", [0.5, 1, 0.97])
def test_kept_pixels_are_those_of_a_fresh_read(monkeypatch, room, least_free, level_mpp):
    monkeypatch.setattr(kept_pixels, "PIECE", 50)
    monkeypatch.setattr(kept_pixels, "IN_MEMORY_BYTES", room)
    monkeypatch.setattr(kept_pixels, "LEAST_FREE_BYTES", least_free)
    rng, reads = np.random.default_rng(0), []
    pyramid = ArrayPyramid(rng.integers(0, 256, (400, 400, 3), np.uint8))
    slide, fresh = (Slide(pyramid, (level_mpp,) * 2) for _ in range(2))
    slide.expects_fine = True
    slide.read(Grid(2, 10, 10, 70, 70), keep=True)
    for number in range(30):
        grid = Grid(1, *rng.integers(-20, 170, 2).tolist(), *rng.integers(1, 90, 2).tolist())
        found = slide.read_colours(grid, ahead=Grid(1, 0, 0, 190, 190) if number > 20 else None)
        np.testing.assert_array_equal(found, fresh.read(grid).rgb)
    monkeypatch.setattr(pyramid, "read", lambda *a, read=pyramid.read: reads.append(a) or read(*a))
    slide.read_colours(Grid(1, 20, 20, 140, 140))
    assert bool(reads) == bool(least_free)


def test_an_object_lies_in_the_smallest_one_that_is_painted_at_its_centre():
    rng, grid = np.random.default_rng(0), Grid(2, 5, 5, 90, 80)
    around = Objects.from_polygons(
        shapely.buffer(shapely.points(rng.uniform(0, 200, (25, 2))), rng.uniform(5, 40, 25))
    )
    dots = Objects.from_polygons(shapely.buffer(shapely.points(rng.uniform(0, 200, (500, 2))), 2))
    painted = around.select(np.argsort(-around.areas))
    expected = np.append(0, painted.ids)[painted.labels(grid)[grid.pixels_at(dots.centroids)]]
    np.testing.assert_array_equal(dots.inside(around, grid), expected)
    assert 0 < np.count_nonzero(expected) < 500

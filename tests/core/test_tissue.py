import cv2
import numpy as np
import pytest
import shapely
from skimage.measure import find_contours

from glandwise import Glands, RegionError, Tissue, limits
from glandwise.tissue import Grid, mask_outline
from glandwise.tissue.outlines import level_rings, rasterise
from glandwise.tissue.slide import ArrayPyramid, Slide
from studies import picture


def ellipse(long, short, degrees, centre=(0, 0)):
    turn = np.linspace(0, 2 * np.pi, 360, endpoint=False)
    points = (long * np.cos(turn) + 1j * short * np.sin(turn)) * np.exp(1j * np.radians(degrees))
    return np.column_stack([points.real, -points.imag]) + centre


def star(rng):
    turn = np.linspace(0, 2 * np.pi, 12, endpoint=False) + rng.uniform(0, 0.4, 12)
    spokes = np.column_stack([np.cos(turn), np.sin(turn)]) * rng.uniform(3, 20, (12, 1))
    return spokes[:: rng.choice([-1, 1])] + rng.uniform(0, 50, 2)


@pytest.mark.parametrize("seed", range(20))
def test_a_mask_survives_the_trip_through_its_outline(seed):
    rng = np.random.default_rng(seed)
    mask = rng.random((20, 23)) < rng.random()
    outline = mask_outline(mask)
    assert outline.is_valid
    assert outline.area == mask.sum()
    assert np.array_equal(rasterise(outline, Grid(1, 0, 0, 23, 20)), mask)


@pytest.mark.parametrize("seed", range(10))
def test_rasterising_agrees_with_shapely(seed):
    rng = np.random.default_rng(seed)
    outline = shapely.Polygon(star(rng)).symmetric_difference(shapely.Polygon(star(rng)))
    grid = Grid(0.7, 5, -3, 50, 60)
    y, x = np.mgrid[-3:57, 5:55] + 0.5
    assert np.array_equal(rasterise(outline, grid), shapely.contains_xy(outline, x * 0.7, y * 0.7))


def test_level_lines_are_those_of_scikit_image():
    noise = np.random.default_rng(0).integers(0, 256, (60, 70), np.uint8)
    field = cv2.GaussianBlur(noise, (0, 0), 1.5)
    theirs = np.concatenate([c[:-1] for c in find_contours(np.pad(field, 1).astype(float), 127.5)])
    ours = level_rings(field).points
    assert sorted(map(tuple, ours.round(9))) == sorted(map(tuple, (theirs[:, ::-1] - 0.5).round(9)))


def test_gland_geometry_agrees_with_shapely():
    rng = np.random.default_rng(1)
    outlines = [star(rng) + 40_000 for _ in range(30)]
    glands, polygons = Glands.from_outlines(outlines), [shapely.Polygon(o) for o in outlines]
    assert glands.areas == pytest.approx(shapely.area(polygons))
    assert glands.perimeters == pytest.approx(shapely.length(polygons))
    centres = shapely.get_coordinates(shapely.centroid(polygons))
    assert glands.centroids == pytest.approx(centres, abs=1e-6)


@pytest.mark.parametrize("degrees", [0, 10, 45, 90, 135, 179])
def test_orientation_runs_counter_clockwise_as_displayed(degrees):
    glands = Glands.from_outlines([ellipse(30, 10, degrees, (9e3, 7e3))])
    assert glands.orientations == pytest.approx([degrees])


def test_round_and_cut_glands_have_no_orientation():
    glands = Glands.from_outlines([ellipse(9, 9, 0), ellipse(9, 3, 0), ellipse(9, 3, 0)], [0, 1, 0])
    assert np.isnan(glands.orientations).tolist() == [True, True, False]
    assert len(glands.whole) == 2


def test_a_disc_of_pixels_becomes_a_circle():
    y, x = np.mgrid[:60, :60] + 0.5
    glands = Glands.from_labels(np.hypot(x - 30.2, y - 30.4) < 15, Grid(2, 100, 0, 60, 60))
    assert glands.areas == pytest.approx([np.pi * 30**2], rel=0.01)
    assert glands.perimeters**2 / glands.areas == pytest.approx([4 * np.pi], rel=0.01)
    assert glands.centroids[0] == pytest.approx([260.4, 60.8], abs=0.2)


def test_touching_labels_are_two_glands():
    labels = np.zeros((30, 40), int)
    labels[5:25, 5:20], labels[5:25, 20:35] = 7, 70_000
    assert Glands.from_labels(labels, Grid(1, 0, 0, 40, 30)).areas == pytest.approx(
        [300, 300], rel=0.02
    )


def test_nested_glands_are_found():
    outlines = [ellipse(5, 5, 0), ellipse(50, 50, 0), ellipse(3, 3, 0, (45, 45))]
    assert Glands.from_outlines(outlines).nested.tolist() == [True, False, False]


def test_neighbours_are_closer_than_the_distance():
    centres = [(0, 0), (0, 0), (150, 0), (350, 0)]
    glands = Glands.from_outlines(ellipse(5, 5, 0, centre) for centre in centres)
    assert sorted(glands.graph(200).edges) == [(0, 1), (0, 2), (1, 2)]


@pytest.mark.parametrize(
    "outline", [[(0, 0), (1, 1)], [(0, 0), (1, 1), (2, 2)], [(0, 0), (1, 0), (np.nan, 1)]]
)
def test_an_outline_without_area_is_refused(outline):
    with pytest.raises(ValueError, match="enclose an area"):
        Glands.from_outlines([outline])


def test_too_many_objects_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "OBJECTS", 1)
    with pytest.raises(RegionError, match="limit of 1"):
        Glands.from_outlines([ellipse(5, 5, 0)] * 2)


def test_plugins_cannot_change_what_they_share():
    tissue, glands = (
        Tissue.from_array(picture().copy(), 2),
        Glands.from_outlines([ellipse(5, 3, 0)]),
    )
    for array in (
        tissue.pixels().rgb,
        tissue.mask(),
        glands.points,
        glands.areas,
        glands.centroids,
    ):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


@pytest.mark.parametrize("mpp", [(0.5, 0.5), (0.8, 0.8), (1.25, 0.4)])
def test_shrinking_is_area_averaging_in_any_blocks(mpp, monkeypatch):
    monkeypatch.setattr(ArrayPyramid, "block_size", lambda *_: (37, 29))
    rgb = np.random.default_rng(0).integers(0, 256, (200, 160, 3), np.uint8)
    slide = Slide(ArrayPyramid(rgb), mpp)
    grid = Grid.covering(slide.bounds, 2)
    expected = cv2.resize(
        rgb.astype(np.float32), (grid.width, grid.height), interpolation=cv2.INTER_AREA
    )
    assert np.abs(slide.read(grid).rgb - expected).max() <= 0.51


def test_transparent_pixels_do_not_tint_their_neighbours():
    rgb, opaque = np.full((8, 8, 3), 200, np.uint8), np.ones((8, 8), bool)
    rgb[:, 5:], opaque[:, 5:] = 0, False
    pixels = Slide(ArrayPyramid(rgb, opaque), (1, 1)).read(Grid(2, 0, 0, 4, 4))
    assert pixels.rgb[0, :, 0].tolist() == [200, 200, 200, 255]
    assert pixels.mask[0].tolist() == [True, True, True, False]


def test_tiles_and_crops_hold_the_pixels_of_the_whole():
    tissue = Tissue.from_array(picture(), 0.5, shapely.Point(60, 60).buffer(40))
    tissue = tissue.recoloured(lambda rgb: 255 - rgb)
    whole, glands = tissue.pixels(1), Glands.from_outlines([ellipse(9, 5, 20, (50, 60))])
    tiles = list(tissue.tiles(1, 32))
    assert sum(tile.mask.sum() for tile in tiles) == whole.mask.sum()
    for part in [*tiles, *tissue.crops(glands, 1, 4)]:
        assert np.array_equal(part.rgb, whole.rgb[whole.grid.window(part.grid)])


def test_a_sample_is_even_over_the_region_and_follows_the_seed():
    y, x = np.mgrid[:250, :250].astype(np.uint8)
    rgb, half = np.dstack([x, y, x]), shapely.box(0, 0, 250, 500)
    sample, other = (Tissue.from_array(rgb, 2, half, seed).sample(5000) for seed in (0, 1))
    assert len(np.unique(sample, axis=0)) == 5000
    assert sample[:, 0].max() == 124
    assert sample.mean(axis=0)[:2] == pytest.approx([62, 124.5], abs=3)
    assert not np.array_equal(sample, other)

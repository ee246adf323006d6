"""All pictures here are simulated."""

import subprocess
import sys

import cv2
import numpy as np
import pytest
import shapely

from gland_scenes import MPP, example, painted, round_gland
from glandwise import Objects, Pixels, Tissue
from glandwise.evaluation import Overlap
from glandwise.tissue import Grid
from glandwise_plugins.segmenters.pretrained import Pretrained
from glandwise_plugins.segmenters.unet import bands
from glandwise_plugins.segmenters.unet.layers import trace_layers
from glandwise_plugins.segmenters.unet.model_file import (
    FORMATS,
    REACH,
    SHIPPED,
    STRIDE,
    open_network,
)
from glandwise_plugins.segmenters.unet.model_file import _start_network as start_network

NINE = [round_gland(x, y, 42, 24) for x in (80, 200, 320) for y in (80, 200, 320)]


def counts(rgb):
    found = Pretrained().segment(Tissue.from_array(rgb, MPP))
    return len(found["glands"]), len(found["lumens"])


def picture(glands):
    return painted(glands, 200).tissue.pixels().rgb.copy()


def test_it_finds_simulated_glands():
    case = example(10, 300)
    found = Pretrained().segment(case.tissue)["glands"]
    scores = Overlap.of(found, case.truth, case.tissue).scores()
    assert min(scores["pixel_dice"], scores["object_dice"], scores["detection_f1"]) > 0.88


def test_the_layers_have_the_painted_sizes_and_fit_each_other():
    found = Pretrained().segment(painted(NINE, 200).tissue)
    glands, lumens, walls = (found[name] for name in ("glands", "lumens", "epithelium"))
    np.testing.assert_allclose(np.sqrt(glands.areas / np.pi), [42] * 9, atol=2)
    np.testing.assert_allclose(np.sqrt(lumens.areas / np.pi), [24] * 9, atol=1)
    assert len(walls) == len(walls.holes) == 9
    assert walls.areas.sum() == pytest.approx(glands.areas.sum() - lumens.areas.sum(), rel=0.002)


def test_a_faded_picture_keeps_its_glands():
    assert counts(np.uint8(246 * (picture(NINE) / 246) ** 0.3)) == (9, 9)


def test_a_thin_wall_of_stroma_parts_two_glands():
    assert counts(picture([round_gland(150, 200, 42, 24), round_gland(237, 200, 42, 24)])) == (2, 2)


def test_plain_stroma_and_fat_have_no_glands():
    rgb = picture([])
    assert counts(rgb) == (0, 0)
    for x, y in np.ndindex(4, 4):
        cv2.circle(rgb, (40 + 40 * x, 40 + 40 * y), 18, (246, 246, 246), -1, cv2.LINE_AA)
    assert counts(rgb) == (0, 0)


def test_a_retraction_cleft_is_no_lumen():
    rgb = picture(NINE)
    cv2.ellipse(rgb, (100, 100), (24, 24), 0, 0, 250, (246, 246, 246), 5, cv2.LINE_AA)
    assert counts(rgb) == (9, 9)


@pytest.mark.parametrize("colour", [(255, 255, 255), (236, 230, 238), (200, 200, 200), (0, 0, 0)])
def test_blank_glass_has_no_glands(colour):
    glass = np.random.default_rng(0).normal(colour, 2, (151, 171, 3)).clip(0, 255)
    assert counts(glass.astype(np.uint8)) == (0, 0)


def test_tiles_give_what_one_pass_gives():
    outline = shapely.Polygon([(14, 6), (1190, 30), (20, 900)])
    pixels = Tissue.from_array(example(0, 600).tissue.pixels().rgb, MPP, outline).pixels()
    network = open_network(SHIPPED)
    whole, tiled = (network.predict(pixels, 2, tile).astype(int) for tile in (2048, 3 * REACH))
    assert whole.std() > 20
    assert np.abs(whole - tiled).max() <= 1  # sums are rounded in another order


@pytest.mark.parametrize("version", FORMATS)
def test_no_output_sees_beyond_the_reach(version):
    weights = np.full(FORMATS[version].weights, 0.01, np.float32)
    signal = np.zeros((1, 3, STRIDE, 2 * REACH + 5 * STRIDE), np.float32)
    first, last = REACH + 2 * STRIDE, REACH + 3 * STRIDE
    signal[..., first:last] = 1e25
    seen = 2 * np.flatnonzero(start_network(version, weights).run(signal)[0, 0, 0] > 1e9)
    assert first - REACH < seen.min() < first - 64 and seen.max() + 2 < last + REACH


def test_the_weights_are_small_and_part_of_the_cache_key():
    assert Pretrained().files({}) == [SHIPPED] and SHIPPED.is_absolute()
    assert SHIPPED.stat().st_size < 4e6


def test_segmenting_loads_neither_torch_nor_onnx():
    code = (
        "import sys; sys.modules.update(torch=None, onnx=None); import numpy, glandwise\n"
        "from glandwise_plugins.segmenters.pretrained import Pretrained\n"
        "Pretrained().segment(glandwise.Tissue.from_array(numpy.zeros((9, 9, 3), 'u1'), 2))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def assert_same_objects(found, expected):
    np.testing.assert_array_equal(found.ids, expected.ids)
    np.testing.assert_allclose(found.points, expected.points, atol=1e-9)
    np.testing.assert_allclose(found.areas, expected.areas, atol=1e-6)


@pytest.mark.parametrize("holes", [False, True])
@pytest.mark.parametrize(("rows", "level"), [(1, 110), (7, 120), (16, 128), (25, 150)])
def test_bands_give_what_one_pass_gives(monkeypatch, rows, level, holes):
    """From specks to a sheet as tall as the field, with islands in its holes."""
    noise = cv2.GaussianBlur(np.random.default_rng(rows).normal(size=(150, 90)), (0, 0), 1.5)
    field, grid = np.uint8(np.clip(level + 150 * noise, 0, 255)), Grid(2.0, 31, 977, 90, 150)
    monkeypatch.setattr(bands, "ROWS", rows)
    found = bands.trace_in_bands(field.__getitem__, grid, 30, holes)
    assert len(found)
    assert_same_objects(found, Objects.from_field(field, grid, 30, holes))


def test_the_height_of_a_band_changes_no_layer(monkeypatch):
    tissue = Tissue.from_array(example(3, 201).tissue.pixels().rgb, MPP)
    whole = Pretrained().segment(tissue)
    monkeypatch.setattr(bands, "ROWS", 33)
    for name, found in Pretrained().segment(tissue).items():
        assert len(found) > 3
        assert_same_objects(found, whole[name])


def disc(x, y, radius):
    rows, columns = np.indices((60, 80)) + 0.5
    return np.hypot(columns - x, rows - y) < radius


def traced(gland, core, lumen):
    grid = Grid(2.0, 51, 20, 160, 120)
    rgb = np.random.default_rng(0).integers(80, 200, (*grid.shape, 3), np.uint8)
    pixels = Pixels(rgb, np.ones(grid.shape, bool), grid)
    return trace_layers(np.array([gland, core, lumen]) * np.uint8(255), pixels, 80)


def test_touching_glands_are_parted_between_their_cores():
    found = traced(
        disc(25, 30, 16) | disc(55, 30, 16), disc(25, 30, 12) | disc(55, 30, 12), disc(0, 0, 0)
    )
    np.testing.assert_allclose(found["glands"].centroids, [(202, 160), (322, 160)], atol=1.5)


def test_a_sheet_keeps_its_island_of_stroma_and_a_lumen_takes_in_its_contents():
    sheet = disc(40, 30, 28) & ~disc(25, 30, 6) & ~disc(52, 30, 4)
    found = traced(sheet, sheet, disc(52, 30, 9) & ~disc(52, 30, 4))
    np.testing.assert_allclose(found["glands"].areas, [16 * np.pi * (28**2 - 6**2)], rtol=0.02)
    np.testing.assert_allclose(found["lumens"].areas, [16 * np.pi * 9**2], rtol=0.03)
    assert len(found["epithelium"].holes) == 2


def test_a_space_at_the_edge_of_a_gland_is_no_lumen():
    found = traced(disc(40, 30, 20), disc(40, 30, 17), disc(59, 30, 6))
    assert (len(found["glands"]), len(found["lumens"])) == (1, 0)
    assert not shapely.contains_xy(found["epithelium"].polygons[0], 102 + 4 * 57, 160)

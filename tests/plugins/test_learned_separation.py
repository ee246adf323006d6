import numpy as np
import pytest

from glandwise import Pixels
from glandwise.tissue import Grid
from glandwise_plugins.segmenters.unet.whole_glands import separate_glands

GRID = Grid(2.0, 50, 20, 120, 100)
TEXTURE = np.random.default_rng(0).integers(80, 200, (*GRID.shape, 3), np.uint8)


def disc(x, y, radius):
    rows, columns = np.indices(GRID.shape) + 0.5
    return np.hypot(columns - x, rows - y) < radius


def separated(gland, core, rgb=TEXTURE, min_area_um2=0):
    pixels = Pixels(rgb, np.ones(GRID.shape, bool), GRID)
    return separate_glands(gland > 0, core, pixels, min_area_um2)


def test_touching_glands_are_parted_between_their_cores():
    gland = disc(40, 50, 20) | disc(76, 50, 20)
    glands = separated(gland, disc(40, 50, 14) | disc(76, 50, 14))
    np.testing.assert_allclose(glands.centroids, [(180, 140), (252, 140)], atol=1)
    np.testing.assert_allclose(glands.areas, 4 * gland.sum() / 2, rtol=0.02)


def test_a_speck_of_core_splits_no_gland_but_is_enough_for_a_small_one():
    gland = disc(40, 50, 25) | disc(100, 50, 7)
    core = disc(40, 50, 15) | disc(61, 50, 2) | disc(100, 50, 2)
    areas = sorted(separated(gland, core).areas)
    np.testing.assert_allclose(areas, [np.pi * 14**2, np.pi * 50**2], rtol=0.05)
    assert len(separated(gland, core, min_area_um2=700)) == 1


def test_a_patch_without_a_core_is_no_gland():
    assert len(separated(disc(40, 50, 25), disc(0, 0, 0))) == 0


@pytest.mark.parametrize("attached", [False, True])
def test_a_hole_is_filled_and_what_lies_in_it_is_no_gland(attached):
    gland = disc(60, 50, 40) & ~disc(60, 50, 22) | disc(60, 50, 10) | attached * disc(76, 50, 8)
    core = disc(60, 50, 36) & ~disc(60, 50, 26) | disc(60, 50, 7)
    np.testing.assert_allclose(separated(gland, core).areas, [np.pi * 80**2], rtol=0.02)


def test_glass_is_no_gland_whatever_the_network_says():
    glass = np.random.default_rng(0).normal(235, 3, TEXTURE.shape).astype(np.uint8)
    assert len(separated(disc(40, 50, 25), disc(40, 50, 20))) == 1
    assert len(separated(disc(40, 50, 25), disc(40, 50, 20), glass)) == 0

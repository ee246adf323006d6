import numpy as np
import pytest
import shapely
from skimage.draw import polygon2mask
from skimage.measure import regionprops

from feature_scenes import assert_same, blob, ellipse, region
from glandwise import Glands
from glandwise_plugins.features.size import Size


def rectangle(width, height, left=0):
    return np.array([(0, 0), (width, 0), (width, height), (0, height)]) + np.array([left, 0])


def test_a_cut_gland_counts_for_density_and_not_for_size():
    outlines = [rectangle(40, 10), rectangle(20, 10, 100), rectangle(100, 100, 200)]
    glands = Glands.from_outlines(outlines, [False, False, True])
    expected = {
        "area_mean": 300,
        "area_sd": 200 / 2**0.5,
        "perimeter_median": 80,
        "diameter_mean": (400 / np.pi) ** 0.5 + (200 / np.pi) ** 0.5,
        "solidity_mean": 1,
        "solidity_sd": 0,
        "elongation_mean": 3,
        "glands_per_mm2": 6,
        "covered_share": 10_600 / 500_000,
    }
    assert_same(Size().summarise(region(shapely.box(0, 0, 1000, 500)), glands), expected)


@pytest.mark.parametrize("seed", range(3))
def test_solidity_and_elongation_are_those_of_scikit_image(seed):
    outline = blob(np.random.default_rng(seed), 250 + 250j, 120) * [1, 0.6]
    pixels = regionprops(polygon2mask((500, 500), outline).astype(int))[0]
    expected = {
        "solidity_mean": pixels.solidity,
        "elongation_mean": pixels.axis_major_length / pixels.axis_minor_length,
    }
    assert pixels.solidity < 0.97
    assert_same(Size().summarise(region(), Glands.from_outlines([outline])), expected, rtol=0.01)


def test_circles_are_not_elongated():
    glands = Glands.from_outlines([ellipse(100 * n, 7 * n, 5 + n, 5 + n) for n in range(5)])
    assert_same(Size().summarise(region(), glands), {"elongation_mean": 1, "elongation_sd": 0})

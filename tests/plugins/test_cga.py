import math

import numpy as np
import pytest

import feature_oracles as plain
from feature_scenes import assert_same, ellipse, glands_at, lattice, region
from glandwise import Glands
from glandwise_plugins.features.cga import Cga

BINS_0_0_1_3 = {
    "contrast_energy": 4.0,
    "contrast_inverse_moment": 0.4,
    "contrast_average": 1.666667,
    "contrast_variance": 1.222222,
    "contrast_entropy": 1.329661,
    "intensity_average": 1.0,
    "intensity_variance": 0.5,
    "intensity_entropy": 1.329661,
    "entropy": 1.907284,
    "energy": 0.152778,
    "correlation": -0.333333,
    "information_measure_1": -0.165581,
    "information_measure_2": 0.539717,
}


def cga(points, degrees, cut=None, **parameters):
    return Cga(**parameters).extract(region(), glands_at(points, degrees, cut))


@pytest.mark.parametrize("degrees", [[2, 7, 15, 35], [0, 180, 10, 30]])
def test_the_worked_example(degrees):
    values = cga(lattice(4, 1, 150), degrees)
    assert_same(values, {f"{n}_mean": v for n, v in BINS_0_0_1_3.items()}, rtol=0, atol=5e-7)
    assert {values[f"{name}_{of}"] for name in BINS_0_0_1_3 for of in ("sd", "range")} == {0}


@pytest.mark.parametrize(("link", "width"), [(200, 10), (120, 25), (260, 1)])
def test_agrees_with_plain_matrices(link, width):
    rng = np.random.default_rng(link)
    points, degrees = rng.uniform(0, 4000, (300, 2)), rng.uniform(0, 180, 300)
    cut = rng.random(300) < 0.2
    expected = plain.cga(points, np.where(cut, np.nan, degrees), link, width)
    assert len(expected) == 39
    assert_same(cga(points, degrees, cut, link_um=link, bin_degrees=width), expected)


def test_aligned_glands_have_no_correlation():
    values = cga(lattice(7, 1), 45)
    zeros = ["contrast_energy", "entropy", "intensity_variance", "information_measure_2"]
    expected = {f"{name}_mean": 0 for name in zeros} | {"energy_mean": 1}
    expected |= dict.fromkeys(["correlation_mean", "information_measure_1_range"], math.nan)
    assert_same(values, expected | {"intensity_average_mean": 4})


def test_an_aligned_component_is_left_out_of_only_what_it_lacks():
    values = cga([*lattice(3, 1), *lattice(2, 1) + 900], [5, 15, 25, 5, 5])
    assert_same(values, {"correlation_mean": -0.5, "intensity_average_mean": 3 / 5})


def test_components_of_one_size_have_exactly_one_correlation():
    points = np.concatenate([lattice(7, 1) + 900 * n for n in range(6)])
    values = cga(points, np.random.default_rng(0).uniform(0, 180, 42))
    assert_same(values, {"correlation_mean": -1 / 6, "correlation_sd": 0, "correlation_range": 0})


def test_a_round_gland_links_but_has_no_angle():
    glands = Glands.from_outlines([ellipse(0, 5), ellipse(150, a=5, b=5), ellipse(300, 35)])
    assert Cga().extract(region(), glands)["contrast_average_mean"] == 3


def test_glands_exactly_at_the_link_distance_are_apart():
    assert all(map(math.isnan, cga(lattice(4, 4, 200) + 0.1, 45).values()))


def test_glands_at_one_place_are_linked():
    assert cga([(0, 0), (0, 0)], [5, 25])["contrast_average_mean"] == 2


def test_turning_by_whole_bins_keeps_the_entropy_but_not_the_contrast():
    degrees = np.array([5, 5, 15, 175])
    before, after = cga(lattice(4, 1), degrees), cga(lattice(4, 1), degrees + 20)
    assert after["entropy_mean"] == pytest.approx(before["entropy_mean"])
    assert after["contrast_energy_mean"] < before["contrast_energy_mean"] / 10

import math

import cv2
import numpy as np
import pytest

import feature_oracles as plain
from feature_scenes import assert_same, blob, ellipse, region, xy
from glandwise import Glands
from glandwise.tissue import Grid
from glandwise_plugins.features import shape as module


def shape(outlines, cut=None, **parameters):
    return module.GlandShape(**parameters).summarise(region(), Glands.from_outlines(outlines, cut))


def test_agrees_with_shapely_and_opencv(monkeypatch):
    monkeypatch.setattr(module, "BATCH", 7)
    rng = np.random.default_rng(0)
    outlines = [blob(rng, 900 + 70j * n, rng.uniform(10, 200), 9 + 10 * n) for n in range(25)]
    expected = plain.shape(outlines)
    assert len(expected) == 100
    assert_same(shape(outlines), expected)


def test_a_circle():
    values = shape([ellipse(5000 + 3000j, a=80, b=80, corners=1024)])
    ones = dict.fromkeys(["area_ratio", "distance_ratio"], 1)
    zeros = ["distance_sd", "distance_variance", "smoothness", "fourier_1", "fourier_10"]
    expected = ones | dict.fromkeys([*zeros, *(f"hu_{n}" for n in range(2, 8))], 0)
    expected["perimeter_ratio"] = 4 * np.pi
    expected["long_short_ratio"] = 16 * math.sin(np.pi / 16) / np.pi
    expected["hu_1"] = 80 / 8 / (2 * np.pi)
    assert_same(values, {f"{name}_mean": value for name, value in expected.items()}, rtol=1e-5)
    assert values["fractal_dimension_mean"] == pytest.approx(1, abs=0.02)
    assert_same(values, {"hu_1_sd": math.nan, "hu_1_min_max": 1, "hu_2_min_max": math.nan})


def test_a_square():
    values = shape([[(0, 0), (40, 0), (40, 40), (0, 40)]], points=4096)
    expected = {
        "area_ratio_mean": 2 / np.pi,
        "perimeter_ratio_mean": 16,
        "long_short_ratio_mean": 1,
        "fractal_dimension_mean": 1,
        "fourier_4_mean": 0,
        "fourier_5_mean": 1 / 9,
        "fourier_8_mean": 1 / 25,
    }
    assert_same(values, expected, rtol=1e-5)


def test_congruent_glands_with_tied_farthest_points_have_no_spread():
    # A half turn maps it to itself, but not its four farthest corners to each other.
    half = np.array([50, 20 + 10j, 50 * np.exp(0.9j), -5 + 12j, -30 + 25j])
    outline = np.concatenate([half, -half])
    copies = [xy(np.roll(outline, n) * np.exp(1j * n) + 3000.1 * n) for n in range(10)]
    values = shape(copies)
    assert {value for name, value in values.items() if name.endswith("_sd")} == {0}
    assert values["fourier_1_min_max"] == 1


def test_repeated_points_change_nothing():
    outline = blob(np.random.default_rng(1))
    assert_same(shape([np.repeat(outline, 3, axis=0)]), shape([outline]))


def test_mirroring_changes_only_the_sign_of_hu_7():
    outline = blob(np.random.default_rng(2))
    expected = shape([outline])
    expected |= {name: -expected[name] for name in ("hu_7_mean", "hu_7_median")}
    assert_same(shape([outline * [1, -1]]), expected)


def test_cut_glands_are_left_out():
    rng = np.random.default_rng(3)
    outlines = [blob(rng) for _ in range(4)]
    assert_same(shape(outlines, cut=[1, 0, 1, 0]), shape(outlines[1::2]))
    assert all(map(math.isnan, shape(outlines, cut=[1] * 4).values()))


def test_a_disc_of_pixels_is_round():
    labels = cv2.circle(np.zeros((80, 80), np.uint8), (40, 40), 30, 1, -1)
    glands = Glands.from_labels(labels, Grid(2, 0, 0, 80, 80))
    values = module.GlandShape().summarise(region(), glands)
    assert values["perimeter_ratio_mean"] == pytest.approx(4 * np.pi, rel=0.01)
